# Runs each form of a model in JAGS, with and without its glm module, for about `seconds`. Writes
# each variant's draws to `folder`, and prints its name, set-up time and sampling time.
suppressMessages(library(rjags))
time_each_form <- function(forms, data, inits, monitors, folder, seconds, warm_up = 400) {
  inits <- c(inits, .RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
  for (glm in c(FALSE, TRUE)) for (form in names(forms)) {
    if (glm) load.module("glm", quiet = TRUE)
    text <- textConnection(forms[[form]])
    adapting <- system.time(chain <- jags.model(text, data, inits, n.adapt = warm_up, quiet = TRUE))
    burning <- system.time(update(chain, warm_up, progress.bar = "none"))[["elapsed"]]
    iterations <- ceiling(as.numeric(seconds) * warm_up / max(burning, 0.004))
    sampling <- system.time(
      draws <- coda.samples(chain, monitors, iterations, progress.bar = "none"))
    name <- paste0(form, if (glm) " with glm")
    write.csv(draws[[1]], file.path(folder, name), row.names = FALSE)
    cat(name, adapting[["elapsed"]] + burning, sampling[["elapsed"]], sep = ",", fill = TRUE)
  }
}
