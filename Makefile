# Builds go to .cache/, so that only the first is slow and no R library of yours is touched.
CACHE := $(CURDIR)/.cache
export LATENTMIX_TARGET_DIR := $(CACHE)/cargo
export CARGO_TARGET_DIR := $(CACHE)/cargo
export R_LIBS := $(CACHE)/library$(if $(R_LIBS),:$(R_LIBS))
export PATH := $(HOME)/.cargo/bin:$(PATH)

.PHONY: demo test bench install docs dist site

demo:
	sh tools/setup.sh run
	$(MAKE) install
	Rscript tools/demo.R

test:
	sh tools/setup.sh check
	bash tools/test.sh

bench:
	sh tools/setup.sh check
	$(MAKE) install
	Rscript bench/speed.R $(JOBS)

install:
	mkdir -p "$(CACHE)/library"
	R CMD INSTALL --library="$(CACHE)/library" .

docs:
	Rscript -e 'roxygen2::roxygenise(load_code = "source")'

dist:
	sh tools/setup.sh check
	Rscript tools/dist.R

site: install
	Rscript -e 'pkgdown::build_site(install = FALSE, preview = FALSE)'
