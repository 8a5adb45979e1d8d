# A checkpoint is a folder with a file for each finished piece of a study. Every file says which
# study it belongs to, so none is needed to read another.

checkpoint_format <- 3L
piece_pattern <- "^latentmix-piece-[0-9]+-[0-9]+[.]rds$"

# A study goes on with the defaults that it began with.
study_defaults <- list(latentmix.default_family = "auto", latentmix.default_steps = "evidence")

# The checkpoint's `seed` and intact `pieces`. Without a `seed`, that of the pieces is taken.
open_checkpoint <- function(folder, design, seed) {
  if (!is_name(folder) || is.na(folder) || !nzchar(folder)) fail("argument", "`checkpoint` must be a folder's path.")
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  # Only writing tells: a network drive's permissions can be misreported.
  trial <- tempfile("draft-", folder)
  on.exit(unlink(trial, expand = FALSE))
  if (!dir.exists(folder) || !suppressWarnings(file.create(trial))) {
    fail("checkpoint", "The checkpoint %s is not a folder that can be written to.", quote_names(folder))
  }
  files <- list.files(folder, piece_pattern, full.names = TRUE)
  records <- lapply(files, read_record)
  is_damaged <- vapply(records, is.null, TRUE)
  records <- records[!is_damaged]
  checkpoint <- list(
    folder = normalizePath(folder), design = design_hash(design),
    seed = check_seed(seed %||% if (length(records) > 0) records[[1]]$seed)
  )
  is_older <- vapply(records, `[[`, 0, "format_version") == 2
  older_hash <- if (any(is_older)) design_hash(design, identity)
  records[is_older] <- lapply(records[is_older], migrate_record, older_hash, checkpoint$design)
  lapply(records, check_record, checkpoint)
  others <- setdiff(vapply(records, `[[`, "", "package_version"), installed_version())
  if (length(others) > 0) message(sprintf("The checkpoint has results from latentmix %s.", enumerate(others)))
  if (any(is_damaged)) {
    message(sprintf("Computing %s of the checkpoint again.", count_of(sum(is_damaged), "damaged piece")))
    unlink(files[is_damaged], expand = FALSE)
  }
  checkpoint$defaults <- if (length(records) > 0) records[[1]]$defaults else study_defaults
  c(checkpoint, list(pieces = lapply(records, `[[`, "piece")))
}

# Format 2 hashed the study's objects as they were stored, and its defaults were others.
migrate_record <- function(record, older_hash, hash) {
  if (record$design == older_hash) record$design <- hash
  family <- record$default_family %||% "normal"
  c(record, list(defaults = list(latentmix.default_family = family, latentmix.default_steps = "assigned")))
}

# NULL if the file is damaged.
read_record <- function(file) {
  unless_damaged <- function(code) tryCatch(code, error = function(error) NULL, warning = function(warning) NULL)
  stored <- unless_damaged(readRDS(file))
  if (!is.list(stored) || !is_whole(stored$format_version)) return(NULL)
  if (stored$format_version[1] > checkpoint_format) {
    fail("checkpoint", "%s was written in a later format. Update latentmix.", quote_names(file))
  }
  if (stored$format_version[1] < 2) {
    fail("checkpoint", "%s is from a version before the first release. Use another folder.", quote_names(file))
  }
  unless_damaged(
    if (identical(checksum(stored$bytes), stored$checksum)) c(unserialize(stored$bytes), stored["format_version"])
  )
}

check_record <- function(record, checkpoint) {
  difference <- if (record$design != checkpoint$design) {
    "is from a study with other conditions, populations or analyses"
  } else if (record$seed != checkpoint$seed) {
    sprintf("is from a study with the seed %.0f", record$seed)
  }
  if (!is.null(difference)) {
    fail("checkpoint", "The checkpoint %s %s. Use another folder.", quote_names(checkpoint$folder), difference)
  }
}

# The file gets its name only when it is whole.
save_piece <- function(piece, checkpoint) {
  study <- checkpoint[c("design", "seed", "defaults")]
  record <- c(study, list(package_version = installed_version(), piece = piece))
  bytes <- serialize(record, NULL)
  stored <- list(format_version = checkpoint_format, checksum = checksum(bytes), bytes = bytes)
  draft <- tempfile("draft-", checkpoint$folder)
  on.exit(unlink(draft, expand = FALSE))
  name <- sprintf("latentmix-piece-%d-%d.rds", piece$condition, piece$replications[1])
  refuse <- function(condition) {
    fail("checkpoint", "Cannot write to %s: %s", quote_names(checkpoint$folder), conditionMessage(condition))
  }
  problem <- rlang::catch_cnd(classes = c("error", "warning"), {
    saveRDS(stored, draft, compress = FALSE)
    file.rename(draft, file.path(checkpoint$folder, name))
  })
  if (!is.null(problem)) refuse(problem)
}
