# Figure 5 of Reddi et al. (2015). At constant KL, MMD² decays exponentially in d for narrow
# bandwidths, and as a power of d for wide ones.
title: MMD² of mean-separated Gaussians
measure: statistic
alternative:
  - label: Narrow bandwidths
    family: gaussian_mean
    shift: 1
    tests:
      - {statistic: mmd, kernel: gaussian, bandwidth: [d^0, d^0.25, d^0.5, median]}
  - label: Wide bandwidths
    family: gaussian_mean
    shift: 1
    tests:
      - {statistic: mmd, kernel: gaussian, bandwidth: [d^0.75, d^1, median]}
n: 100
d: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000]
trials: 2000
