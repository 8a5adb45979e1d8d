# Checks each of the paper's findings against the tables of factor-mixtures.R in the working
# directory. The paper's words are read as follows: "higher" is by more than 0.05, "comparable" and
# "unbiased" are within 0.05, and "most" is over half.

source(system.file("studies", "helpers.R", package = "latentmix"))

enumeration <- utils::read.csv("factor-mixtures-enumeration.csv")
parameters <- utils::read.csv("factor-mixtures-parameters.csv")

# The rows that have these values. Unless told otherwise, those of the main design of study 1.
rows_of <- function(table, ...) {
  wanted <- utils::modifyList(list(proportion = 0.5, loadings = "strong", direct = 0), list(...))
  table[Reduce(`&`, Map(`%in%`, table[names(wanted)], wanted)), ]
}

# Conditions by criteria.
rates <- function(analysis, ..., of = "correct", by = c("BIC", "saBIC")) {
  column <- function(by) rows_of(enumeration, analysis = analysis, criterion = by, ...)[[of]]
  do.call(cbind, sapply(by, column, simplify = FALSE))
}

rate <- function(...) colMeans(rates(...))

# For each analysis, the mean over conditions.
recovery <- function(analyses, term, of, ...) {
  column <- function(analysis) rows_of(parameters, analysis = analysis, term = term, ...)[[of]]
  vapply(analyses, function(analysis) mean(column(analysis), na.rm = TRUE), 0)
}

# The same for CF-1S, over the conditions in which saBIC is right in at least 90% of its replications, or is not.
by_enumeration <- function(terms, of, is_high, ...) {
  chosen <- rows_of(enumeration, analysis = "CF-1S", criterion = "saBIC", ...)
  rows <- merge(parameters, chosen[(chosen$correct >= 0.9) == is_high, ])
  vapply(terms, function(term) mean(rows[[of]][rows$term == term], na.rm = TRUE), 0)
}

finding <- function(study, claim, measure, values, above = -Inf, below = Inf) {
  holds <- values > above & values < below & !is.na(values)
  data.frame(
    study, claim, measure,
    rule = paste(c(if (above > -Inf) paste(">", above), if (below < Inf) paste("<", below)), collapse = " and "),
    values = paste(trimws(paste(names(values), sprintf("%.3f", values))), collapse = "; "),
    reproduced = if (all(holds)) "yes" else if (any(holds)) "partly" else "no"
  )
}

both <- c("1S", "3S")
three <- c("AIC", "BIC", "saBIC")
direct <- c(0.2, 0.6)
effects <- c("logit[x, 1]", "f1~1[1]", "f1~x")

study_1 <- rbind(
  finding(
    1, "One step enumerates better than three at d = 1", "Correct rate, 1S - 3S",
    rate("1S", d = 1, by = three) - rate("3S", d = 1, by = three), 0.05
  ),
  finding(
    1, "They are comparable at d = 2, from N = 500", "Correct rate, 1S - 3S",
    rate("1S", d = 2, n = 500:2000) - rate("3S", d = 2, n = 500:2000), -0.05, 0.05
  ),
  finding(
    1, "A stronger covariate helps one step", "Correct rate, logit 2 - logit 0",
    rate("1S", logit = 2) - rate("1S", logit = 0), 0.05
  ),
  finding(
    1, "It does not help three steps", "Correct rate, logit 2 - logit 0",
    rate("3S", logit = 2) - rate("3S", logit = 0), -0.05, 0.05
  ),
  finding(
    1, "Larger samples help", "Correct rate, N = 2000 - N = 250", rate(both, n = 2000) - rate(both, n = 250), 0.05
  ),
  finding(
    1, "saBIC beats BIC in most conditions", "Share of cells in which it is ahead",
    mean(rates(both, by = "saBIC") > rates(both, by = "BIC")), 0.5
  ),
  finding(
    1, "When BIC and saBIC miss, they choose one class", "Share of the misses",
    rate(both, of = "fewer") / (1 - rate(both)), 0.5
  ),
  finding(
    1, "AIC over-extracts", "Share of its misses",
    rate(both, of = "more", by = "AIC") / (1 - rate(both, by = "AIC")), 0.5
  ),
  finding(
    1, "AIC beats the others at d = 1 with a weak covariate", "Correct rate, AIC - other",
    unname(rate(both, d = 1, logit = c(0, 0.5), by = "AIC")) - rate(both, d = 1, logit = c(0, 0.5)), 0.05
  ),
  finding(
    1, "Unequal proportions lower the rates", "Correct rate, equal - unequal",
    rate(both) - rate(both, proportion = 0.75), 0
  ),
  finding(
    1, "So do weaker loadings with higher correlations", "Correct rate, strong - weak",
    rate(both, d = 1:2) - rate(both, loadings = "weak"), 0.05
  ),
  finding(
    1, "At d = 2 the covariate's effect is unbiased from N = 1000", "Relative bias",
    recovery(both, effects[1], "relative_bias", d = 2, n = 1000:2000), -0.05, 0.05
  ),
  finding(
    1, "In smaller samples one step overestimates it", "Relative bias",
    recovery("1S", effects[1], "relative_bias", d = 2, n = 250:500), 0.05
  ),
  finding(
    1, "And three steps underestimate it", "Relative bias",
    recovery("3S", effects[1], "relative_bias", d = 2, n = 250:500),
    below = -0.05
  ),
  finding(
    1, "Its test keeps its level", "Type I error", recovery(both, effects[1], "type_1_error", d = 2), 0.025, 0.075
  ),
  finding(1, "Its test has high power", "Power", recovery(both, effects[1], "power", d = 2), 0.8)
)

study_2 <- rbind(
  finding(
    2, "With a direct effect omitted, 1S over-extracts as N grows", "Rate of three classes, N = 2000 - N = 250",
    rate("1S", direct = direct, n = 2000, of = "more") - rate("1S", direct = direct, n = 250, of = "more"), 0.05
  ),
  finding(2, "And 3S chooses one class", "Rate of one class", rate("3S", direct = direct, of = "fewer"), 0.5),
  finding(
    2, "By saBIC, 1S is below CF-1S in most conditions", "Share of conditions",
    colMeans(rates("1S", direct = direct, by = "saBIC") < rates("CF-1S", direct = direct, by = "saBIC")), 0.5
  ),
  finding(
    2, "By BIC, 1S is above CF-1S when the direct effect is small", "Correct rate, 1S - CF-1S",
    rate("1S", direct = 0.2, by = "BIC") - rate("CF-1S", direct = 0.2, by = "BIC"), 0.05
  ),
  finding(
    2, "CF-1S enumerates well when d and the logit are 2", "Correct rate",
    rate("CF-1S", direct = direct, d = 2, logit = 2), 0.7
  ),
  finding(2, "F-3S fails at d = 1", "Correct rate", rate("F-3S", direct = direct, d = 1), below = 0.5),
  finding(
    2, "F-3S beats CF-1S at d = 2 with a weak covariate", "Correct rate, F-3S - CF-1S",
    rate("F-3S", direct = direct, d = 2, logit = 0.5) - rate("CF-1S", direct = direct, d = 2, logit = 0.5), 0.05
  ),
  finding(
    2, "1S overestimates the covariate's effect and d", "Relative bias",
    vapply(effects[1:2], function(term) recovery("1S", term, "relative_bias", direct = direct), 0), 0.05
  ),
  finding(
    2, "CF-1S is unbiased where it enumerates well", "Relative bias",
    by_enumeration(effects, "relative_bias", TRUE, direct = direct), -0.05, 0.05
  ),
  finding(
    2, "Elsewhere it overestimates both covariate effects", "Relative bias",
    by_enumeration(effects[-2], "relative_bias", FALSE, direct = direct), 0.05
  ),
  finding(
    2, "And underestimates d", "Relative bias", by_enumeration(effects[2], "relative_bias", FALSE, direct = direct),
    below = -0.05
  )
)

study_3 <- rbind(
  finding(
    3, "Overfitted CF-1S is comparable to 1S when d and the logit are 2", "Correct rate, CF-1S - 1S",
    rate("CF-1S", d = 2, logit = 2) - rate("1S", d = 2, logit = 2), -0.05, 0.05
  ),
  finding(
    3, "It under-extracts at d = 1", "Share of its misses",
    rate("CF-1S", d = 1, of = "fewer") / (1 - rate("CF-1S", d = 1)), 0.5
  ),
  finding(
    3, "Overfitted F-3S is worse than 3S", "Correct rate, 3S - F-3S",
    rate("3S", d = 1:2, logit = c(0.5, 2)) - rate("F-3S"), 0.05
  ),
  finding(
    3, "CF-1S finds direct effects that are not there, unless it enumerates well", "Type I error",
    by_enumeration(effects[3], "type_1_error", FALSE), 0.075
  ),
  finding(
    3, "Where it does, that test keeps its level", "Type I error", by_enumeration(effects[3], "type_1_error", TRUE),
    0.025, 0.075
  )
)

write_table("factor-mixtures", "findings", rbind(study_1, study_2, study_3))
