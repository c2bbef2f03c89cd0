# Three dependences from the benchmarks of hyppo (Panda and others, 2019, "hyppo: a multivariate
# hypothesis testing Python package"), as in github.com/neurodata/hyppo, benchmarks/vs_samplesize.
title: hyppo's benchmarks of power against sample size
alternative:
  - {label: Linear, family: composed_dependence, law: uniform, function: linear, sigma: 1}
  - {label: Quadratic, family: composed_dependence, law: uniform, function: quadratic, sigma: 0.5}
  - {label: Logarithmic, family: composed_dependence, law: normal, function: log_square, sigma: 3}
n: {from: 5, to: 100, step: 5}
d: 1
tests: dcor
precision: 0.01
