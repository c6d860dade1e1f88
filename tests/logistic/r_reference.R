# Writes r_reference.json. From the top of the repository: Rscript tests/logistic/r_reference.R
suppressMessages({ library(splines); library(survival); library(rstanarm); library(jsonlite) })
example <- function(name) read.csv(file.path("examples", paste0(name, ".csv")))
birthwt <- example("birthwt"); infert <- example("infert"); cbpp <- example("cbpp")

wald <- function(fit) list(estimate = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))),
                           p = unname(coef(summary(fit))[, ncol(coef(summary(fit)))]),
                           log_likelihood = as.numeric(logLik(fit)))
by_glm <- function(formula, file, weights = NULL) {
  data <- example(file)
  data$frequency <- if (is.null(weights)) 1 else data[[weights]]
  fit <- glm(as.formula(formula), binomial, data, weights = frequency, control = list(epsilon = 1e-14))
  c(list(formula = formula, file = file, weights = weights), wald(fit))
}
glms <- list(
  by_glm("low ~ age + lwt + smoke + ptl + ht + ui", "birthwt"),
  by_glm("low ~ factor(race) * smoke + log(lwt)", "birthwt"),
  by_glm("low ~ relevel(factor(race), ref = '3') + I(age^2) + scale(lwt)", "birthwt"),
  by_glm("low ~ 0 + factor(race) + factor(smoke)", "birthwt"),
  by_glm("low ~ factor(race)/age", "birthwt"),
  by_glm("low ~ (age + smoke + ui)^2 - age:ui", "birthwt"),
  by_glm("low ~ ns(age, df = 3) + bs(lwt, df = 4)", "birthwt"),
  by_glm("low ~ ns(lwt, knots = c(110, 140)) + poly(age, 3)", "birthwt"),
  by_glm("low ~ smoke + offset(-lwt/100)", "birthwt"),
  by_glm("low ~ smoke + age", "birthwt", "race"),
  by_glm("cbind(incidence, size - incidence) ~ factor(period)", "cbpp"))

by_clogit <- function(sets) {
  infert$sets <- infert[[sets]]
  c(list(matched = sets), wald(clogit(case ~ spontaneous + induced + strata(sets), infert,
                                      eps = 1e-12, toler.chol = 1e-13)))
}

# rstanarm centres the predictors for the intercept's prior, and decov() with its defaults is
# exponential(1) on a lone group sd.
draws <- function(fit, names) {
  values <- as.array(fit)[, , names]
  values[, , length(names)] <- sqrt(values[, , length(names)])
  list(mean = unname(apply(values, 3, mean)), sd = unname(apply(values, 3, sd)),
       mcse = unname(apply(values, 3, posterior::mcse_mean)))
}
herds <- stan_glmer(cbind(incidence, size - incidence) ~ factor(period) + (1 | herd), cbpp, binomial,
                    prior = normal(0, 2.5), prior_intercept = normal(0, 10),
                    iter = 11000, warmup = 1000, seed = 1, refresh = 0)
births <- stan_glm(low ~ smoke + ht + ui, binomial, birthwt, prior = normal(0, 2.5),
                   prior_intercept = normal(0, 10), iter = 4000, warmup = 1000, seed = 1, refresh = 0)

write_json(list(
  versions = paste(R.version.string, "; survival", packageVersion("survival"), "; rstanarm", packageVersion("rstanarm")),
  glm = glms,
  clogit = list(by_clogit("stratum"), by_clogit("pooled.stratum"), by_clogit("education")),
  stan_glmer = draws(herds, c(names(fixef(herds)), "Sigma[herd:(Intercept),(Intercept)]")),
  loo = as.list(loo(births)$estimates[, "Estimate"])
), "tests/logistic/r_reference.json", digits = 10, auto_unbox = TRUE, null = "null", pretty = TRUE)
