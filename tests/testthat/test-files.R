features <- c("attr_adj", "adverb", "premod_noun")

texts_table <- function() read.delim(shared_path("data", "texts.tsv"))

fit_texts <- function(data, variables = features) fit_mixture(data, 2, "VVV", variables, starts = 4, seed = 1)

# The table as `read` finds it, once its lines have been changed by `edit`.
reread <- function(edit, read = read.delim) {
  read(withr::local_tempfile(lines = edit(readLines(shared_path("data", "texts.tsv")))))
}

test_that("a workbook and an SPSS file give the fit and the groups of the text file", {
  data <- texts_table()
  data$adverb[3] <- NA
  clean <- fit_texts(data)
  workbook <- withr::local_tempfile(fileext = ".xlsx")
  openxlsx::write.xlsx(data, workbook)
  coded <- data
  registers <- sort(unique(data$REGISTER))
  coded$REGISTER <- haven::labelled(match(data$REGISTER, registers), stats::setNames(1:4, registers))
  coded$adverb <- haven::labelled_spss(replace(data$adverb, 3, -99), c(`not counted` = -99), na_values = -99)
  sav <- withr::local_tempfile(fileext = ".sav")
  haven::write_sav(coded, sav)
  for (read in list(readxl::read_excel(workbook), haven::read_sav(sav), haven::read_sav(sav, user_na = TRUE))) {
    fit <- fit_texts(read)
    expect_identical(fit$parameters, clean$parameters)
    expect_identical(cross_classes(fit, "REGISTER"), cross_classes(clean, "REGISTER"))
    expect_identical(result_tables(typical_cases(fit)), result_tables(typical_cases(clean)))
  }
})

test_that("a workbook with a title or a note in a cell says what is wrong", {
  data <- texts_table()
  workbook <- withr::local_tempfile(fileext = ".xlsx")
  openxlsx::write.xlsx(rbind(c("My corpus", "", "", ""), names(data), data), workbook, colNames = FALSE)
  expect_error(fit_texts(readxl::read_excel(workbook, .name_repair = "minimal")), "`attr_adj`.*`skip`")
  data$adverb[7] <- "see notes"
  openxlsx::write.xlsx(data, workbook)
  expect_error(fit_texts(readxl::read_excel(workbook)), "`adverb` is not numeric: row 7 holds \"see notes\"")
})

test_that("a wrong separator or spelling is named as the cause", {
  semicolons <- reread(function(lines) gsub("\t", ";", lines))
  expect_error(fit_texts(semicolons), "no column `attr_adj`.*separator")
  expect_error(fit_texts(semicolons, NULL), "only the column.*separator")
  expect_error(fit_texts(reread(toupper)), "Did you mean `ATTR_ADJ`")
})

test_that("a row of totals or averages is refused, but an outlier is not", {
  data <- texts_table()
  with_row <- function(label, values) rbind(data, data.frame(REGISTER = label, as.list(values)), NA)
  totals <- with_row("", colSums(data[features]))
  expect_error(fit_texts(totals), "Row 1230 holds the total of `attr_adj`", class = "latentmix_error_data")
  expect_error(Mclust(totals[features], 1), "Row 1230 holds the total")
  expect_error(fit_texts(with_row("Mean:", round(colMeans(data[features]), 1))), "Row 1230 holds the average")
  expect_equal(nobs(fit_texts(with_row("fiction", colMeans(data[features])))), 1230)
  expect_equal(nobs(fit_texts(with_row("fiction", 20 * colMeans(data[features])))), 1230)
})

test_that("groups may have accents, and a slip in typing one is pointed out", {
  skip_if_not(l10n_info()$`UTF-8`)
  fit <- fit_texts(reread(function(lines) sub("fiction", "r\u00e9cit", replace(lines, 2, toupper(lines[2])))))
  crossed <- cross_classes(fit, "REGISTER")
  expect_true("r\u00e9cit" %in% crossed$table$level)
  expect_match(crossed$notes[1], "`CONVERSATION` and `conversation`")
})
