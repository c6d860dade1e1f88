# Rscript timed.R MODEL.bug DATA.R DRAWS.csv ITERATIONS NODE...: one chain in JAGS. Writes the draws
# of those nodes, and prints the set-up time and the sampling time.
suppressMessages(library(rjags))
arguments <- commandArgs(trailingOnly = TRUE)
inits <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
set_up <- system.time(
  chain <- jags.model(arguments[1], read.jagsdata(arguments[2]), inits, n.adapt = 1000, quiet = TRUE))
sampling <- system.time(
  draws <- coda.samples(chain, arguments[-(1:4)], as.integer(arguments[4]), progress.bar = "none"))
write.csv(draws[[1]][, arguments[-(1:4)]], arguments[3], row.names = FALSE)
cat(set_up[["elapsed"]], sampling[["elapsed"]], fill = TRUE)
