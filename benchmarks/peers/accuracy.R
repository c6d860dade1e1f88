# Rscript accuracy.R DATA.csv FOLDER SECONDS: the bivariate model in JAGS, centred and not.
source("each_form.R")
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
forms <- sapply(populations, function(each) sprintf(template, each))
inits <- list(m = c(1, 1), tau = c(1, 1))
time_each_form(forms, data, inits, c("m", "tau", "r"), arguments[2], arguments[3])
