# Writes observational_reference.json, from the top of the repository:
# Rscript tests/logistic/observational_reference.R
suppressMessages({ library(splines); library(survival); library(rjags); library(jsonlite) })
example <- function(name) read.csv(file.path("examples", paste0(name, ".csv")))
esoph <- example("esoph"); infert <- example("infert"); birthwt <- example("birthwt")
fit <- function(formula, data) glm(formula, binomial, data, control = list(epsilon = 1e-14))
wald <- function(model, weights) {
  se <- sqrt(rowSums(weights %*% vcov(model) * weights))
  unname(exp(drop(weights %*% coef(model)) + outer(se, qnorm(c(0.025, 0.5, 0.975)))))
}
own <- function(model, name) wald(model, diag(length(coef(model)))[grep(name, names(coef(model))), ])

esoph$alcgp <- factor(esoph$alcgp, c("0-39g/day", "40-79", "80-119", "120+"))
adjusted <- fit(case ~ alcgp + smoker + ns(age, df = 3), esoph)
rows <- function(age) model.matrix(delete.response(terms(adjusted)), xlev = adjusted$xlevels,
                                   data.frame(alcgp = "40-79", smoker = 0, age = age))
matched <- clogit(case ~ factor(spontaneous) + induced + strata(stratum), infert)

# The default priors: per sd of a number, and with the predictors at their means.
posterior <- function(y, a, b, z) {
  x <- scale(cbind(a, b, z / sd(z), a * b), scale = FALSE)
  text <- "model { for (i in 1:length(y)) { y[i] ~ dbern(ilogit(b0 + inprod(x[i, ], b))) }
    b0 ~ dnorm(0, 0.01); for (j in 1:4) { b[j] ~ dnorm(0, 0.16) } }"
  model <- jags.model(textConnection(text), list(y = y, x = x), quiet = TRUE,
                      list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1))
  update(model, 1000, progress.bar = "none")
  draws <- as.matrix(coda.samples(model, c("b", "b0"), 30000, progress.bar = "none"))
  risk <- function(i, j) {
    all <- sweep(cbind(i, j, z / sd(z), i * j), 2, attr(x, "scaled:center"))
    colMeans(plogis(tcrossprod(cbind(all, 1), draws)))
  }
  odds <- function(i, j) exp(draws[, 1:4] %*% c(i, j, 0, i * j))
  lapply(list(risks = risk, odds = odds), function(f) {
    excess <- drop(f(1, 1) - f(1, 0) - f(0, 1) + f(0, 0))
    measures <- list(reri = excess / drop(f(0, 0)), attributable_proportion = excess / drop(f(1, 1)))
    lapply(measures, function(x) list(quantiles = unname(quantile(x, c(0.025, 0.5, 0.975))),
                                      ess = unname(effectiveSize(rank(x)))))
  })
}
load.module("glm", quiet = TRUE)

write_json(list(
  versions = paste(R.version.string, "; survival", packageVersion("survival"), "; JAGS", jags.version()),
  counts = unname(unclass(table(esoph$alcgp, -esoph$case))),
  crude = own(fit(case ~ alcgp, esoph), "alcgp"),
  adjusted = own(adjusted, "alcgp"),
  curve = wald(adjusted, rows(c(35, 50, 65)) - rows(c(45, 45, 45))),
  c_statistic = with(concordance(adjusted), c(concordance, sqrt(var))),
  matched_crude = own(clogit(case ~ factor(spontaneous) + strata(stratum), infert), "spont"),
  matched_adjusted = own(matched, "spont"),
  matched_c_statistic = unname(matched$concordance["concordance"]),
  additive = with(birthwt, posterior(low, smoke, ui, lwt))
), "tests/logistic/observational_reference.json", digits = 8, auto_unbox = TRUE, pretty = TRUE)
