# Writes jags_reference.json, with JAGS 4.3.1: Rscript jags_reference.R, from this folder.
# For each quantity: its quantiles, and the effective sample size behind each.
suppressMessages(library(rjags))
all <- read.csv("../../examples/ultrasound.csv")
all[is.na(all)] <- 0
levels <- c(0.025, 0.5, 0.975)
text <- "model {
  for (j in 1:(k + 1)) {  # the last is a new study
    a[j] ~ dnorm(m[1] + slope[1] * x[j], pow(tau[1], -2))
    b[j] ~ dnorm(m[2] + slope[2] * x[j] + r * tau[2] / tau[1] * (a[j] - m[1] - slope[1] * x[j]),
                 pow(tau[2], -2) / (1 - r * r))
  }
  for (j in 1:k) {
    tp[j] ~ dbin(ilogit(a[j]), diseased[j])
    tn[j] ~ dbin(ilogit(b[j]), healthy[j])
  }
  for (side in 1:2) {
    m[side] ~ dlogis(0, 1)
    slope[side] ~ dnorm(0, pow(2.5, -2))
    tau[side] ~ dnorm(0, 1) T(0, )
  }
  share ~ dbeta(2, 2)
  r <- 2 * share - 1
}"

fit <- function(rows, x = rep(0, nrow(rows))) {
  data <- with(rows, list(k = length(tp), tp = tp, tn = tn, diseased = tp + fn, healthy = tn + fp,
                          x = c(x - mean(x), 0)))
  inits <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
  chain <- jags.model(textConnection(text), data, inits, n.adapt = 2000, quiet = TRUE)
  d <- as.matrix(coda.samples(chain, c("m", "tau", "r", "slope", "a", "b"), 150000, thin = 3,
                              progress.bar = "none"))
  at <- function(node, i) d[, sprintf("%s[%d]", node, i)]
  spreads <- list(tau_sensitivity = at("tau", 1), tau_specificity = at("tau", 2), correlation = d[, "r"])
  se <- plogis(at("m", 1))
  sp <- plogis(at("m", 2))
  found <- if (any(x != 0)) {
    c(list(slope_sensitivity = at("slope", 1), slope_specificity = at("slope", 2)),
      setNames(spreads, paste0("residual_", names(spreads))))
  } else {
    c(spreads, list(
      sensitivity = se, specificity = sp, positive_likelihood_ratio = se / (1 - sp),
      negative_likelihood_ratio = (1 - se) / sp, diagnostic_odds_ratio = exp(at("m", 1) + at("m", 2)),
      positive_predictive_value = 0.1 * se / (0.1 * se + 0.9 * (1 - sp)),
      negative_predictive_value = 0.9 * sp / (0.9 * sp + 0.1 * (1 - se)),
      sensitivity_new_study = plogis(at("a", data$k + 1)),
      specificity_new_study = plogis(at("b", data$k + 1)),
      third_study_sensitivity = plogis(at("a", 3)), third_study_specificity = plogis(at("b", 3))))
  }
  lapply(found, function(draws) list(quantiles = unname(quantile(draws, levels)),
                                     ess = round(unname(posterior::ess_quantile(draws, levels)))))
}

found <- list(all = fit(all), three = fit(all[3:5, ]),
              regression = fit(all, as.numeric(all$patients == "symptomatic")))
writeLines(jsonlite::toJSON(found, digits = I(5), pretty = TRUE), "jags_reference.json")
