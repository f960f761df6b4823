# Reads a list of cases as JSON on standard input, and prints what the did package gives for each.
estimate <- function(case) {
  columns <- case$columns
  settings <- case$settings
  table <- read.csv(case$data)
  # did writes Inf into this column, which an integer cannot hold.
  table[[columns$cohort]] <- as.numeric(table[[columns$cohort]])

  fit <- did::att_gt(
    yname = columns$outcome, tname = columns$time, gname = columns$cohort, weightsname = columns$weights,
    idname = if (settings$panel) columns$unit, data = table, panel = settings$panel,
    allow_unbalanced_panel = settings$allow_unbalanced_panel, anticipation = settings$anticipation,
    control_group = c(never = "nevertreated", not_yet = "notyettreated")[[settings$comparison]],
    clustervars = columns$cluster, base_period = "universal", bstrap = FALSE, cband = FALSE
  )

  aggregated <- function(type) {
    result <- did::aggte(fit, type = type, bstrap = FALSE, cband = FALSE)
    overall <- list(coef = result$overall.att, se = result$overall.se)
    if (type == "simple") return(overall)
    list(overall = overall, at = I(result$egt), coef = I(result$att.egt), se = I(result$se.egt))
  }

  expected <- list(
    n = fit$n,
    att_gt = list(cohort = fit$group, time = fit$t, coef = fit$att, se = fit$se),
    simple = aggregated("simple"), group = aggregated("group"), dynamic = aggregated("dynamic"),
    pretest = list(statistic = drop(fit$W), df = sum(fit$group > fit$t & !is.na(fit$se)), p_value = drop(fit$Wpval))
  )
  list(source = list(package = "did", version = format(packageVersion("did"))), expected = expected)
}

cases <- jsonlite::fromJSON(file("stdin"), simplifyVector = FALSE)
cat(jsonlite::toJSON(lapply(cases, estimate), auto_unbox = TRUE, digits = I(17), na = "null", null = "null"))
