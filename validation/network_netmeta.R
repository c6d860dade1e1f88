# Rscript network_netmeta.R PAIRS.csv FOLDER
# netmeta's analysis of every pair of arms, at the tau within designs, as tables in FOLDER.
suppressMessages(library(netmeta))
arguments <- commandArgs(trailingOnly = TRUE)
pairs <- read.csv(arguments[1])
save <- function(x, name) write.csv(x, file.path(arguments[2], paste0(name, ".csv")))
fitted <- function(...) netmeta(TE, seTE, treat1, treat2, studlab, data = pairs, sep.trts = "|", ...)

designs <- decomp.design(fitted())$Q.inc.random
fit <- fitted(tau.preset = designs$tau.within)
save(designs, "designs")
save(fit$TE.random, "estimates")
save(fit$seTE.random, "errors")
save(netrank(fit, small.values = "undesirable")$ranking.random, "scores")
if (fit$n <= 10) {  # it lists every path, which takes minutes among more treatments
  save(netcontrib(fit, method = "randomwalk", common = FALSE)$random, "contributions")
}
