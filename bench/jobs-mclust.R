# The jobs of the mclust and gpcm interfaces, in which both sides run the same call. See speed.R.

same_call_job <- function(name, target, values, code, package = "mclust") {
  eval(bquote(job(name, target, values, .(code), .(code), package)))
}

restart_loop_job <- function(classes) {
  same_call_job(
    sprintf("mclust interface: restart loop, %d classes, scores", classes), 50,
    list(x = data_set("scores"), k = classes),
    quote({
      best <- logliks <- NULL
      for (start in 1:200) {
        # A start that collapses stops mclust with an error.
        try(silent = TRUE, {
          one <- mclustBIC(x,
            G = k, modelNames = "V", control = emControl(tol = 1e-12), verbose = FALSE,
            initialization = list(hcPairs = hcRandomPairs(x))
          )
          logliks <- c(logliks, mclustModel(x, BICvalues = one)$loglik)
          best <- mclustBICupdate(best, one)
        })
      }
      mclustModel(x, BICvalues = best)
    })
  )
}

# A hierarchy whose top is k-means, so that neither side's time includes building one.
kmeans_tree <- function(x, classes) {
  set.seed(1)
  groups <- stats::kmeans(scale(x), classes)$cluster
  structure(rbind(1, classes:2), initialPartition = match(groups, unique(groups)), dimensions = dim(x))
}

same_start_job <- function(name, tolerance) {
  same_call_job(
    sprintf("mclust interface: Mclust(), same start, tol %g, VVV, 4 classes, %s", tolerance, name), 25,
    list(x = data_set(name), tree = kmeans_tree(data_set(name), 4), tolerance = tolerance),
    quote(Mclust(x, 4, "VVV", control = emControl(tol = tolerance), initialization = list(hcPairs = tree)))
  )
}

resampling_job <- function(name, classes) {
  same_call_job(
    sprintf("mclust interface: MclustBootstrap(), 999 replicates, VVV, %d classes, %s", classes, name), 20,
    list(x = data_set(name), tree = kmeans_tree(data_set(name), classes), k = classes),
    quote(MclustBootstrap(Mclust(x, k, "VVV", initialization = list(hcPairs = tree)), verbose = FALSE))
  )
}

gpcm_job <- function(model) {
  same_call_job(
    sprintf("gpcm(start = 1000), %s, 1 to 4 classes, texts", model), 100,
    list(x = data_set("texts"), model = model), quote(gpcm(x, 1:4, mnames = model, start = 1000)), "mixture"
  )
}

list(
  restart_loop_job(2), restart_loop_job(3),
  same_start_job("texts", 1e-10), same_start_job("bnc", 1e-10), same_start_job("texts", 1e-5),
  resampling_job("faithful", 2), resampling_job("texts", 4),
  gpcm_job("VVV"), gpcm_job("EEE"), gpcm_job("VVI")
)
