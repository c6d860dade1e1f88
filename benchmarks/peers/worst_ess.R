# Rscript worst_ess.R FILE...: the lowest bulk effective sample size in each file, by posterior.
# A file holds doubles: its numbers of columns, chains and draws, then the draws in that order.
for (path in commandArgs(TRUE)) {
  numbers <- readBin(path, "double", file.size(path) / 8)
  draws <- array(numbers[-(1:3)], rev(numbers[1:3]))
  cat(min(apply(draws, 3, posterior::ess_bulk), na.rm = TRUE), fill = TRUE)
}
