# The corpus on which the search is judged: complete rows of data sets that come with R packages.
# The search is tuned on `tuning_sets` alone. Neither list may change without a new corpus-maxima.csv.

complete_rows <- function(data, columns = TRUE) {
  values <- as.matrix(stats::na.omit(as.data.frame(data)[columns]))
  rownames(values) <- NULL
  values
}

tuning_sets <- list(
  USArrests = complete_rows(datasets::USArrests),
  swiss = complete_rows(datasets::swiss),
  rock = complete_rows(datasets::rock, 1:3),
  painters = complete_rows(MASS::painters, 1:4),
  democracy = complete_rows(lavaan::PoliticalDemocracy),
  galaxies = complete_rows(MASS::galaxies),
  airquality = complete_rows(datasets::airquality, 1:4),
  iris = complete_rows(datasets::iris, 1:4),
  diabetes = complete_rows(mclust::diabetes, -1),
  banknote = complete_rows(mclust::banknote, -1),
  crabs = complete_rows(MASS::crabs, 4:8),
  faithful = complete_rows(datasets::faithful),
  abilities = complete_rows(lavaan::HolzingerSwineford1939, 7:15),
  gilgais = complete_rows(MASS::gilgais),
  ten_items = complete_rows(psych::bfi[1:400, ], 1:10),
  growth = complete_rows(lavaan::Demo.growth, 1:4),
  all_items = complete_rows(psych::bfi, 1:25)[1:500, ],
  tumour_means = complete_rows(mclust::wdbc, 3:12),
  admissions = complete_rows(psych::sat.act, 3:6),
  quakes = complete_rows(datasets::quakes),
  chevron = complete_rows(mclust::chevron, -1),
  stocks = complete_rows(diff(log(datasets::EuStockMarkets))),
  schools = complete_rows(MASS::nlschools, c("lang", "IQ", "SES")),
  returns = complete_rows(MASS::SP500)
)

held_out_sets <- list(
  judges = complete_rows(datasets::USJudgeRatings),
  savings = complete_rows(datasets::LifeCycleSavings),
  burns = complete_rows(lavaan::FacialBurns, 1:5),
  acidity = complete_rows(mclust::acidity),
  cats = complete_rows(MASS::cats, -1),
  thyroid = complete_rows(mclust::thyroid, -1),
  geyser = complete_rows(MASS::geyser),
  pima = complete_rows(MASS::Pima.te, 1:7),
  housing = complete_rows(MASS::Boston, c("crim", "nox", "rm", "age", "dis", "lstat", "medv")),
  tumours = complete_rows(mclust::wdbc, -(1:2)),
  agreeableness = complete_rows(psych::bfi[1001:2000, ], 1:5),
  two_levels = complete_rows(lavaan::Demo.twolevel, 1:6)
)
