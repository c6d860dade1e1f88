# Rscript network_netmeta.R PAIRS.csv FOLDER
# netmeta's analysis of every pair of arms, at a fixed tau, as tables in FOLDER.
suppressMessages(library(netmeta))
arguments <- commandArgs(trailingOnly = TRUE)
pairs <- read.csv(arguments[1])
save <- function(x, name) write.csv(x, file.path(arguments[2], paste0(name, ".csv")))
fitted <- function(...) netmeta(TE, seTE, treat1, treat2, studlab, data = pairs, sep.trts = "|", ...)

# Its decomposition by design and its list of every path take minutes among many treatments.
is_small <- length(union(pairs$treat1, pairs$treat2)) <= 10
fit <- fitted(tau.preset = 0)
designs <- data.frame(Q = fit$Q.inconsistency, pval = fit$pval.Q.inconsistency, tau.within = 0)
if (is_small) {
  designs <- decomp.design(fitted())$Q.inc.random
  fit <- fitted(tau.preset = designs$tau.within)
  save(netcontrib(fit, method = "randomwalk", common = FALSE)$random, "contributions")
}
save(designs, "designs")
save(fit$TE.random, "estimates")
save(fit$seTE.random, "errors")
save(netrank(fit, small.values = "undesirable")$ranking.random, "scores")
