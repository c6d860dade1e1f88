# Rscript accuracy.R DATA.csv FOLDER SECONDS: the bivariate model in JAGS, centred and not, with and
# without its glm module, each sampled for about that long. Writes each variant's draws, and prints
# its name, set-up time and sampling time.
suppressMessages(library(rjags))
arguments <- commandArgs(trailingOnly = TRUE)
data <- as.list(read.csv(arguments[1]))
data$k <- length(data$tp)
populations <- c(
  centred = "a[j] ~ dnorm(m[1], pow(tau[1], -2))
             b[j] ~ dnorm(m[2] + slope * (a[j] - m[1]) / tau[1], pow(rest, -2))",
  `non-centred` = "z1[j] ~ dnorm(0, 1)\n z2[j] ~ dnorm(0, 1)
                   a[j] <- m[1] + tau[1] * z1[j]
                   b[j] <- m[2] + slope * z1[j] + rest * z2[j]")
template <- "model {
  for (j in 1:k) {
    tp[j] ~ dbin(ilogit(a[j]), diseased[j])
    tn[j] ~ dbin(ilogit(b[j]), healthy[j])
    %s
  }
  for (side in 1:2) {
    m[side] ~ dlogis(0, 1)
    tau[side] ~ dnorm(0, 1) T(0, )
  }
  share ~ dbeta(2, 2)
  r <- 2 * share - 1
  slope <- r * tau[2]
  rest <- tau[2] * sqrt(1 - r * r)
}"
warm_up <- 400
for (glm in c(FALSE, TRUE)) for (form in names(populations)) {
  if (glm) load.module("glm", quiet = TRUE)
  inits <- list(m = c(1, 1), tau = c(1, 1), .RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
  text <- textConnection(sprintf(template, populations[form]))
  adapting <- system.time(chain <- jags.model(text, data, inits, n.adapt = warm_up, quiet = TRUE))
  burning <- system.time(update(chain, warm_up, progress.bar = "none"))[["elapsed"]]
  iterations <- ceiling(as.numeric(arguments[3]) * warm_up / max(burning, 0.004))
  sampling <- system.time(
    draws <- coda.samples(chain, c("m", "tau", "r"), iterations, progress.bar = "none"))
  name <- paste0(form, if (glm) " with glm")
  write.csv(draws[[1]], file.path(arguments[2], name), row.names = FALSE)
  cat(name, adapting[["elapsed"]] + burning, sampling[["elapsed"]], sep = ",", fill = TRUE)
}
