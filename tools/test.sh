#!/usr/bin/env bash
# Every check and test. Run it through `make test`, which sets the library and cache paths.
set -uo pipefail

root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export LATENTMIX_SHARED=${LATENTMIX_SHARED:-$root/../shared}
passed=0
failed=0

check() {
  echo "== $1"
  if "${@:2}"; then passed=$((passed + 1)); else failed=$((failed + 1)) && echo "FAILED: $1"; fi
}

in_rust() {
  (cd src/rust && cargo "$@")
}

# With the features that configure chose, so that cargo reuses the installation's work.
rust_tests() {
  # shellcheck disable=SC2046
  in_rust test --release --locked --package latentmix-core $(grep -o -- '--features avx512' src/Makevars) 2>&1 |
    tee "$scratch/rust.log"
}

install() {
  make install 2>&1 | tee "$scratch/install.log"
}

# It checks the installed package rather than compile it twice more. The vignettes have a check of their own.
r_cmd_check() (
  cd "$scratch" &&
    R CMD build --no-build-vignettes "$root" &&
    R CMD check --library="$root/.cache/library" --install="check:$scratch/install.log" \
      --no-tests --no-manual --ignore-vignettes latentmix_*.tar.gz &&
    ! grep -E '^Status:.*(WARNING|ERROR)' latentmix.Rcheck/00check.log
)

knit_vignettes() (
  cp -r vignettes "$scratch" &&
    cd "$scratch/vignettes" &&
    Rscript -e 'for (file in Sys.glob("*.Rmd")) rmarkdown::render(file, envir = new.env(), quiet = TRUE)'
)

r_tests() {
  wait "$r_tests_process"
  local status=$?
  cat "$scratch/r.out"
  return $status
}

check rustfmt in_rust fmt --all --check
check 'clippy and cargo check' in_rust clippy --locked --workspace --all-targets -- -D warnings
check install install
# They mostly use one core, so the other checks run beside them.
Rscript tools/run-tests.R "$scratch/r.log" >"$scratch/r.out" 2>&1 &
r_tests_process=$!
check 'Rust tests' rust_tests
check lintr Rscript tools/lint.R
check 'R CMD check' r_cmd_check
check vignettes knit_vignettes
check 'R tests' r_tests

cat "$scratch/rust.log" "$scratch/r.log" | grep -oE '[0-9]+ passed; [0-9]+ failed' |
  awk -v passed="$passed" -v failed="$failed" '
    { passed += $1; failed += $3 }
    END { print passed " passed, " failed " failed" }'
[ "$failed" = 0 ]
