/* Prints one core's peak rate of fused multiply-adds, in doubles a second. Set WIDTH to 32 or 64 bytes. */
#include <stdio.h>
#include <time.h>

typedef double vector __attribute__((vector_size(WIDTH)));
enum { CHAINS = 12, ROUNDS = 100000000 };

int main(int count, char **arguments) {
    vector sums[CHAINS], factor = {0};
    factor += 0.5 / count;
    for (int chain = 0; chain < CHAINS; chain++) sums[chain] = factor + (double)chain;
    clock_t began = clock();
    for (int round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 12
        for (int chain = 0; chain < CHAINS; chain++) sums[chain] = sums[chain] * factor + factor;
    }
    double seconds = (double)(clock() - began) / CLOCKS_PER_SEC, total = 0;
    for (int chain = 0; chain < CHAINS; chain++)
        for (int lane = 0; lane < WIDTH / 8; lane++) total += sums[chain][lane];
    printf("%g %g\n", (double)ROUNDS * CHAINS * (WIDTH / 8) / seconds, total);
}
