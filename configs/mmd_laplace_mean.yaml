# Figure 6 of Reddi et al. (2015). At constant KL, MMD² decays exponentially in d for narrow
# bandwidths, and as a power of d for wide ones.
title: MMD² of mean-separated Laplaces
measure: statistic
alternative:
  - label: Narrow bandwidths
    family: laplace_mean
    shift: 1
    tests:
      - {statistic: mmd, kernel: laplace, bandwidth: [d^0, d^0.5, d^0.75, median_l2]}
  - label: Wide bandwidths
    family: laplace_mean
    shift: 1
    tests:
      - {statistic: mmd, kernel: laplace, bandwidth: [d^1, d^1.5, d^2, median]}
n: 100
d: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000]
trials: 2000
