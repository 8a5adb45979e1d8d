# The hash by which a checkpoint knows its study.

# Unlike serialize(), text does not change when R compiles a function or expands a sequence.
design_hash <- function(design, restate = canonical) {
  checksum(charToRaw(enc2utf8(paste(deparse(spell_out(design, restate)), collapse = "\n"))))
}

# What a value specifies, apart from how it was typed and how this version stores it.
canonical <- function(value) {
  if (inherits(value, "latentmix_population")) return(canonical_population(value))
  if (inherits(value, "latentmix_fit")) return(list(estimates = coef(value), data = value$data))
  if (inherits(value, "latentmix_analysis")) {
    return(by_name(replace(value, "arguments", list(by_name(value$arguments)))))
  }
  if (is.numeric(value)) `attributes<-`(sprintf("%.10g", as.double(value)), attributes(value)) else value
}

canonical_population <- function(population) {
  problem <- population$problem
  by_name(c(population[c("missing", "rounding", "normal", "group", "group_names")], list(
    family = c(problem$family$name, problem$family$distribution), values = coef(population),
    means = population$parameters$means, weights = problem$weights, units = problem$units,
    pool = as.list(population$data)[setdiff(names(population$data), population$normal)]
  )))
}

by_name <- function(values) {
  values <- Filter(length, unclass(values))
  values[order(rlang::names2(values), method = "radix")]
}

checksum <- function(bytes) {
  file <- tempfile()
  on.exit(unlink(file))
  writeBin(bytes, file)
  unname(tools::md5sum(file))
}

# `value` with each part restated, and each of the user's functions replaced by its code and the objects that
# it uses. This package's functions go by name, since their code changes between releases.
spell_out <- function(value, restate, seen = list()) {
  value <- restate(value)
  if (is.language(value)) return(deparse(value))
  if (is.list(value)) return(lapply(unclass(value), spell_out, restate, seen))
  if (is.atomic(value)) return(value)
  if (!is.function(value)) return(class(value))
  is_seen <- any(vapply(seen, identical, TRUE, value))
  export_name(value) %||% list(deparse(value), if (!is_seen) spell_out(own_globals(value), restate, c(seen, value)))
}

export_name <- function(f) {
  package <- topenv()
  if (!identical(environment(f), package)) return(NULL)
  Find(function(name) identical(f, package[[name]]), sort(getNamespaceExports(package), method = "radix"))
}

# The objects that a function finds outside itself, other than in packages.
own_globals <- function(f) {
  if (is.primitive(f)) return(list())
  find <- function(name, where = environment(f)) {
    while (!isNamespace(where) && !identical(where, emptyenv()) && !identical(where, parent.env(globalenv()))) {
      if (exists(name, where, inherits = FALSE)) return(tryCatch(get(name, where), error = function(error) NULL))
      where <- parent.env(where)
    }
  }
  names <- sort(suppressWarnings(codetools::findGlobals(f)), method = "radix")
  Filter(Negate(is.null), sapply(names, find, simplify = FALSE))
}
