# Figure 8 of Reddi et al. (2015): the paper's approximations beside the exact MMD² and its
# estimates, at the bandwidths that the paper calls optimal.
title: The paper's approximations of MMD²
measure: statistic
alternative:
  - label: Gaussians, shifted mean
    family: gaussian_mean
    shift: 1
    tests:
      - {statistic: mmd, kernel: gaussian, bandwidth: d^0.5}
  - label: Laplaces, shifted mean
    family: laplace_mean
    shift: 1
    tests:
      - {statistic: mmd, kernel: laplace, bandwidth: d^1}
  - label: Gaussians, different variance
    family: gaussian_variance
    variance: 4
    tests:
      - {statistic: mmd, kernel: gaussian, bandwidth: d^0.5}
n: 100
d: [1, 2, 5, 10, 20, 50, 100, 200, 500]
trials: 2000
