/* LayerNorm, RMSNorm, GroupNorm, InstanceNorm and the like, whose mean and variance come from the
 * input itself. */
#include "kernels/cpu/layer_norm.h"

static void keep_statistics(const tn_rowwise_norm *s, int64_t row, double mean, double reciprocal)
{
    if (s->means)
        s->means[row] = mean;
    if (s->reciprocals)
        s->reciprocals[row] = reciprocal;
}

static const void *row_of(const tn_rowwise_norm *s, int64_t row)
{
    int64_t at = row * s->length;
    const void *x = tn_real_at(s->dtype, s->x, at);
    if (!s->skip)
        return x;
    void *sum = tn_real_at(s->dtype, s->sum ? s->sum : s->y, at);
    tn_combine_reals(TN_ADD, s->dtype, sum, x,
                     tn_real_at(s->dtype, s->skip, at % tn_max(s->skip_count, 1)), 1, s->length);
    if (s->bias)
        tn_combine_reals(TN_ADD, s->dtype, sum, sum, s->bias, 1, s->length);
    return sum;
}

static void scale_floats(const tn_rowwise_norm *s, int64_t row, const float *x, float mean,
                         float reciprocal)
{
    const tn_simd_table *simd = tn_simd();
    int64_t n = s->length, first = s->period == n ? 0 : row * n % s->period / s->run;
    const float *scales = (const float *)s->scales + first,
                *shifts = (const float *)s->shifts + first;
    float *y = (float *)s->y + row * n;
    if (s->run == 1) {
        simd->standardise(y, x, mean, reciprocal, scales, shifts, n);
        return;
    }
    simd->binary[TN_SUB](y, x, 1, &mean, 0, n);
    for (int64_t k = 0; k < n / s->run; k++)
        simd->scale_and_shift(y + k * s->run, y + k * s->run, &(float){scales[k] * reciprocal},
                              &shifts[k], 0, s->run);
}

/* A few short rows take each step together, so that none waits for its own sums. */
static void normalise_floats(const void *argument, int64_t begin, int64_t end, int thread)
{
    enum { TOGETHER = 4, SHORT = 1024 };
    const tn_rowwise_norm *s = argument;
    const tn_simd_table *simd = tn_simd();
    for (int64_t n = s->length, rows; begin < end; begin += rows) {
        const float *x[TOGETHER];
        float means[TOGETHER], reciprocals[TOGETHER];
        rows = tn_min(n <= SHORT ? TOGETHER : 1, end - begin);
        for (int64_t r = 0; r < rows; r++) {
            x[r] = row_of(s, begin + r);
            means[r] = s->centres ? (float)(simd->sum(x[r], n) / (double)n) : 0;
        }
        for (int64_t r = 0; r < rows; r++)
            reciprocals[r] =
                (float)(1 /
                        sqrt(simd->squared_distance(x[r], means[r], n) / (double)n + s->epsilon));
        for (int64_t r = 0; r < rows; r++) {
            keep_statistics(s, begin + r, means[r], reciprocals[r]);
            scale_floats(s, begin + r, x[r], means[r], reciprocals[r]);
        }
    }
}

static void normalise_doubles(const void *argument, int64_t begin, int64_t end, int thread)
{
    const tn_rowwise_norm *s = argument;
    const double *scales = s->scales, *shifts = s->shifts;
    for (int64_t row = begin, n = s->length; row < end; row++) {
        const double *x = row_of(s, row);
        double mean = 0, squares = 0;
        for (int64_t i = 0; s->centres && i < n; i++)
            mean += x[i];
        mean /= (double)n;
        for (int64_t i = 0; i < n; i++)
            squares += (x[i] - mean) * (x[i] - mean);
        double reciprocal = 1 / sqrt(squares / (double)n + s->epsilon);
        keep_statistics(s, row, mean, reciprocal);
        for (int64_t i = 0; i < n; i++) {
            int64_t k = (row * n + i) % s->period / s->run;
            ((double *)s->y)[row * n + i] = (x[i] - mean) * reciprocal * scales[k] + shifts[k];
        }
    }
}

tn_status tn_normalise_rows(tn_job *job, tn_rowwise_norm *s, int64_t rows)
{
    s->y = tn_result_as(job, 0, s->dtype);
    tn_parallel(job, rows, 2 * s->length,
                s->dtype == TN_FLOAT32 ? normalise_floats : normalise_doubles, s);
    return TN_OK;
}

/* An input broadcast to the last axes of the first, which `shape` has; zeros if it is left out. */
static const void *coefficients(tn_job *job, int index, tn_dtype dtype, tn_shape shape)
{
    const tn_tensor *given = tn_job_input(job, index);
    int64_t count = tn_shape_span(shape, 0, shape.rank);
    if (given && given->count == count)
        return tn_input_as(job, index, dtype);
    if (!given || count == 0)
        return tn_zeroed_temporary(job, dtype, count);
    void *spread = tn_temporary(job, dtype, count);
    tn_walk walk;
    tn_walk_init(&walk, shape);
    tn_walk_broadcast(&walk, 1, given->shape);
    tn_walk_copy(job, &walk, tn_dtype_size(dtype), spread, tn_input_as(job, index, dtype));
    return spread;
}

static tn_status run_layer_norm(tn_job *job)
{
    const tn_layer_norm_params *p = job->params;
    tn_shape x = job->in[0]->shape;
    int first = (int)p->axis;
    for (int i = 1; i < job->in_count; i++)
        first = job->in[i] ? (int)tn_min(first, x.rank - job->in[i]->shape.rank) : first;
    tn_shape covered = {x.rank - first, x.dims + first};

    tn_rowwise_norm s = {tn_norm_dtype(job, job->in[0]->dtype),
                         tn_shape_span(x, (int)p->axis, x.rank),
                         tn_shape_span(x, first, x.rank),
                         1,
                         p->epsilon,
                         job->kernel->node->kind == TN_LAYER_NORM};
    s.x = tn_input_as(job, 0, s.dtype);
    s.scales = coefficients(job, 1, s.dtype, covered);
    s.shifts = coefficients(job, 2, s.dtype, covered);
    s.means = s.centres ? tn_optional_result(job, 1) : NULL;
    s.reciprocals = tn_optional_result(job, 1 + s.centres);
    return tn_normalise_rows(job, &s, tn_shape_span(x, 0, (int)p->axis));
}

static tn_status run_group_norm(tn_job *job)
{
    const tn_group_norm_params *p = job->params;
    tn_fibres f = tn_fibres_of(job->in[0]->shape, 1, 2);
    int64_t image = f.length * f.inner, group = image / p->groups;
    tn_rowwise_norm s = {tn_norm_dtype(job, job->in[0]->dtype), group,      image,
                         p->scales_groups ? group : f.inner,    p->epsilon, true};
    s.x = tn_input_as(job, 0, s.dtype);
    s.scales = tn_input_as(job, 1, s.dtype);
    s.shifts = tn_input_as(job, 2, s.dtype);
    return tn_normalise_rows(job, &s, f.outer * p->groups);
}

/* Array 0 of the walks is the input and the result, and array 1 the statistics. */
typedef struct norms {
    tn_norm norm;
    double epsilon, count;
    const double *x;
    double *y, *means, *totals;
} norms;

static void find_means(const void *argument, const tn_row *row)
{
    const norms *n = argument;
    for (int64_t i = 0; i < row->length; i++)
        n->means[row->starts[1] + i * row->steps[1]] += n->x[row->starts[0] + i] / n->count;
}

static void find_totals(const void *argument, const tn_row *row)
{
    const norms *n = argument;
    for (int64_t i = 0; i < row->length; i++) {
        int64_t at = row->starts[1] + i * row->steps[1];
        double x = n->x[row->starts[0] + i] - n->means[at];
        n->totals[at] += n->norm == TN_BY_SUM ? fabs(x) : x * x;
    }
}

static double norm_of(const norms *n, double total)
{
    if (n->norm == TN_BY_DEVIATION)
        return sqrt(total / n->count) + n->epsilon;
    return n->norm == TN_BY_SUM ? total : n->norm == TN_BY_LENGTH ? sqrt(total) : 1;
}

static void divide_by_norms(const void *argument, const tn_row *row)
{
    const norms *n = argument;
    for (int64_t i = 0; i < row->length; i++) {
        int64_t at = row->starts[1] + i * row->steps[1];
        double norm = norm_of(n, n->totals[at]);
        n->y[row->starts[0] + i] = norm == 0 && n->norm != TN_BY_DEVIATION
                                       ? 0
                                       : (n->x[row->starts[0] + i] - n->means[at]) / norm;
    }
}

static tn_status run_axes_norm(tn_job *job)
{
    static const tn_row_function steps[] = {find_means, find_totals, divide_by_norms};
    const tn_axes_norm_params *p = job->params;
    tn_shape x = job->in[0]->shape;
    tn_dim kept[TN_MAX_RANK];
    for (int i = 0; i < x.rank; i++)
        kept[i] = tn_has_axis(p->spanned, i) || p->axes.count == 0 ? 1 : x.dims[i];
    int64_t count = tn_shape_span((tn_shape){x.rank, kept}, 0, x.rank);
    double *statistics = tn_zeroed_temporary(job, TN_FLOAT64, 2 * count);
    norms n = {p->norm,
               p->epsilon,
               (double)job->in[0]->count / (double)count,
               tn_input_as(job, 0, TN_FLOAT64),
               tn_result_as(job, 0, TN_FLOAT64),
               statistics,
               statistics + count};
    for (int i = p->norm == TN_BY_DEVIATION || p->norm == TN_BY_ONE ? 0 : 1; i < TN_COUNT(steps);
         i++) {
        tn_walk walk;
        tn_walk_init(&walk, x);
        tn_walk_broadcast(&walk, 1, (tn_shape){x.rank, kept});
        tn_walk_rows(NULL, &walk, 1, steps[i], &n);
    }
    return TN_OK;
}

const tn_kernel_spec tn_layer_norm_kernels[] = {
    {TN_LAYER_NORM, run_layer_norm}, {TN_LAYER_NORM, run_layer_norm, TN_REFERENCE},
    {TN_GROUP_NORM, run_group_norm}, {TN_GROUP_NORM, run_group_norm, TN_REFERENCE},
    {TN_AXES_NORM, run_axes_norm},   {0},
};
