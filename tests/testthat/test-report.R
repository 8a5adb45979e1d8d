markup <- c("*a* _b_ | `c`", "<script>x</script> &amp;", "$x$ \\(y\\) [l](u) @k {{< v >}} ``` ... -- 1. #")

marked_up_fit <- function() {
  data <- three_groups()
  data$a[1:4] <- NA
  data$b[4] <- NA
  names(data)[2:3] <- c("x|y *z*", "<b>\u00e9</b> 100%")
  name_classes(fit_mixture(data, 2:3, "VVI", 2:3, seed = 12), markup)
}

skip_without_pandoc <- function() skip_if_not(nzchar(Sys.which("pandoc")), "Pandoc is missing.")

texts_at <- function(document, path) gsub("\n", " ", xml2::xml_text(xml2::xml_find_all(document, path), TRUE))

test_that("an HTML report states the facts of the fit, with names as text", {
  skip_without_pandoc()
  fit <- marked_up_fit()
  file <- withr::local_tempfile(fileext = ".html")
  write_report(fit, file, boot_lrt(fit, 19, seed = 5), title = markup[3])
  page <- xml2::read_html(file)
  expect_identical(texts_at(page, "//h1[@class='title']"), markup[3])
  expect_true(all(c(markup, fit$variables) %in% texts_at(page, "//td")))
  expect_length(xml2::xml_find_all(page, "//script[not(@src)] | //td/* | //th/* | //a"), 0)
  expect_true(all(startsWith(xml2::xml_attr(xml2::xml_find_all(page, "//img"), "src"), "data:image/png")))
  expect_true(sprintf("%.1f", BIC(fit)) %in% texts_at(page, "//td"))
  facts <- c(
    "299 cases", "1 row with no value on any variable", "3 missing values",
    "full-information", "seed 12", "19 replicates",
    sprintf("reached by %d of %d starts", fit_table(fit)$replicated[2], fit$candidates[[2]]$starts),
    paste("latentmix", packageVersion("latentmix"))
  )
  for (fact in facts) expect_match(texts_at(page, "//p")[1], fact, fixed = TRUE)
})

test_that("a Word report has its tables and figures, and never replaces the user's work", {
  skip_without_pandoc()
  fit <- marked_up_fit()
  file <- file.path(withr::local_tempdir(), "r\u00e9sultats 100%.docx")
  write_report(fit, file, "My cases" = typical_cases(fit, 2))
  document <- xml2::read_xml(unz(file, "word/document.xml"))
  cells <- texts_at(document, "//w:tc")
  expect_true(all(c(markup, fit$variables, typical_cases(fit, 2)$id) %in% cells))
  expect_true(all(c("Table 2. Bootstrap likelihood ratio tests", "Table 7. My cases") %in% texts_at(document, "//w:p")))
  expect_length(xml2::xml_find_all(document, "//w:drawing"), 4)
  expect_true(is_untouched_report(file, "docx"))

  writeLines("My thesis", file)
  expect_error(write_report(fit, file), "overwrite = TRUE")
  expect_identical(readLines(file), "My thesis")
  openxlsx::write.xlsx(iris, file, subject = report_mark)
  expect_false(is_untouched_report(file, "docx"))
})

test_that("a report refuses what it cannot include", {
  fit <- three_classes(classes = 2:3)
  file <- tempfile(fileext = ".html")
  expect_error(write_report(fit, "results.pdf"), ".docx or .html")
  expect_error(write_report(fit, file.path(tempfile(), "a.html")), "does not exist")
  expect_error(write_report(fit, file, titel = "A"), "Check the spelling")
  expect_error(write_report(fit, file, lmr_test(three_classes(three_groups(seed = 2), 2:3))), "another fit")
  withr::local_envvar(PATH = "", RSTUDIO_PANDOC = "")
  expect_error(write_report(fit, file), "needs Pandoc")
  expect_false(file.exists(file))
})

test_that("a table wider than the page goes on below", {
  cells <- new_frame(stats::setNames(as.list(rep("-123.456 (12.345)", 20)), letters[1:20]))
  lines <- word_table(document_table("Wide", cells))
  xml <- xml2::read_xml(paste(c("<d xmlns:w='w'>", lines[2:4], "</d>"), collapse = ""))
  expect_lte(max(as.numeric(texts_at(xml, "//w:tblW/@w:w"))), page_width)
  expect_identical(setdiff(texts_at(xml, "//w:tr[1]/w:tc"), "a"), letters[2:20])
})

test_that("results print as tables in R Markdown, with names as text", {
  skip_without_pandoc()
  fit <- marked_up_fit()
  source <- file.path(withr::local_tempdir(), "page.Rmd")
  calls <- c(
    "fit", "summary(fit)", "fit_table(fit)[1:3]", "lmr_test(fit)", "diagnostics(fit)", "typical_cases(fit, 1)",
    "cross_classes(fit, 'l1')", "three_step(fit, ~age)"
  )
  writeLines(c("---", "title: Page", "---", "```{r, echo = FALSE}", calls, "```"), source)
  page <- xml2::read_html(rmarkdown::render(source, rmarkdown::html_fragment(), quiet = TRUE), "UTF-8")
  expect_length(xml2::xml_find_all(page, "//table"), 13)
  expect_length(xml2::xml_find_all(page, "//pre | //script | //td/* | //th/* | //a"), 0)
  expect_true(all(markup %in% texts_at(page, "//th")))
})
