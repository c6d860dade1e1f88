# Rscript logistic.R SAMPLER DATA.csv WARMUP DRAWS OUT
# DATA has y, n, standardised x1, x2, ... and perhaps group. Writes the draws to OUT as doubles,
# a parameter at a time, and prints the seconds from data to draws. Loading packages is not timed.
arguments <- commandArgs(TRUE)
sampler <- arguments[1]
data <- read.csv(arguments[2])
warmup <- as.integer(arguments[3])
draws <- as.integer(arguments[4])
slopes <- grep("^x", names(data), value = TRUE)
grouped <- "group" %in% names(data)
sds <- c(10, rep(2.5, length(slopes)))

by_rstanarm <- function() {
  outcome <- if (all(data$n == 1)) "y" else "cbind(y, n - y)"
  formula <- reformulate(c(slopes, if (grouped) "(1 | group)"), outcome)
  fit <- if (grouped) stan_glmer else stan_glm
  as.matrix(fit(formula, data = data, family = binomial, prior = normal(0, 2.5),
                prior_intercept = normal(0, 10), chains = 1, warmup = warmup,
                iter = warmup + draws, seed = 1, refresh = 0))
}

by_mcmclogit <- function() {
  MCMClogit(reformulate(slopes, "y"), data, burnin = warmup, mcmc = draws, b0 = 0,
            B0 = diag(sds^-2), tune = 2.38 / sqrt(length(sds)), seed = 1)
}

by_jags <- function() {
  text <- paste("model {
    for (k in 1:P) { beta[k] ~ dnorm(0, precision[k]) }
    for (i in 1:N) { y[i] ~ dbin(ilogit(inprod(x[i,], beta)", if (grouped) "+ u[group[i]]", "), n[i]) }",
    if (grouped) "for (j in 1:max(group)) { u[j] ~ dnorm(0, pow(sd, -2)) } \n sd ~ dexp(1)", "}")
  given <- list(y = data$y, n = data$n, x = cbind(1, as.matrix(data[slopes])), N = nrow(data),
                P = length(sds), precision = sds^-2)
  given$group <- data$group
  inits <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
  model <- jags.model(textConnection(text), given, inits, n.adapt = 0, quiet = TRUE)
  update(model, warmup, progress.bar = "none")
  adapt(model, 0, end.adaptation = TRUE)
  coda.samples(model, c("beta", if (grouped) c("u", "sd")), draws, progress.bar = "none")[[1]]
}

package <- switch(sampler, rstanarm = "rstanarm", MCMClogit = "MCMCpack", "rjags")
suppressMessages(library(package, character.only = TRUE))
if (sampler == "JAGS+glm") load.module("glm", quiet = TRUE)
run <- switch(sampler, rstanarm = by_rstanarm, MCMClogit = by_mcmclogit, by_jags)
seconds <- system.time(values <- suppressWarnings(run()))[["elapsed"]]
writeBin(as.vector(values), arguments[5])
cat("\n", seconds, "\n")
