# Reads a list of cases as JSON on standard input, and prints the event study that did::aggte gives for each window.
estimate <- function(case) {
  table <- read.csv(case$data)
  # did writes Inf into this column, which an integer cannot hold.
  table$cohort <- as.numeric(table$cohort)
  fit <- did::att_gt(
    yname = "y", tname = "time", gname = "cohort", weightsname = case$weights, idname = if (case$panel) "unit",
    data = table, panel = case$panel, anticipation = case$anticipation, base_period = "universal",
    control_group = c(never = "nevertreated", not_yet = "notyettreated")[[case$comparison]],
    bstrap = FALSE, cband = FALSE
  )
  lapply(case$windows, function(window) {
    found <- do.call(did::aggte, c(list(fit, type = "dynamic", bstrap = FALSE, cband = FALSE), window))
    list(
      window = window, overall = list(coef = found$overall.att, se = found$overall.se),
      at = I(found$egt), coef = I(found$att.egt), se = I(found$se.egt)
    )
  })
}

cases <- jsonlite::fromJSON(file("stdin"), simplifyVector = FALSE)
answer <- list(version = format(packageVersion("did")), cases = lapply(cases, estimate))
cat(jsonlite::toJSON(answer, auto_unbox = TRUE, digits = I(12), na = "null", null = "null"))
