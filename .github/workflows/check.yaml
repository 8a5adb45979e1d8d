name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tarball:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: r-lib/actions/setup-pandoc@v2
      - uses: r-lib/actions/setup-r@v2
        with:
          use-public-rspm: true
      - uses: r-lib/actions/setup-r-dependencies@v2
      - run: make dist
      - uses: actions/upload-artifact@v4
        with:
          name: tarball
          path: latentmix_*.tar.gz

  check:
    needs: tarball
    name: ${{ matrix.os }}, R ${{ matrix.r }}, Rust ${{ matrix.rust }}
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, r: "4.2", rust: "1.85", target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-latest, r: release, rust: stable, target: x86_64-unknown-linux-gnu }
          - { os: macos-latest, r: release, rust: stable, target: aarch64-apple-darwin }
          - { os: windows-latest, r: release, rust: stable, target: x86_64-pc-windows-gnu }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: tarball
      - run: rustup toolchain install ${{ matrix.rust }} --profile minimal --target ${{ matrix.target }}
      - run: rustup default ${{ matrix.rust }}
      - uses: r-lib/actions/setup-pandoc@v2
      - uses: r-lib/actions/setup-r@v2
        with:
          r-version: ${{ matrix.r }}
          use-public-rspm: true
      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          extra-packages: any::rcmdcheck
      # Where CI is not true, the tests on reference data that cannot be shipped are skipped, not failed.
      - name: R CMD check
        shell: Rscript {0}
        run: |
          rcmdcheck::rcmdcheck(
            Sys.glob("latentmix_*.tar.gz"), args = c("--as-cran", "--no-manual"),
            env = c(CI = "false", `_R_CHECK_CRAN_INCOMING_` = "false"), error_on = "warning"
          )
