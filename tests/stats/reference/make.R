# Simulates the logs in this folder, and fits each in R. It shares no code with skinoct, and the tests do not need R.
#
#     Rscript make.R     # in this folder, with nlme and lmerTest
#     Rscript mmrm.R     # then, with mmrm
suppressMessages({library(nlme); library(lmerTest)})
source("responses.R")
set.seed(16)

simulate <- function(name, areas, visits, lost = 0) {
  log <- merge(areas, data.frame(visit = visits, step = seq_along(visits) - 1))
  if ("second" %in% names(log)) log$treatment <- ifelse(log$step < 2, log$treatment, log$second)
  subject <- as.integer(factor(log$subject))
  area <- as.integer(factor(paste(log$subject, log$side)))
  each <- function(of, mean, sd) rnorm(max(of), mean, sd)[of]
  log$age <- round(each(subject, 45, 12))
  active <- log$treatment == "Active"
  effect <- if ("second" %in% names(log)) -8 * (log$step %% 2) else -3 * pmax(log$step, length(visits) == 1)
  log$mean <- each(subject, 100, 10) - 0.2 * log$age + each(area, 0, 4) + each(area, 1, 1.5) * log$step +
    active * effect + rnorm(nrow(log), 0, (2 + 0.7 * log$step) * (1 + 0.5 * active))
  log <- log[log$step == 0 | runif(max(subject) * 4)[subject * 4 - log$step] >= lost, ]
  log <- merge(log, data.frame("repeat" = 1:2, check.names = FALSE))
  log$epidermis_um <- round(log$mean + rnorm(nrow(log)), 1)
  log <- log[order(log$subject, log$step, log$side, log$"repeat"), ]
  kept <- c("subject", "visit", "side", "treatment", "repeat", "age", "epidermis_um")
  write.csv(log[kept], paste0(name, ".csv"), row.names = FALSE, quote = FALSE)
}

arms <- function(count) rep(c("Active", "Vehicle"), length.out = count)
single <- function(count) data.frame(subject = sprintf("S%02d", 1:count), side = "L", treatment = arms(count))
both <- function(count) rbind(single(count), transform(single(count), side = "R", treatment = arms(count + 1)[-1]))
weeks <- c("Baseline", "Week 2", "Week 4", "Week 8")
simulate("parallel", single(16), weeks)
simulate("parallel-missed", single(24), weeks, 0.15)
simulate("split-body", both(10), weeks)
simulate("split-body-missed", both(14), weeks, 0.15)
simulate("crossover", transform(single(11), second = arms(12)[-1]), c("Baseline", "Week 4", "Week 6", "Week 8"))
simulate("cross-sectional", single(15), "Week 8")
simulate("parallel-unequal", single(54)[seq(54) %% 4 != 1, ], weeks, 0.1)

rows <- function(design, package, visit, found) {
  data.frame(design, package, visit, estimate = found[[1]], se = found[[2]], df = found[[3]])
}

# Both take the covariance as known in a standard error. Only lmerTest gives Satterthwaite's degrees of freedom. Its
# residual variance is redundant beside an unstructured covariance, which it warns of, and which changes none of these.
unstructured <- function(design, data, formula, effects) {
  by_nlme <- gls(formula, data, corSymm(form = ~ as.integer(visit) | subject), varIdent(form = ~ 1 | visit))
  control <- lmerControl("bobyqa", check.nobs.vs.nRE = "ignore", optCtrl = list(rhoend = 1e-10))
  by_lme4 <- suppressWarnings(lmer(update(formula, ~ . + (0 + visit | subject)), data, control = control))
  own <- function(fit) coef(summary(fit))[grepl(effects, rownames(coef(summary(fit)))), ]
  rbind(rows(design, "nlme", levels(data$visit), data.frame(own(by_nlme)[, 1:2], NA)),
        rows(design, "lmerTest", levels(data$visit), data.frame(own(by_lme4))))
}

found <- list(
  unstructured("parallel", changes("parallel"), PARALLEL, "Active"),
  unstructured("parallel-missed", changes("parallel-missed"), PARALLEL, "Active"),
  unstructured("split-body", differences("split-body"), PAIRED, "Week .$"),
  unstructured("split-body-missed", differences("split-body-missed"), PAIRED, "Week .$")
)

# The textbook model of a crossover, which has the subjects as a random effect. Its baselines are not adjusted for.
cells <- cells_of("crossover")
cells$period <- ifelse(cells$visit %in% c("Baseline", "Week 4"), "1", "2")
starts <- cells$visit %in% c("Baseline", "Week 6")
periods <- merge(cells[!starts, ], setNames(cells[starts, c("subject", "period", "epidermis_um")], c("subject", "period", "baseline")))
fit <- lmer(epidermis_um ~ period + treatment + (1 | subject), periods)
found$values <- rows("crossover values", "lmerTest", "Week 4 / Week 8", coef(summary(fit))["treatmentActive", ])
fit <- lm(epidermis_um - baseline ~ subject + period + baseline + treatment, periods)
found$crossover <- rows("crossover", "lm", "Week 4 / Week 8", c(coef(summary(fit))["treatmentActive", 1:2], fit$df.residual))

fit <- lm(epidermis_um ~ age + treatment, cells_of("cross-sectional"))
found$one <- rows("cross-sectional", "lm", "Week 8", c(coef(summary(fit))["treatmentActive", 1:2], fit$df.residual))
write.csv(format(do.call(rbind, found), digits = 6, trim = TRUE), "estimates.csv", row.names = FALSE, quote = FALSE)

sizes <- expand.grid(difference = c(2, 5, 12), power = c(0.8, 0.9), alpha = c(0.05, 0.01), paired = c(TRUE, FALSE))
sizes$subjects <- with(sizes, mapply(function(difference, power, alpha, paired) {
  ceiling(power.t.test(NULL, difference, 10, alpha, power, if (paired) "paired" else "two.sample")$n)
}, difference, power, alpha, paired))
write.csv(sizes, "sample-sizes.csv", row.names = FALSE, quote = FALSE)
