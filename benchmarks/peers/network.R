# Rscript network.R DATA.csv FOLDER SECONDS: the random-effects network model in JAGS, centred and
# not. JAGS gets only what reaches the data: each study's baseline and orthonormal contrasts.
source("each_form.R")
arguments <- commandArgs(trailingOnly = TRUE)
arms <- read.csv(arguments[1])
size <- tabulate(arms$study)
treatments <- max(arms$treatment)
last <- cumsum(size - 1)
loading <- matrix(0, nrow(arms), max(size) - 1)
weight <- of <- matrix(0, max(last), max(size))
of[] <- 1
for (j in seq_along(size)) {
  basis <- contr.helmert(size[j])
  basis <- sweep(basis, 2, sqrt(colSums(basis^2)), "/")
  rows <- which(arms$study == j)
  own <- last[j] - size[j] + 1 + seq_len(size[j] - 1)
  loading[rows, seq_along(own)] <- basis
  weight[own, seq_along(rows)] <- t(basis)
  of[own, seq_along(rows)] <- rep(arms$treatment[rows], each = length(own))
}
data <- list(r = arms$events, n = arms$n, study = arms$study, loading = loading, weight = weight,
             of = of, last = last, count = size - 1, width = rowSums(weight != 0),
             studies = length(size), treatments = treatments)
template <- "model {
  for (i in 1:length(r)) {
    r[i] ~ dbin(p[i], n[i])
    logit(p[i]) <- m[study[i]] + inprod(loading[i, 1:count[study[i]]],
                                        u[(last[study[i]] - count[study[i]] + 1):last[study[i]]])
  }
  for (j in 1:studies) { m[j] ~ dnorm(0, 0.01) }
  for (c in 1:length(width)) {
    centre[c] <- inprod(weight[c, 1:width[c]], theta[of[c, 1:width[c]]])
    %s
  }
  for (k in 1:treatments) { theta[k] ~ dnorm(0, 0.32) }
  for (k in 2:treatments) { d[k - 1] <- theta[k] - theta[1] }
  tau ~ dnorm(0, 4) T(0, )
}"
effects <- c(centred = "u[c] ~ dnorm(centre[c], 2 * pow(tau, -2))",
             `non-centred` = "z[c] ~ dnorm(0, 2)\n u[c] <- centre[c] + tau * z[c]")
risks <- (rowsum(arms$events, arms$study) + 0.5) / (rowsum(arms$n, arms$study) + 1)
inits <- list(m = qlogis(c(risks)), theta = numeric(treatments), tau = 0.3)
forms <- sapply(effects, function(each) sprintf(template, each))
time_each_form(forms, data, inits, c("d", "tau"), arguments[2], arguments[3])
