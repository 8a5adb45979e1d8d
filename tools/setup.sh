#!/bin/sh
# Installs what is missing for `run` (the package) or `check` (its tests and benchmarks too).
# On Debian and Ubuntu it uses apt; elsewhere it says what to install.
set -eu

OLDEST_RUST=1.85.0
purpose=$1
fields='"Imports"'
extra_packages=''
programs='R:r-base-dev cc:build-essential'
if [ "$purpose" = check ]; then
  fields='"Imports", "Suggests"'
  extra_packages='"lintr"'
  programs="$programs pandoc:pandoc"
fi

apt_is_updated=no
apt_run() {
  sudo=''
  [ "$(id -u)" = 0 ] || sudo=sudo
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get -q -y "$@"
}

apt_update() {
  if ! command -v apt-get >/dev/null; then
    echo "Please install $1, then run this again." >&2
    exit 1
  fi
  [ $apt_is_updated = yes ] || apt_run update
  apt_is_updated=yes
}

apt_has() {
  apt-cache policy "$1" | grep -q 'Candidate: [0-9]'
}

for pair in $programs; do
  if ! command -v "${pair%%:*}" >/dev/null; then
    apt_update "${pair%%:*}"
    apt_run install --no-install-recommends "${pair##*:}"
  fi
done

missing=$(Rscript -e "
  listed <- unlist(strsplit(read.dcf('DESCRIPTION', c($fields)), ','))
  wanted <- c(trimws(sub('[(].*', '', listed)), c($extra_packages))
  cat(wanted[!nzchar(vapply(wanted, function(name) system.file(package = name), ''))])")
if [ -n "$missing" ]; then
  apt_update "the R packages $missing"
  # shellcheck disable=SC2046,SC2086
  apt_run install --no-install-recommends $(printf 'r-cran-%s ' $missing | tr '[:upper:]' '[:lower:]')
fi

has_rust() {
  version=$(cargo --version 2>/dev/null | cut -d ' ' -f 2)
  [ "$(printf '%s\n' "$OLDEST_RUST" "$version" | sort -V | head -n 1)" = "$OLDEST_RUST" ]
}

if ! has_rust; then
  if ! command -v rustup >/dev/null; then
    apt_update "Rust $OLDEST_RUST or later, from https://rustup.rs"
    if apt_has rustup; then
      apt_run install rustup ca-certificates
    elif apt_has rustc-web; then
      # Debian 12 has no rustup, and keeps its recent toolchain under these names.
      apt_run install --no-install-recommends cargo-web rustfmt-web rust-web-clippy ca-certificates
    else
      apt_run install curl ca-certificates
      curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
    fi
  fi
  if ! has_rust; then
    # For this folder only: your default toolchain stays as it is.
    rustup toolchain install stable
    rustup override set stable
  fi
fi

if [ "$purpose" = check ] && ! { cargo clippy --version && cargo fmt --version; } >/dev/null 2>&1; then
  if command -v rustup >/dev/null; then
    rustup component add clippy rustfmt
  else
    apt_update 'clippy and rustfmt'
    apt_run install --no-install-recommends rust-clippy rustfmt
  fi
fi
