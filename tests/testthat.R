library(testthat)
library(latentmix)

test_check("latentmix")
