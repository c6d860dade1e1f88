# Rscript meta.R DATA.csv FOLDER: the random-effects model in JAGS, centred and not, with and without
# its glm module. Writes each variant's draws, and prints its name, set-up time and sampling time.
suppressMessages(library(rjags))
arguments <- commandArgs(trailingOnly = TRUE)
data <- as.list(read.csv(arguments[1]))
likelihood <- if (is.null(data$estimate)) "
  treated[j] ~ dbin(risk1[j], n1[j])
  control[j] ~ dbin(risk0[j], n0[j])
  logit(risk1[j]) <- baseline[j] + own[j] / 2
  logit(risk0[j]) <- baseline[j] - own[j] / 2
  baseline[j] ~ dnorm(0, 1 / 100)" else "
  estimate[j] ~ dnorm(own[j], 1 / se[j]^2)"
populations <- c(centred = "own[j] ~ dnorm(d, 1 / tau^2)",
                 `non-centred` = "z[j] ~ dnorm(0, 1)\n own[j] <- d + tau * z[j]")
data$k <- length(data[[1]])
for (glm in c(FALSE, TRUE)) for (form in names(populations)) {
  if (glm) load.module("glm", quiet = TRUE)
  text <- sprintf("model {\n for (j in 1:k) {%s\n %s\n }\n d ~ dnorm(0, 1 / 2.5^2)
                   tau ~ dnorm(0, 1 / 0.5^2) T(0, )\n}", likelihood, populations[form])
  inits <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
  set_up <- system.time(
    chain <- jags.model(textConnection(text), data, inits, n.adapt = 500, quiet = TRUE))
  sampling <- system.time(draws <- coda.samples(chain, c("d", "tau"), 20000, progress.bar = "none"))
  name <- paste0(form, if (glm) " with glm")
  write.csv(draws[[1]], file.path(arguments[2], name), row.names = FALSE)
  cat(name, set_up[["elapsed"]], sampling[["elapsed"]], sep = ",", fill = TRUE)
}
