# One model through rjags and through likelier, by the same lines of R; then the guide's R code.
#
#   RETICULATE_PYTHON=$(which python) Rscript validation/from_r.R
#
# Run it in the repository's top folder. It fails if the two programs differ in the layout of their
# draws, or if any mean or sd differs by more than four joint Monte Carlo errors.

ours <- new.env()
source(reticulate::import("likelier")$rjags(), local = ours)
programs <- list(rjags = asNamespace("rjags"), likelier = ours)

# The data hold each kind of value that reticulate would spoil.
text <- "model {
  for (i in 1:N) {
    cases[i] ~ dbin(ilogit(a[period[i]] + b * large[i] + u[herd[i]]), size[i])
    large[i] ~ dbern(share)
  }
  for (h in 1:herds) {
    u[h] ~ dnorm(0, 1 / s^2)
    for (k in 1:2) { score[h, k] ~ dnorm(M[k, 2] + u[h], 1) }
  }
  for (k in 1:4) { a[k] ~ dnorm(-1, 1) }
  for (k in 1:2) { M[k, 2] ~ dnorm(centre[k, 1, 2], weights[k, 2]) }
  b ~ dnorm(0, 1); s ~ dunif(0, 3); share ~ dbeta(1, 1)
}"
cbpp <- read.csv("examples/cbpp.csv")
data <- list(
  N = as.double(nrow(cbpp)), herds = 15,
  cases = replace(cbpp$incidence, 3, NA), size = as.double(cbpp$size),
  large = replace(cbpp$size > 12, c(2, 9), NA),
  period = factor(cbpp$period, levels = 4:1), herd = factor(paste("Herd", cbpp$herd)),
  score = matrix(c(NA, 1:29 %% 4L), 15), centre = array(1:8 / 2, c(2, 2, 2)),
  weights = data.frame(first = c(1, 1), second = c(4, 9))
)
inits <- function(chain) {
  list(s = chain / 2, a = c(0, NA, 0, 0), .RNG.name = "base::Mersenne-Twister", .RNG.seed = chain)
}
nodes <- c("s", "b", "a", "M", "cases[3]", "large[2]", "score[1,1]", "share")

results <- lapply(programs, function(program) {
  model <- program$jags.model(textConnection(text), data, inits, 4, n.adapt = 500, quiet = TRUE)
  update(model, 1000, progress.bar = "none")
  list(
    coda = program$coda.samples(model, nodes, 20000, thin = 2, progress.bar = "none"),
    arrays = program$jags.samples(model, c("M", "b"), 5000, progress.bar = "none"),
    dic = program$dic.samples(model, 10000, progress.bar = "none"),
    state = coef(model), data = model$data(), names = sort(variable.names(model))
  )
})

same <- function(what, of) {
  if (!identical(of(results$rjags), of(results$likelier))) stop("the programs differ in ", what)
}
same("their columns", function(x) varnames(x$coda))
same("their iterations", function(x) lapply(x$coda, mcpar))
same("the layout of arrays", function(x) lapply(x$arrays, function(a) list(dim(a), is.na(c(a)))))
same("arrays as coda's", function(x) lapply(x$arrays, function(a) niter(as.mcmc.list(a))))
same("summaries of arrays", function(x) round(summary(x$arrays$M, mean)$stat))
same("the layout of the state", function(x) lapply(x$state, is.na))
same("the data", function(x) lapply(x$data, function(a) list(dim(as.array(a)), c(a))))
same("the names of variables", function(x) x$names)

moments <- function(x) {
  draws <- posterior::as_draws_array(x$coda)
  posterior::summarise_draws(draws, "mean", "sd", "mcse_mean", "mcse_sd")
}
theirs <- moments(results$rjags)
mine <- moments(results$likelier)
gap <- function(name) {
  error <- paste0("mcse_", name)
  as.vector((mine[[name]] - theirs[[name]]) / sqrt(mine[[error]]^2 + theirs[[error]]^2))
}
table <- data.frame(
  rjags = as.vector(theirs$mean), likelier = as.vector(mine$mean), mean_gap = gap("mean"),
  sd_gap = gap("sd"), row.names = theirs$variable
)
print(round(table, 3))
dic <- sapply(results, function(x) c(deviance = sum(x$dic$deviance), pD = sum(x$dic$penalty)))
print(round(dic, 1))
stopifnot(abs(table$mean_gap) < 4, abs(table$sd_gap) < 4, abs(dic[, 1] - dic[, 2]) < 1)

guide <- readLines("docs/guides/r.md")
fences <- grep("^```", guide)
starts <- fences[guide[fences] == "```r"]
code <- unlist(lapply(starts, function(k) guide[(k + 1):(min(fences[fences > k]) - 1)]))
folder <- tempfile()
stopifnot(dir.create(folder), file.copy("examples", folder, recursive = TRUE))
setwd(folder)
eval(parse(text = code), new.env())
cat("rjags and likelier agree, and the guide's code runs.\n")
