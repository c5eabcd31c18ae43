# From a log to what is modelled.
PARALLEL <- change ~ 0 + visit + visit:(baseline + age + treatment)
PAIRED <- change ~ 0 + visit + visit:baseline

cells_of <- function(design, scale = identity) {
  scans <- transform(read.csv(paste0(design, ".csv")), epidermis_um = scale(epidermis_um))
  cells <- aggregate(epidermis_um ~ subject + visit + treatment + age, scans, mean)
  transform(cells, treatment = factor(treatment, c("Vehicle", "Active")))
}

changes <- function(design, ...) {
  cells <- cells_of(design, ...)
  starts <- setNames(cells[cells$visit == "Baseline", c("subject", "treatment", "epidermis_um")], c("subject", "treatment", "baseline"))
  later <- merge(cells[cells$visit != "Baseline", ], starts)
  later <- transform(later, change = epidermis_um - baseline, visit = factor(visit), subject = factor(subject))
  later[order(later$subject, later$visit), ]
}

differences <- function(design, ...) {
  arms <- split(changes(design, ...), ~ treatment)
  both <- merge(arms$Active, arms$Vehicle, c("subject", "visit"))
  transform(both, change = change.x - change.y, baseline = baseline.x - baseline.y)
}
