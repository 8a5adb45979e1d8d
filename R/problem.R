# A problem is what all candidates of a fit share. The engine reads these fields:
#   columns  the indicators, a named list of doubles
#   labels   known classes counted from 1, with 0 for unknown
#   equal    TRUE to hold the proportions equal
#   noise    the log-density of a noise class, whose proportion comes last
#   priors   conjugate priors: list(model, classes, shrinkage, mean, dof, scale) for each candidate
#   guard    "singular" to reject only solutions that cannot be computed

sample_size <- function(problem) {
  length(problem$columns[[1]])
}
