# Kenward and Roger's standard errors, which differ from nlme's where visits are missed or arms have their own variances.
library(mmrm)
source("responses.R")

effects <- function(design, data, formula, covariance, terms) {
  fit <- mmrm(formula, data, covariance = as.cov_struct(covariance), method = "Kenward-Roger", vcov = "Kenward-Roger-Linear",
              optimizer = "BFGS", optimizer_control = list(reltol = 1e-14, maxit = 5000))
  found <- coef(summary(fit))
  found <- found[grepl(terms, rownames(found)), ]
  data.frame(design, package = "mmrm", visit = levels(data$visit), estimate = found[, 1], se = found[, 2], df = found[, 3])
}

found <- rbind(
  effects("parallel-missed", changes("parallel-missed"), PARALLEL, ~ us(visit | subject), "Active"),
  effects("parallel-unequal", changes("parallel-unequal"), PARALLEL, ~ us(visit | treatment / subject), "Active"),
  effects("split-body-missed", differences("split-body-missed"), PAIRED, ~ us(visit | subject), "Week .$"),
  effects("log parallel-unequal", changes("parallel-unequal", log), PARALLEL, ~ us(visit | treatment / subject), "Active"),
  effects("log split-body-missed", differences("split-body-missed", log), PAIRED, ~ us(visit | subject), "Week .$")
)
write.csv(format(found, digits = 6, trim = TRUE), "kenward-roger.csv", row.names = FALSE, quote = FALSE)
