"""The hierarchical integrator: a likelihood curve per study, and priors on their mean and spread.

From the inside out: `peaks` integrates over one study's own parameters, `curves` and `odds_curves`
are the studies, `convolution` averages many of them at once, `surface` tabulates their product over
mean and spread, and `posterior` applies the priors and refines each of these until the estimated
error is small. `linear_means` and `regression` let the mean depend on covariates.
"""
