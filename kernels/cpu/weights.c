#include "kernels/cpu/weights.h"

#include "graph/params/quantised.h"

/* Smaller weights are computed sooner than they are described. */
enum { FEWEST_WEIGHTS = 1024, WHOLE_LINE = 62 };

typedef struct dequantised {
    tn_deferred deferred;
    tn_lines lines; /* One for each index of the first axis. */
    int64_t length;
} dequantised;

static void read_dequantised(const tn_deferred *self, int64_t first, int64_t count, void *elements)
{
    const dequantised *d = (const dequantised *)self;
    float chunk[1024];
    for (int64_t done = 0, n; done < count; done += n) {
        int64_t at = (first + done) % d->length, spare = at % TN_MOST_LANES;
        n = tn_min(tn_min(count - done, d->length - at), TN_COUNT(chunk) - spare);
        tn_simd()->decode_lines(chunk, 0, &d->lines,
                                &(tn_region){(first + done) / d->length, 1, at - spare, spare + n});
        memcpy((float *)elements + done, chunk + spare, (size_t)n * sizeof *chunk);
    }
}

bool tn_lines_in_place(const tn_tensor *x, tn_lines *lines)
{
    *lines = (tn_lines){x->dtype == TN_FLOAT16    ? TN_HALVES
                        : x->dtype == TN_BFLOAT16 ? TN_BFLOATS
                                                  : TN_SINGLES,
                        tn_tensor_in_place(x),
                        x->shape.dims[x->shape.rank - 1] * tn_dtype_info(x->dtype)->size};
    return lines->elements && tn_fits_float32(x->dtype);
}

bool tn_lines_of_matrix(const tn_tensor *matrix, tn_lines *lines, bool *is_turned)
{
    const tn_tensor *root = tn_tensor_root(matrix);
    bool is_whole = tn_shape_equal(root->shape, matrix->shape);
    /* A single row or column would lie both ways. */
    if (matrix->shape.rank != 2 || tn_min(matrix->shape.dims[0], matrix->shape.dims[1]) < 2)
        return false;
    if (is_whole && root->deferred && root->deferred->read == read_dequantised) {
        *lines = ((const dequantised *)root->deferred)->lines;
        return true;
    }
    *is_turned = is_whole && root->transposed;
    return tn_lines_in_place(*is_turned ? root->transposed : matrix, lines);
}

bool tn_describe_codes(tn_lines *lines, int64_t bits, int64_t run, int64_t length)
{
    lines->encoding = bits == 8 ? TN_CODES_8 : bits == 4 ? TN_CODES_4 : TN_CODES_2;
    lines->shift = run >= length ? WHOLE_LINE : __builtin_ctzll((uint64_t)run);
    return tn_encoded_bits(lines->encoding) == bits &&
           (run >= length || run == 1 ||
            (run >= TN_MOST_LANES && run == (int64_t)1 << lines->shift));
}

/* Any other reader would bring the elements into memory, and there they would stay. */
static bool is_read_only_as_weights(const tn_value *value, int rank)
{
    for (const tn_use *use = value->uses; use; use = use->next) {
        const tn_node *user = use->user;
        if (user->kind != (rank == 2 ? TN_MATMUL : TN_CONV) || user->inputs.count < 2 ||
            user->inputs.at[1] != use)
            return false;
    }
    return value->uses != NULL;
}

static bool may_defer(const tn_job *job)
{
    const tn_runtime *runtime = job->kernel->runtime;
    bool may = job->in[0]->count >= FEWEST_WEIGHTS && tn_uses_host_memory(job) &&
               !runtime->is_occasional && !runtime->preferred_label;
    for (int i = 0; i < job->in_count; i++)
        may &= !job->in[i] || job->in[i]->lasting;
    return may && is_read_only_as_weights(tn_output(job->kernel->node, 0), job->in[0]->shape.rank);
}

/* The result is made once, and is the kernel's plan. A kernel whose operands have changed since has
 * lost that, and computes from then on. */
static bool defer(tn_job *job, tn_tensor *(*make)(tn_job *job, tn_arena *arena))
{
    tn_kernel *kernel = job->kernel;
    if (!kernel->state && may_defer(job)) {
        tn_kernel_state(kernel, 1);
        kernel->plan = make(job, kernel->runtime->arena);
    }
    job->out[0] = kernel->plan;
    return kernel->plan != NULL;
}

static tn_tensor *make_transposed(tn_job *job, tn_arena *arena)
{
    const tn_tensor *x = job->in[0];
    if (x->shape.rank != 2 || ((const tn_axes_params *)job->params)->axes.at[0] != 1 ||
        !tn_fits_float32(x->dtype) || !tn_tensor_in_place(x))
        return NULL;
    tn_tensor *y = tn_tensor_header(arena, x->dtype, tn_result_shape(job, 0));
    y->transposed = tn_tensor_reshaped(arena, x, x->shape);
    return y;
}

bool tn_defer_transpose(tn_job *job)
{
    return job->kernel->node->kind == TN_TRANSPOSE && defer(job, make_transposed);
}

/* How many lines, and how many codes along each, share a scale. False if the scales do not fit. */
static bool find_sharing(const tn_job *job, int64_t sharing[2])
{
    const tn_quantise_params *p = job->params;
    const tn_tensor *x = job->in[0], *scales = job->in[1];
    int64_t axis = p->axis + (p->axis < 0 ? x->shape.rank : 0);
    sharing[0] = sharing[1] = x->count;
    if (scales->count == 1)
        return true;
    if (axis != 0 && (axis != 1 || x->shape.rank != 2))
        return false;
    sharing[axis] = tn_max(p->block, 1);
    if (p->block == 0)
        return scales->shape.rank == 1 && scales->count == x->shape.dims[axis];
    sharing[!axis] = 1;
    return x->shape.rank == 2 &&
           tn_shape_equal(scales->shape, TN_SHAPE_OF(tn_ceil_div(x->shape.dims[0], sharing[0]),
                                                     tn_ceil_div(x->shape.dims[1], sharing[1])));
}

/* Shifted as the codes are. NULL if they are all 0. */
static const float *read_zero_points(tn_job *job, tn_arena *arena, float shift)
{
    const float *given = tn_input_as(job, 2, TN_FLOAT32);
    int64_t count = job->in[1]->count, zeros = 0;
    while (given && zeros < count && given[zeros] == 0)
        zeros++;
    if (!given || zeros == count)
        return NULL;
    float *shifted = TN_ARRAY(arena, float, count);
    tn_simd()->binary[TN_ADD](shifted, given, 1, &shift, 0, count);
    return shifted;
}

static tn_tensor *make_dequantised(tn_job *job, tn_arena *arena)
{
    const tn_tensor *x = job->in[0], *root = tn_tensor_root(x), *zero_points = tn_job_input(job, 2);
    int64_t sharing[2];
    if (!tn_dtype_in(x->dtype, TN_ONLY(TN_INT8) | TN_ONLY(TN_UINT8) | TN_NARROW_INTEGERS) ||
        tn_result_dtype(job, 0) != TN_FLOAT32 || job->in[1]->dtype != TN_FLOAT32 ||
        (zero_points && (zero_points->dtype != x->dtype ||
                         !tn_shape_equal(zero_points->shape, job->in[1]->shape))) ||
        !find_sharing(job, sharing))
        return NULL;

    int64_t length = x->count / x->shape.dims[0],
            bits = root->stored.is_packed ? tn_dtype_bits(x->dtype) : 8;
    uint32_t sign = tn_dtype_in(x->dtype, TN_NEVER_NEGATIVE) ? 0 : 1U << (bits - 1);
    tn_lines lines = {.elements =
                          root->stored.is_packed ? root->stored.elements : tn_tensor_in_place(x),
                      .stride = length * bits / 8,
                      .sign = sign,
                      .middle = (float)sign,
                      .lines_per_scale = sharing[0],
                      .scale_stride = tn_ceil_div(length, sharing[1])};
    if (!lines.elements || length * bits % 8 ||
        !tn_describe_codes(&lines, bits, sharing[1], length))
        return NULL;
    lines.scales = tn_tensor_data(job->in[1]);
    lines.zero_points = read_zero_points(job, arena, lines.middle);
    dequantised d = {{read_dequantised}, lines, length};
    tn_tensor *y = tn_tensor_header(arena, TN_FLOAT32, x->shape);
    y->deferred = &TN_DUP(arena, dequantised, &d, 1)->deferred;
    return y;
}

bool tn_defer_dequantise(tn_job *job)
{
    return defer(job, make_dequantised);
}
