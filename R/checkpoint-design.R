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
  if (is.language(value)) return(spell_out_code(value, restate, seen))
  if (is.list(value)) return(lapply(unclass(value), spell_out, restate, seen))
  if (is.atomic(value)) return(value)
  if (!is.function(value)) return(class(value))
  is_seen <- any(vapply(seen, identical, TRUE, value))
  export_name(value) %||%
    list(deparse(value), if (!is_seen) spell_out(own_globals(value, restate), restate, c(seen, value)))
}

# Format 2 restated nothing, and did not look into formulas.
reads_formulas <- function(restate) {
  !identical(restate, identity)
}

spell_out_code <- function(code, restate, seen) {
  is_new <- reads_formulas(restate) && inherits(code, "formula") && !any(vapply(seen, identical, TRUE, code))
  globals <- if (is_new) find_globals(formula_names(code), environment(code) %||% emptyenv())
  if (length(globals) == 0) deparse(code) else list(deparse(code), spell_out(globals, restate, c(seen, code)))
}

export_name <- function(f) {
  package <- topenv()
  if (!identical(environment(f), package)) return(NULL)
  Find(function(name) identical(f, package[[name]]), sort(getNamespaceExports(package), method = "radix"))
}

# The objects that a function finds outside itself, other than in packages.
own_globals <- function(f, restate) {
  if (is.primitive(f)) return(list())
  names <- suppressWarnings(codetools::findGlobals(f))
  if (reads_formulas(restate)) {
    locals <- c(names(formals(f)), codetools::findFuncLocals(formals(f), body(f)))
    names <- union(names, setdiff(unlist(lapply(as.list(f), formula_names)), locals))
  }
  find_globals(names, environment(f))
}

# The names within the function calls of the formulas in `code`. A formula's bare terms are columns.
formula_names <- function(code, is_in_formula = FALSE) {
  if (!is.call(code)) return(NULL)
  if (is_in_formula && !rlang::is_call(code, c("~", "+", "-", "*", "/", ":", "|", "("))) return(all.names(code))
  unique(unlist(lapply(as.list(unclass(code)), formula_names, is_in_formula || identical(code[[1]], quote(`~`)))))
}

find_globals <- function(names, environment) {
  find <- function(name, where = environment) {
    while (!isNamespace(where) && !identical(where, emptyenv()) && !identical(where, parent.env(globalenv()))) {
      if (exists(name, where, inherits = FALSE)) return(tryCatch(get(name, where), error = function(error) NULL))
      where <- parent.env(where)
    }
  }
  names <- sort(as.character(names), method = "radix")
  Filter(Negate(is.null), sapply(names, find, simplify = FALSE))
}
