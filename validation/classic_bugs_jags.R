# Rscript classic_bugs_jags.R OUT MODEL DATA INITS MONITORS GLM CHAINS WARMUP LEAST MOST SECONDS SEED
# Runs JAGS for as many iterations, from LEAST to MOST, as its warm-up says will fit in SECONDS.
# Writes at most 20,000 draws a chain to OUT as doubles (column, chain, draw). Prints the CPU time
# from files to draws, the iterations, whether the glm module took a node, and the columns' names.
suppressMessages(library(rjags))
arguments <- as.list(commandArgs(TRUE))
names(arguments) <- c("out", "model", "data", "inits", "monitors", "glm", "chains", "warmup",
                      "least", "most", "seconds", "seed")
invisible(list2env(type.convert(arguments, as.is = TRUE), globalenv()))
monitors <- strsplit(monitors, " ")[[1]]
if (glm) load.module("glm", quiet = TRUE)
if ("deviance" %in% monitors) load.module("dic", quiet = TRUE)

read_dump <- function(path) {
  values <- new.env()
  if (path != "-") sys.source(path, values)
  as.list(values)
}
given <- read_dump(data)
initial <- read_dump(inits)
build <- function(initial) {
  starts <- lapply(seq_len(chains), function(chain) {
    c(initial, .RNG.name = "base::Mersenne-Twister", .RNG.seed = chain + chains * (seed - 1))
  })
  suppressWarnings(jags.model(model, given, starts, chains, n.adapt = 0, quiet = TRUE))
}
working <- function() sum(proc.time()[1:2])

# R loads functions at their first use, which is no part of what is timed.
trivial <- jags.model(textConnection("model { x ~ dnorm(0, 1) }"), quiet = TRUE)
invisible(coda.samples(trivial, "x", 2, progress.bar = "none"))

began <- working()
# JAGS 4.3 refuses some of its own suite's initial values.
running <- tryCatch(build(initial), error = function(refusal) build(list()))
before <- working()
update(running, warmup, progress.bar = "none")
invisible(adapt(running, 0, end.adaptation = TRUE))
iterations <- round(min(most, max(least, seconds * warmup / (working() - before))))
thin <- ceiling(iterations / 20000)
draws <- coda.samples(running, monitors, iterations, thin, progress.bar = "none")
elapsed <- working() - began

columns <- varnames(draws)
writeBin(as.vector(aperm(array(unlist(draws), c(niter(draws), length(columns), chains)),
                         c(1, 3, 2))), out)
cat(elapsed, sprintf("%d", iterations), any(startsWith(names(list.samplers(running)), "glm")), columns)
