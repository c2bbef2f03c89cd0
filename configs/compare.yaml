# Which test should I use? Every test against seven alternatives, all at one divergence.
# Only the oracle is told where the effect lies. d stops at 150, as hotelling needs d < 2n − 1 and
# marginal_dcov takes time in proportion to d².
title: Which test finds which difference?
figure: heatmap
alternative:
  - {label: Sparse shift, family: gaussian_mean, coordinates: 1, kl: 0.5}
  - {label: Dense shift, family: gaussian_mean, coordinates: all, kl: 0.5}
  - {label: Sparse scale, family: gaussian_variance, coordinates: 1, kl: 0.5}
  - {label: Dense scale, family: gaussian_variance, coordinates: all, kl: 0.5}
  - {label: Shape, family: bimodal_shape, coordinates: 1, kl: 0.5}
  - label: Linear dependence
    family: gaussian_dependence
    pairs: 1
    mi: 0.5
    tests: &independence
      [dcor, dcor_t, hsic, cross_hsic, hsic_agg, ball, max_correlation, marginal_dcov, oracle]
  - label: Non-linear dependence
    family: cross_dependence
    pairs: 1
    mi: 0.5
    tests: *independence
n: 100
d: [2, 10, 50, 150]
tests:
  [mmd, energy, permanova, permdisp, hotelling, chen_qin, cross_mmd, mmd_linear, mmd_agg, mmd_fuse,
   gpk, biswas_ghosh, ball, knn, edge_count, generalized_edge_count, max_mean, marginal_energy,
   oracle]
permutations: 199
precision: 0.02
