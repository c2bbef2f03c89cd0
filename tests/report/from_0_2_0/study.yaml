title: Written by 0.2.0
alternative:
  - {family: gaussian_mean, coordinates: all, kl: [0, 0.5]}
n: 10
m: 2*n
d: [1, 4]
tests: [energy, mmd]
permutations: 99
trials: 40
