# A Cochrane data package by R's meta: each analysis as the review sets it, with its forest plot.
# Rscript review.R UNPACKED_PACKAGE OUTPUT_FOLDER; prints how many analyses it ran.
suppressMessages(library(meta))
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(ending) {
  file <- list.files(arguments[1], paste0(ending, ".csv$"), recursive = TRUE, full.names = TRUE)
  read.csv(file, encoding = "UTF-8", check.names = FALSE)
}
rows <- read("data-rows")
settings <- read("overall-estimates-and-settings")
measures <- c("Risk Ratio" = "RR", "Odds Ratio" = "OR", "Risk Difference" = "RD",
              "Mean Difference" = "MD", "Std. Mean Difference" = "SMD", "Hazard Ratio" = "HR")
done <- 0
pdf(file.path(arguments[2], "forests.pdf"), width = 14, height = 12)
for (i in seq_len(nrow(settings))) {
  own <- settings[i, ]
  x <- rows[rows[[1]] == own[[1]] & rows[[2]] == own[[2]], ]
  if (!nrow(x)) next
  random <- startsWith(own[["Analysis model"]], "Random")
  shared <- list(
    studlab = x$Study, sm = measures[[own[["Effect measure"]]]], random = random, common = !random,
    method.tau = own[["Heterogeneity estimator"]], method.tau.ci = "",
    method.random.ci = if (own[["CI method"]] == "HKSJ") "HK" else "classic",
    overall = as.logical(own[["Overall estimates"]]),
    subgroup = if (any(!is.na(x$Subgroup) & x$Subgroup != "")) x$Subgroup
  )
  n1 <- x[["Experimental N"]]
  n0 <- x[["Control N"]]
  fit <- suppressWarnings(switch(own[["Data type"]],
    "Dichotomous" = do.call(metabin, c(shared, list(
      event.e = x[["Experimental cases"]], n.e = n1, event.c = x[["Control cases"]], n.c = n0,
      method = if (own[["Statistical method"]] == "MH") "MH" else "Inverse"))),
    "Continuous" = do.call(metacont, c(shared, list(
      n.e = n1, mean.e = x[["Experimental mean"]], sd.e = x[["Experimental SD"]],
      n.c = n0, mean.c = x[["Control mean"]], sd.c = x[["Control SD"]]))),
    do.call(metagen, c(shared, list(TE = x[["GIV Mean"]], seTE = x[["GIV SE"]])))
  ))
  forest(fit)
  done <- done + 1
}
invisible(dev.off())
cat(done, "\n")
