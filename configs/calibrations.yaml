# HSIC with and without permutations, after Shekhar, Kim and Ramdas (2023), "A permutation-free
# kernel independence test", with the settings of github.com/sshekhar17/PermFreeHSIC. In each
# coordinate, Y = εX² + (1 − ε)Z² for standard normal X and Z. They compare the first test with the
# last; the gamma fit and the χ² bound are the other usual ways to spare the permutations.
title: HSIC under four calibrations
alternative:
  family: composed_dependence
  function: quadratic
  noise_law: chi_squared
  df: 1
  strength: [0, 0.4]                  # ε, and no effect for the sizes
  sigma: 0.6
n: [42, 72, 104, 134, 166, 196, 228]
d: 10
tests:
  - label: Permutations
    statistic: hsic
    estimator: biased
    bandwidth: sqrt(2)*median
  - label: Gamma fit
    statistic: hsic
    estimator: biased
    bandwidth: sqrt(2)*median
    calibration: gamma
  - label: χ² bound
    statistic: hsic
    bandwidth: sqrt(2)*median
    calibration: chi2
  - label: Two halves, normal law
    statistic: cross_hsic
    bandwidth: sqrt(2)*median
permutations: 199
precision: 0.01
