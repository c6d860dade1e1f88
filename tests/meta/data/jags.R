# Writes jags.csv. From the repository's root: Rscript tests/meta/data/jags.R
library(rjags)
text <- "model {
  for (j in 1:k) {
    treated[j] ~ dbin(risk1[j], n1[j])
    control[j] ~ dbin(risk0[j], n0[j])
    logit(risk1[j]) <- baseline[j] + own[j] / 2
    logit(risk0[j]) <- baseline[j] - own[j] / 2
    baseline[j] ~ dnorm(0, 1 / 100)
    own[j] ~ dnorm(intercept + slope * x[j], 1 / tau^2)
  }
  new ~ dnorm(intercept, 1 / tau^2)
  intercept ~ dnorm(0, 1 / 2.5^2)
  slope ~ dnorm(0, 1 / 0.173^2)
  tau ~ dnorm(0, 1 / 0.5^2) T(0, )
}"
bcg <- read.csv("examples/bcg-covariates.csv")
run <- function(model, x, monitor) {
  data <- list(k = 13, treated = bcg[, 2], n1 = bcg[, 3], control = bcg[, 4], n0 = bcg[, 5], x = x)
  inits <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
  chain <- jags.model(textConnection(text), data, inits, quiet = TRUE)
  update(chain, 2000, progress.bar = "none")
  draws <- coda.samples(chain, monitor, 400000, progress.bar = "none")
  cuts <- t(apply(draws[[1]], 2, quantile, c(0.025, 0.5, 0.975)))
  data.frame(model, parameter = rownames(cuts), lower = cuts[, 1], median = cuts[, 2],
             upper = cuts[, 3], ess = round(effectiveSize(draws)))
}
rows <- rbind(run("latitude", bcg$latitude - mean(bcg$latitude), c("intercept", "slope", "tau")),
              run("plain", rep(0, 13), c("own", "new")))
rows$jags <- as.character(jags.version())
write.csv(rows, "tests/meta/data/jags.csv", row.names = FALSE, quote = FALSE)
