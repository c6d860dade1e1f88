# Rscript trial.R DATA.csv MEASURE FORM GLM WARMUP DRAWS OUT
# DATA has y, n, sign (1 treated, -1 control), standardised x1, x2, ... and perhaps site and level.
# FORM is centred or noncentred. Writes the draws of each log ratio, and of tau, to OUT as CSV, and
# prints the seconds from data to draws. Loading packages is not timed.
suppressMessages(library(rjags))
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1])
if (arguments[4] == "glm") load.module("glm", quiet = TRUE)
sites <- "site" %in% names(data)
levels <- "level" %in% names(data)

normal <- function(name, count, sd) {
  sprintf("for (j in 1:%s) { %s }", count, if (arguments[3] == "centred") {
    sprintf("%s[j] ~ dnorm(0, pow(%s, -2))", name, sd)
  } else {
    sprintf("z%1$s[j] ~ dnorm(0, 1) \n %1$s[j] <- %2$s * z%1$s[j]", name, sd)
  })
}
text <- paste(c("model {
  for (k in 1:P) { beta[k] ~ dnorm(0, precision[k]) }
  delta ~ dnorm(0, 0.16)
  for (i in 1:N) {
    m[i] <- inprod(x[i,], beta)", if (sites) " + a[site[i]]", "\n",
  if (arguments[2] == "rr") {
    "y[i] ~ dbin(ilogit(m[i] + sign[i] * (d[level[i]] / 2 + arcsinh(exp(m[i]) * s[level[i]]))), n[i]) }
     for (j in 1:L) { s[j] <- sinh(d[j] / 2) }\n"
  } else {
    "y[i] ~ dbin(ilogit(m[i] + (sign[i] / 2 - shift) * delta + sign[i] / 2 * u[level[i]]), n[i]) }\n"
  },
  "for (j in 1:L) { d[j] <- delta + u[j] }\n",
  if (levels) c(normal("u", "L", "tau"), "\n tau ~ dnorm(0, 4) T(0,)\n") else "u[1] <- 0\n",
  if (sites) c(normal("a", "max(site)", "sd"), "\n sd ~ dnorm(0, 1) T(0,)\n"), "}"), collapse = "")

x <- cbind(1, as.matrix(data[grep("^x", names(data))]))
level <- if (levels) data$level else rep(1, nrow(data))
given <- list(y = data$y, n = data$n, sign = data$sign, x = x, N = nrow(x), P = ncol(x),
              level = level, L = max(level), precision = c(10, rep(2.5, ncol(x) - 1))^-2)
given$site <- data$site
if (arguments[2] == "or") given$shift <- weighted.mean(data$sign, data$n) / 2
seconds <- system.time({
  inits <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
  model <- jags.model(textConnection(text), given, inits, n.adapt = 0, quiet = TRUE)
  update(model, as.integer(arguments[5]), progress.bar = "none")
  adapt(model, 0, end.adaptation = TRUE)
  draws <- coda.samples(model, c("d", if (levels) "tau"), as.integer(arguments[6]),
                        progress.bar = "none")[[1]]
})[["elapsed"]]
write.csv(as.matrix(draws), arguments[7], row.names = FALSE)
cat("\n", seconds, "\n")
