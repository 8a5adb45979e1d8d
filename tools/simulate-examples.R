# Writes the two simulated example files in inst/extdata. They follow the designs of Larsson and
# Hancock (2024), and the learners' classes follow its Table 3. No row describes a real person or text.
set.seed(1)
save_example <- function(data, name) {
  write.table(data, file.path("inst", "extdata", name), sep = "\t", quote = FALSE, row.names = FALSE)
}
draw_by_class <- function(class, chances) {
  vapply(class, function(k) sample(colnames(chances), 1, prob = chances[k, ]), "")
}

class <- sample(3, 600, TRUE, c(0.41, 0.05, 0.54))
score <- rnorm(600, c(17.8, 35.5, 74.5)[class], sqrt(c(50.5, 4.9, 130))[class])
save_example(name = "learners.tsv", data.frame(
  student = sprintf("S%03d", 1:600),
  L1 = draw_by_class(class, cbind(Chinese = c(45, 45, 20), Norwegian = c(45, 45, 25), Spanish = c(10, 10, 55))),
  level = draw_by_class(class, cbind(Beg1.1 = c(80, 25, 30), Beg1.2 = c(20, 75, 70))),
  correct = pmin(pmax(5 * round(score / 5), 0), 100)
))

class <- sample(4, 1229, TRUE, c(0.31, 0.23, 0.32, 0.14))
means <- cbind(adjectives = c(38, 22, 12, 68), adverbs = c(72, 68, 98, 40), nouns = c(24, 10, 7, 60))
spreads <- cbind(c(10, 6, 3.5, 14), c(14, 12, 16, 10), c(7, 3, 2, 16))
correlations <- rbind(c(1, -0.3, 0.35), c(-0.3, 1, -0.25), c(0.35, -0.25, 1))
rates <- means[class, ] + spreads[class, ] * matrix(rnorm(3 * 1229), ncol = 3) %*% chol(correlations)
registers <- cbind(
  conversation = c(3, 10, 75, 0), fiction = c(7, 60, 5, 0), lecture = c(40, 25, 10, 3), blog = c(40, 5, 10, 7),
  textbook = c(8, 0, 0, 35), article = c(2, 0, 0, 55)
)
save_example(name = "texts.tsv", data.frame(
  text = sprintf("T%04d", 1:1229), register = draw_by_class(class, registers), round(pmax(rates, 0), 1)
))
