/* Weights stay as they are stored. A Transpose or a dequantisation of constants that only products
 * read gives a tensor without elements, and the products read through it. */
#ifndef TN_KERNELS_CPU_WEIGHTS_H
#define TN_KERNELS_CPU_WEIGHTS_H

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/simd.h"

/* Each returns whether it has left such a tensor as the job's result. */
bool tn_defer_transpose(tn_job *job);
bool tn_defer_dequantise(tn_job *job);

/* Along its last axis. False unless it holds floats of up to 32 bits, in one piece. */
bool tn_lines_in_place(const tn_tensor *x, tn_lines *lines);
/* False unless the matrix lies somewhere as lines: its rows, or its columns if it `is_turned`. */
bool tn_lines_of_matrix(const tn_tensor *matrix, tn_lines *lines, bool *is_turned);
/* Fills in the encoding of codes, and how `run` of them along a line of `length` share a scale.
 * False if tn_lines cannot say that. */
bool tn_describe_codes(tn_lines *lines, int64_t bits, int64_t run, int64_t length);

/* narrow_weights.c: may point the lines of a float32 matrix at a copy in 16 bits. */
void tn_narrow_weights(tn_job *job, const tn_tensor *weights, tn_lines *lines);

#endif
