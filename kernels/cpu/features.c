/* What prepares the features of classical machine learning. */
#include <math.h>

#include "graph/params/classical_ml.h"
#include "kernels/cpu/keys.h"

static int64_t feature_count(const tn_job *job)
{
    tn_shape x = job->in[0]->shape;
    return x.rank > 0 ? x.dims[x.rank - 1] : 1;
}

static tn_status run_binarise(tn_job *job)
{
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    bool *y = tn_result_as(job, 0, TN_BOOL);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        y[i] = x[i] > ((const tn_unary_params *)job->params)->alpha;
    return TN_OK;
}

static tn_status run_scale(tn_job *job)
{
    const tn_feature_scaling *p = job->params;
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        y[i] = (x[i] - p->offsets.at[i % p->offsets.count]) * p->scales.at[i % p->scales.count];
    return TN_OK;
}

static double norm_of(tn_row_norm kind, const double *x, int64_t count)
{
    double norm = kind == TN_BY_MAX ? -INFINITY : 0;
    for (int64_t i = 0; i < count; i++)
        norm = kind == TN_BY_MAX ? fmax(norm, x[i])
                                 : norm + (kind == TN_BY_L1 ? fabs(x[i]) : x[i] * x[i]);
    return kind == TN_BY_L2 ? sqrt(norm) : norm;
}

static tn_status run_normalise(tn_job *job)
{
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    int64_t width = feature_count(job);
    for (int64_t start = 0; start < job->in[0]->count; start += width) {
        double norm = norm_of(*(const tn_row_norm *)job->params, x + start, width);
        for (int64_t i = start; i < start + width; i++)
            y[i] = norm == 0 ? x[i] : x[i] / norm;
    }
    return TN_OK;
}

static tn_status run_impute(tn_job *job)
{
    const tn_table_params *p = job->params;
    tn_dtype dtype = job->in[0]->dtype;
    size_t size = tn_dtype_size(dtype);
    const int64_t *found = tn_look_up(job, p->keys, job->in[0]);
    int64_t period = p->values->count == feature_count(job) ? p->values->count : 1;
    char *values = tn_temporary(job, dtype, period), *y = tn_result_as(job, 0, dtype);
    tn_convert(dtype, values, p->values->dtype, tn_tensor_data(p->values), period);
    tn_tensor_read(job->in[0], 0, job->in[0]->count, y);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        if (found[i] != TN_ABSENT)
            memcpy(y + i * size, values + i % period * size, size);
    return TN_OK;
}

static tn_status run_lookup(tn_job *job)
{
    const tn_table_params *p = job->params;
    const int64_t *found = tn_look_up(job, p->keys, job->in[0]);
    char *y = tn_result_as(job, 0, TN_UNTYPED);
    for (int64_t i = 0; i < job->in[0]->count; i++, y += tn_dtype_size(p->values->dtype))
        tn_tensor_read(found[i] == TN_ABSENT ? p->otherwise : p->values, tn_max(found[i], 0), 1, y);
    return TN_OK;
}

static tn_status run_encode(tn_job *job)
{
    const tn_table_params *p = job->params;
    const int64_t *found = tn_look_up(job, p->keys, job->in[0]);
    float *y = tn_zeroed_result(job, 0, TN_FLOAT32);
    for (int64_t i = 0; i < job->in[0]->count; i++) {
        if (found[i] != TN_ABSENT)
            y[i * p->keys->count + found[i]] = 1;
        else if (p->refuses_unknown)
            return tn_fail(TN_INVALID, "element %" PRId64 " is none of its categories", i);
    }
    return TN_OK;
}

static tn_status run_pick(tn_job *job)
{
    const int64_t *indices = tn_input_as(job, 1, TN_INT64);
    int64_t width = feature_count(job), count = job->in[1]->count;
    for (int64_t i = 0; i < count; i++)
        if (indices[i] < 0 || indices[i] >= width)
            return tn_fail(TN_INVALID,
                           "the index %" PRId64 " is out of range for %" PRId64 " features",
                           indices[i], width);
    size_t size = tn_dtype_size(job->in[0]->dtype);
    const char *x = tn_input_as(job, 0, TN_UNTYPED);
    char *y = tn_result_as(job, 0, TN_UNTYPED);
    for (int64_t start = 0; start < job->in[0]->count; start += width)
        for (int64_t i = 0; i < count; i++, y += size)
            memcpy(y, x + (start + indices[i]) * size, size);
    return TN_OK;
}

static tn_status run_join(tn_job *job)
{
    const int64_t *widths = ((const tn_join_params *)job->params)->widths.at,
                  *dims = tn_result_shape(job, 0).dims;
    float *y = tn_zeroed_result(job, 0, TN_FLOAT32);
    for (int i = 0; i < job->in_count; y += widths[i++]) {
        const float *x = tn_input_as(job, i, TN_FLOAT32);
        int64_t given = job->in[i]->count / dims[0];
        for (int64_t row = 0; row < dims[0]; row++)
            tn_copy(y + row * dims[1], x + row * given,
                    (size_t)tn_min(given, widths[i]) * sizeof *x);
    }
    return TN_OK;
}

typedef struct points {
    const double *a, *b;
    double *distances;
    int64_t count, features; /* Of b. */
    bool squared;
} points;

static void measure_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const points *p = argument;
    for (int64_t i = begin; i < end; i++)
        for (int64_t j = 0; j < p->count; j++) {
            const double *a = p->a + i * p->features, *b = p->b + j * p->features;
            double sum = 0;
            for (int64_t k = 0; k < p->features; k++)
                sum += (a[k] - b[k]) * (a[k] - b[k]);
            p->distances[i * p->count + j] = p->squared ? sum : sqrt(sum);
        }
}

static tn_status run_distances(tn_job *job)
{
    points p = {tn_input_as(job, 0, TN_FLOAT64),
                tn_input_as(job, 1, TN_FLOAT64),
                tn_result_as(job, 0, TN_FLOAT64),
                job->in[1]->shape.dims[0],
                feature_count(job),
                ((const tn_distance_params *)job->params)->squared};
    tn_parallel(job, job->in[0]->shape.dims[0], job->in[1]->count, measure_rows, &p);
    return TN_OK;
}

const tn_kernel_spec tn_feature_kernels[] = {
    {TN_BINARISE, run_binarise},        {TN_DISTANCES, run_distances},
    {TN_ENCODE_CATEGORIES, run_encode}, {TN_IMPUTE, run_impute},
    {TN_JOIN_FEATURES, run_join},       {TN_LOOKUP, run_lookup},
    {TN_NORMALISE_ROWS, run_normalise}, {TN_PICK_FEATURES, run_pick},
    {TN_SCALE_FEATURES, run_scale},     {0},
};
