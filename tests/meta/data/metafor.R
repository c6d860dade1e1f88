# Writes metafor.csv. From the repository's root: Rscript tests/meta/data/metafor.R
library(metafor)
rows <- NULL
for (name in c("bcg", "catheters", "magnesium")) for (measure in c("OR", "RR", "RD")) {
  x <- read.csv(sprintf("examples/%s.csv", name))
  counts <- list(ai = x[, 2], n1i = x[, 3], ci = x[, 4], n2i = x[, 5], measure = measure)
  studies <- do.call(escalc, c(counts, drop00 = measure != "RD"))
  # 0.5 enters only the variance of a risk difference.
  if (measure == "RD") studies$yi <- x[, 2] / x[, 3] - x[, 4] / x[, 5]
  fits <- suppressWarnings(list(
    mantel_haenszel = do.call(rma.mh, c(counts, list(drop00 = measure != "RD"))),
    inverse_variance = rma(studies$yi, studies$vi, method = "EE"),
    dersimonian_laird = rma(studies$yi, studies$vi, method = "DL")
  ))
  # RevMan leaves out studies without events, and adds 0.5 to the others with an empty cell.
  revman <- list(add = c(0.5, 0.5), to = c("only0", "only0"), subset = x[, 2] + x[, 4] > 0)
  if (measure != "RD") fits$mantel_haenszel_revman <- do.call(rma.mh, c(counts, revman))
  for (key in names(fits)) rows <- rbind(rows, data.frame(
    data = name, measure = tolower(measure), method = key,
    with(fits[[key]], list(estimate = beta[1], se = se, tau_squared = tau2, i_squared = I2 / 100))))
}
rows$metafor <- as.character(packageVersion("metafor"))
write.csv(rows, "tests/meta/data/metafor.csv", row.names = FALSE, quote = FALSE)
