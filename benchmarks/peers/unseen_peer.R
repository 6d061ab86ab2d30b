# The total at ten times the sample, with an interval from 50 resamples, by iNEXT or by preseqR.
given <- commandArgs(trailingOnly = TRUE)
counts <- scan(given[2], quiet = TRUE)
suppressMessages(library(given[1], character.only = TRUE))
set.seed(0)
seconds <- system.time(total <- if (given[1] == "iNEXT") {
  found <- iNEXT(counts, q = 0, datatype = "abundance", size = 10 * sum(counts), nboot = 50, conf = 0.9)
  tail(found$iNextEst$size_based$qD, 1)
} else {
  seen <- table(counts)
  spectrum <- cbind(as.integer(names(seen)), as.integer(seen))
  ds.rSAC.bootstrap(spectrum, times = 50, conf = 0.9)$f(10)
})[["elapsed"]]
cat(sprintf('{"seconds": %f, "total": %f}\n', seconds, total))
