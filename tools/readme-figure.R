# Draws the picture in the README.
library(latentmix)
fit <- name_classes(fit_mixture(faithful["waiting"], seed = 1), c("Long wait", "Short wait"))
ggplot2::ggsave("man/figures/waiting.png", plot(fit), width = 6.5, height = 2.6, dpi = 140)
