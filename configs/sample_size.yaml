# hdpower solve configs/sample_size.yaml --for n
# To hold its power against a fixed shift, MMD needs n to grow as the square root of d.
title: The sample size that keeps the power
alternative:
  family: gaussian_mean
  shift: 2
n: 100 # for `hdpower run`; `solve --for n` replaces it
d: [1, 3, 10, 30, 100, 300, 1000, 3000, 10000]
tests:
  - statistic: mmd
    bandwidth: median
