# Rscript exposure.R MODEL DATA.csv CHAINS GLM: the exposure model as an rjags user would run it.
suppressMessages(library(rjags))
arguments <- commandArgs(TRUE)
if (as.logical(arguments[4])) load.module("glm", quiet = TRUE)
data <- read.csv(arguments[2])
model <- jags.model(arguments[1], c(data[c("disease", "exposed")], N = nrow(data)),
                    n.chains = as.integer(arguments[3]), n.adapt = 2000, quiet = TRUE)
update(model, 5000, progress.bar = "none")
summary(coda.samples(model, c("beta_0", "beta_1", "OR", "pos.prob"), 10000, progress.bar = "none"))
