# Reads a list of regressions as JSON on standard input, and prints what fixest gives for each.
regress <- function(case) {
  table <- read.csv(case$data)
  weights <- if (!is.null(case$weights)) table[[case$weights]]
  fit <- fixest::feols(as.formula(case$formula), table, weights = weights, fixef.tol = 1e-11, notes = FALSE)
  # The treatment comes first, whether or not it is instrumented.
  se <- function(by) fixest::se(fit, vcov = if (length(by)) reformulate(unlist(by)) else "hetero")[[1]]
  list(version = format(packageVersion("fixest")), coef = coef(fit)[[1]], n = nobs(fit), se = lapply(case$clusters, se))
}

cases <- jsonlite::fromJSON(file("stdin"), simplifyVector = FALSE)
cat(jsonlite::toJSON(lapply(cases, regress), auto_unbox = TRUE, digits = I(17)))
