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

rust_tests() {
  in_rust test --release --locked --package latentmix-core 2>&1 | tee "$scratch/rust.log"
}

# The build knits the vignettes, so the check need not.
r_cmd_check() (
  cd "$scratch" &&
    R CMD build "$root" &&
    R CMD check --no-tests --no-manual --no-vignettes latentmix_*.tar.gz &&
    ! grep -E '^Status:.*(WARNING|ERROR)' latentmix.Rcheck/00check.log
)

check rustfmt in_rust fmt --all --check
check 'clippy and cargo check' in_rust clippy --locked --workspace --all-targets -- -D warnings
check install make install
check 'Rust tests' rust_tests
check lintr Rscript tools/lint.R
check 'R tests' Rscript tools/run-tests.R "$scratch/r.log"
check 'R CMD check' r_cmd_check

cat "$scratch/rust.log" "$scratch/r.log" | grep -oE '[0-9]+ passed; [0-9]+ failed' |
  awk -v passed="$passed" -v failed="$failed" '
    { passed += $1; failed += $3 }
    END { print passed " passed, " failed " failed" }'
[ "$failed" = 0 ]
