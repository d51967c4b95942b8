/* MatrixBandPart and Trilu, EyeLike, MatrixDiag and MatrixDiagPart. */
#include "kernels/cpu/elements.h"

static tn_status run_band_part(tn_job *job)
{
    const tn_band_params *p = job->params;
    const tn_tensor *x = job->in[0];
    int64_t rows = x->shape.dims[x->shape.rank - 2], columns = x->shape.dims[x->shape.rank - 1];
    int64_t lowest = tn_clamp(p->lowest, -rows, columns),
            highest = tn_clamp(p->highest, -rows, columns);
    tn_elements from = tn_elements_of(x), y = tn_result_filled(job, x->dtype, NULL);
    for (int64_t i = 0; i < x->count / columns; i++) {
        int64_t first = tn_max(i % rows + lowest, 0), end = tn_min(i % rows + highest + 1, columns);
        tn_move(y, i * columns + first, from, i * columns + first, end - first);
    }
    return TN_OK;
}

static tn_status run_eye(tn_job *job)
{
    int64_t rows = job->in[0]->shape.dims[0], columns = job->in[0]->shape.dims[1];
    int64_t diagonal = tn_clamp(((const tn_eye_params *)job->params)->diagonal, -rows, columns);
    char *y = tn_zeroed_result(job, 0, TN_UINT8);
    for (int64_t row = tn_max(-diagonal, 0); row < tn_min(rows, columns - diagonal); row++)
        y[row * columns + row + diagonal] = 1;
    return TN_OK;
}

/* Copies the band of each matrix to its packed form, or back. */
static void move_band(tn_job *job, int64_t count, tn_elements matrices, tn_elements packed)
{
    const tn_diagonal_params *p = job->params;
    bool packs = job->kernel->node->kind == TN_DIAGONAL_PART;
    int64_t height = p->band.highest - p->band.lowest + 1;
    for (int64_t row = 0; p->length > 0 && row < count / p->length; row++) {
        int64_t diagonal = p->band.highest - row % height;
        int64_t top = tn_max(-diagonal, 0), left = tn_max(diagonal, 0),
                length = tn_min(p->rows - top, p->columns - left);
        bool at_right = diagonal > 0 ? p->upper_right : p->lower_right;
        int64_t in_packed = row * p->length + (at_right ? p->length - length : 0),
                in_matrix = (row / height * p->rows + top) * p->columns + left;
        for (int64_t i = 0; i < length; i++, in_packed++, in_matrix += p->columns + 1) {
            if (packs)
                tn_move(packed, in_packed, matrices, in_matrix, 1);
            else
                tn_move(matrices, in_matrix, packed, in_packed, 1);
        }
    }
}

static tn_elements padded_result(tn_job *job)
{
    const tn_diagonal_params *p = job->params;
    return tn_result_filled(job, job->in[0]->dtype, tn_job_input(job, p->padding));
}

static tn_status run_diagonal(tn_job *job)
{
    const tn_diagonal_params *p = job->params;
    const tn_tensor *packed = job->in[p->overwrites];
    move_band(job, packed->count, p->overwrites ? tn_result_copied(job) : padded_result(job),
              tn_elements_of(packed));
    return TN_OK;
}

static tn_status run_diagonal_part(tn_job *job)
{
    move_band(job, tn_result_count(job, 0), tn_elements_of(job->in[0]), padded_result(job));
    return TN_OK;
}

const tn_kernel_spec tn_diagonal_kernels[] = {
    {TN_BAND_PART, run_band_part},
    {TN_EYE, run_eye},
    {TN_DIAGONAL, run_diagonal},
    {TN_DIAGONAL_PART, run_diagonal_part},
    {0},
};
