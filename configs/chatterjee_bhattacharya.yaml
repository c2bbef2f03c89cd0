# Three simulations of Chatterjee and Bhattacharya (2025), "Boosting the power of kernel two-sample
# tests", Biometrika 112, with the settings of github.com/anirbanc96/MMMD-boost-kernel-two-sample.
# Their Laplace kernel takes Euclidean distances, as `exponential` does here.
title: Chatterjee and Bhattacharya's two-sample simulations
alternative:
  - label: Every mean shifted
    family: gaussian_mean
    coordinates: all
    shift: 1.25/sqrt(d)
    d: [10, 50, 100, 150, 200, 250, 300]
  - label: Every variance raised
    family: gaussian_variance
    coordinates: all
    variance: {from: 1, to: 1.2, step: 0.02}   # 1 + h/sqrt(n), for h from 0 to 2
    d: 20
  - label: Mixtures of normal and t
    family: composed
    covariance: ar1
    correlation: 0.5
    scale: sqrt(1.25)
    mixture: {from: 0, to: 1, step: 0.2}
    mixture_law: multivariate_t
    df: 10
    d: 30
n: 100
tests:
  - {statistic: edge_count, k: 5, calibration: normal}
  - {statistic: mmd, kernel: [gaussian, exponential], bandwidth: median}
precision: 0.01
