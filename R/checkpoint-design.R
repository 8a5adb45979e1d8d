# The hash by which a checkpoint knows its study.

# Unlike serialize(), text does not change when R compiles a function or expands a sequence.
# `spell_export` gives what stands for one of this package's functions, whose code changes between releases.
design_hash <- function(design, spell_export = identity) {
  checksum(charToRaw(enc2utf8(paste(deparse(spell_out(design, spell_export)), collapse = "\n"))))
}

checksum <- function(bytes) {
  file <- tempfile()
  on.exit(unlink(file))
  writeBin(bytes, file)
  unname(tools::md5sum(file))
}

# `value` with each of the user's functions replaced by its code and the objects that it uses.
spell_out <- function(value, spell_export, seen = list()) {
  if (is.language(value)) return(deparse(value))
  if (is.list(value)) return(lapply(unclass(value), spell_out, spell_export, seen))
  if (is.atomic(value)) return(value)
  if (!is.function(value)) return(class(value))
  name <- export_name(value)
  if (!is.null(name)) return(spell_export(name))
  is_seen <- any(vapply(seen, identical, TRUE, value))
  list(deparse(value), if (!is_seen) spell_out(own_globals(value), spell_export, c(seen, value)))
}

export_name <- function(f) {
  package <- topenv()
  if (!identical(environment(f), package)) return(NULL)
  Find(function(name) identical(f, package[[name]]), sort(getNamespaceExports(package), method = "radix"))
}

format_1_text <- function(name) {
  released <- new.env(parent = topenv())
  sys.source(system.file("formats", "checkpoint-1.txt", package = "latentmix"), released, keep.source = FALSE)
  f <- get(name, released)
  environment(f) <- topenv()
  list(deparse(f), own_globals(f))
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
