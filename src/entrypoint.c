// R looks for R_init_latentmix; the routines are registered on the Rust side.

#include <R_ext/Rdynload.h>

void R_init_latentmix_extendr(DllInfo *dll);
void register_extendr_panic_hook(void);

void R_init_latentmix(DllInfo *dll) {
  // Panics reach the user as R errors, so they need not be printed as well.
  register_extendr_panic_hook();
  R_init_latentmix_extendr(dll);
}
