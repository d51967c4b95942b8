/* Determinants and inverses by Gauss-Jordan elimination, in complex numbers for every dtype. */
#include <complex.h>

#include "kernels/cpu/cpu.h"

typedef double complex number;

static void swap_rows(number *a, number *b, int64_t width)
{
    for (int64_t j = 0; j < width; j++) {
        number held = a[j];
        a[j] = b[j];
        b[j] = held;
    }
}

/* Turns the first n columns into the identity, unless they are singular. */
static bool eliminate(number *m, int64_t n, int64_t width, number *determinant)
{
    *determinant = 1;
    for (int64_t k = 0; k < n; k++) {
        number *row = m + k * width, *largest = row;
        for (int64_t i = k + 1; i < n; i++)
            largest = cabs(m[i * width + k]) > cabs(largest[k]) ? m + i * width : largest;
        number pivot = largest[k];
        *determinant *= largest == row ? pivot : -pivot;
        if (pivot == 0)
            return false;
        swap_rows(row, largest, width);
        for (int64_t j = k; j < width; j++)
            row[j] /= pivot;
        for (int64_t i = 0; i < n; i++)
            for (int64_t j = width - 1; i != k && j >= k; j--)
                m[i * width + j] -= m[i * width + k] * row[j];
    }
    return true;
}

static tn_status run_elimination(tn_job *job)
{
    bool inverts = job->kernel->node->kind == TN_MATRIX_INVERSE;
    tn_shape shape = job->in[0]->shape;
    int64_t n = shape.dims[shape.rank - 1], width = inverts ? 2 * n : n;
    const number *x = tn_input_as(job, 0, TN_COMPLEX128);
    number *y = tn_result_as(job, 0, TN_COMPLEX128),
           *m = tn_temporary(job, TN_COMPLEX128, n * width);
    for (int64_t left = tn_shape_span(shape, 0, shape.rank - 2); left > 0; left--) {
        for (int64_t i = 0; i < n; i++)
            for (int64_t j = 0; j < width; j++)
                m[i * width + j] = j < n ? *x++ : j - n == i;
        number determinant;
        if (!eliminate(m, n, width, &determinant) && inverts)
            return tn_fail(TN_INVALID, "the matrix has no inverse");
        for (int64_t i = 0; inverts && i < n; i++, y += n)
            memcpy(y, m + i * width + n, (size_t)n * sizeof *y);
        if (!inverts)
            *y++ = determinant;
    }
    return TN_OK;
}

const tn_kernel_spec tn_linalg_kernels[] = {
    {TN_DETERMINANT, run_elimination},
    {TN_MATRIX_INVERSE, run_elimination},
    {0},
};
