/* Products with, and lookups in, weights of a few bits. They are unpacked a part at a time, and no
 * floats are kept between runs. */
#include "graph/params/quantised.h"
#include "kernels/cpu/elements.h"
#include "kernels/cpu/gemm_tiled.h"
#include "kernels/cpu/weights.h"

/* The first code of a byte has its low bits. */
static inline int code_at(const uint8_t *bytes, uint64_t index, uint64_t bits)
{
    return bytes[index * bits / 8] >> index * bits % 8 & ((1 << bits) - 1);
}

static float middle_code(tn_packing packing)
{
    return (float)(1 << (packing.bits - 1));
}

/* Some columns of a TN_PACKED_MATMUL's weights, on their way to floats. */
typedef struct unpacking {
    const tn_packed_matmul_params *params;
    int64_t blocks; /* Of a column. */
    const uint8_t *codes, *packed_zero_points;
    const float *scales, *zero_points;
    const int64_t *groups;
    int64_t first_column;
    float *weights; /* [columns, depth] */
} unpacking;

static float zero_point_of(const unpacking *u, int64_t column, int64_t block)
{
    tn_packing packing = u->params->packing;
    int64_t bytes = tn_ceil_div(u->blocks * packing.bits, 8);
    if (u->packed_zero_points)
        return (float)code_at(u->packed_zero_points + column * bytes, (uint64_t)block,
                              (uint64_t)packing.bits);
    return u->zero_points ? u->zero_points[column * u->blocks + block] : middle_code(packing);
}

/* Each width gets a loop of its own, which the compiler vectorises. */
static inline void unpack_bytes(float *restrict y, const uint8_t *restrict bytes, int64_t count,
                                int per_byte)
{
    for (int64_t i = 0; i < count / per_byte; i++)
        for (int j = 0; j < per_byte; j++)
            y[i * per_byte + j] = (float)code_at(bytes + i, (uint64_t)j, 8U / (unsigned)per_byte);
    for (int64_t k = count - count % per_byte; k < count; k++)
        y[k] = (float)code_at(bytes, (uint64_t)k, 8U / (unsigned)per_byte);
}

/* weight = (code - zero point) * scale */
static void unpack_column(const unpacking *u, int64_t column, float *y)
{
    tn_packing packing = u->params->packing;
    int64_t depth = u->params->depth, run = u->groups ? 1 : packing.block;
    const uint8_t *bytes = u->codes + column * u->blocks * (packing.block * packing.bits / 8);
    if (packing.bits == 2)
        unpack_bytes(y, bytes, depth, 4);
    else if (packing.bits == 4)
        unpack_bytes(y, bytes, depth, 2);
    else
        unpack_bytes(y, bytes, depth, 1);

    for (int64_t i = 0; i * run < depth; i++) {
        int64_t block = u->groups ? u->groups[i] : i;
        float scale = u->scales[column * u->blocks + block], zero = zero_point_of(u, column, block);
        for (int64_t k = i * run; k < tn_min((i + 1) * run, depth); k++)
            y[k] = (y[k] - zero) * scale;
    }
}

/* weight = levels[code] * scale */
static void look_up_column(const unpacking *u, int64_t column, float *y)
{
    const tn_packed_matmul_params *p = u->params;
    for (int64_t at = column * p->depth, end = at + p->depth; at < end;) {
        int64_t block = at / p->packing.block;
        for (; at < tn_min((block + 1) * p->packing.block, end); at++)
            *y++ = p->levels[code_at(u->codes, (uint64_t)at ^ 1, 4)] * u->scales[block];
    }
}

static void unpack_columns(const void *argument, int64_t begin, int64_t end, int thread)
{
    const unpacking *u = argument;
    for (int64_t i = begin; i < end; i++)
        (u->params->levels ? look_up_column : unpack_column)(u, u->first_column + i,
                                                             u->weights + i * u->params->depth);
}

/* With groups, ONNX Runtime departs from its specification: it takes two bits for four, and passes
 * over packed zero points. Where that shows, neither result is the right one. */
static tn_status read_groups(tn_job *job, unpacking *u)
{
    const tn_packed_matmul_params *p = u->params;
    bool is_disputed = p->packing.bits == 2;
    for (int64_t i = 0; u->packed_zero_points && i < p->columns * u->blocks; i++)
        is_disputed |= zero_point_of(u, i / u->blocks, i % u->blocks) != middle_code(p->packing);
    if (is_disputed)
        return tn_fail(TN_UNSUPPORTED,
                       "with g_idx, ONNX Runtime misreads two bits and packed zero points");
    return tn_read_indices(job, TN_PACKED_GROUPS, u->blocks, false, &u->groups);
}

static tn_status start_unpacking(tn_job *job, unpacking *u)
{
    const tn_packed_matmul_params *p = job->params;
    *u = (unpacking){p, tn_ceil_div(p->depth, p->packing.block),
                     tn_input_as(job, TN_PACKED_WEIGHTS, TN_UINT8),
                     .scales = tn_input_as(job, TN_PACKED_SCALES, TN_FLOAT32)};
    if (tn_operand_dtype(job->call, TN_PACKED_ZERO_POINTS) == TN_UINT8)
        u->packed_zero_points = tn_input_as(job, TN_PACKED_ZERO_POINTS, TN_UINT8);
    else
        u->zero_points = tn_input_as(job, TN_PACKED_ZERO_POINTS, TN_FLOAT32);
    return tn_job_input(job, TN_PACKED_GROUPS) ? read_groups(job, u) : TN_OK;
}

static tn_tiled_item only_item(const void *argument, int64_t index)
{
    return *(const tn_tiled_item *)argument;
}

/* For any blocks, groups and levels. */
static tn_status run_by_columns(tn_job *job)
{
    enum { FLOATS_AT_ONCE = 1 << 19 };
    const tn_packed_matmul_params *p = job->params;
    if (!tn_fits_float32(job->in[TN_PACKED_INPUT]->dtype))
        return tn_refuse_dtype(job->in[TN_PACKED_INPUT]->dtype);
    int64_t depth = job->in[TN_PACKED_WEIGHTS]->count > 0 ? p->depth : 0,
            width = tn_share(p->columns, tn_ceil_div(p->columns * depth, FLOATS_AT_ONCE),
                             (int64_t)tn_simd()->panel_width * tn_job_threads(job));
    unpacking u = {0};
    if (depth > 0)
        TN_TRY(start_unpacking(job, &u));
    u.weights = tn_temporary(job, TN_FLOAT32, tn_min(width, p->columns) * depth);

    const float *x = tn_input_as(job, TN_PACKED_INPUT, TN_FLOAT32),
                *bias = tn_input_as(job, TN_PACKED_BIAS, TN_FLOAT32);
    float *y = tn_result_as(job, 0, TN_FLOAT32);
    tn_runtime *runtime = job->kernel->runtime;
    int kept = runtime->temporaries.count;
    for (; u.first_column < p->columns; u.first_column += width) {
        int64_t first = u.first_column, columns = tn_min(width, p->columns - first);
        tn_parallel(job, depth > 0 ? columns : 0, depth, unpack_columns, &u);
        tn_tiled_item item = {x, u.weights, y + first, bias ? bias + first : NULL};
        tn_multiply_tiled(job, &(tn_tiled){.batch = 1,
                                           .rows = tn_result_count(job, 0) / p->columns,
                                           .a_stride = depth,
                                           .c_stride = p->columns,
                                           .b = {1, 1, depth, columns, 0, 1, depth},
                                           .item = only_item,
                                           .argument = &item});
        tn_release_temporaries(runtime, kept);
    }
    return TN_OK;
}

static const float *zero_points_in_floats(tn_job *job, const unpacking *u)
{
    int64_t bits = u->params->packing.bits, columns = u->params->columns;
    if (!u->packed_zero_points)
        return u->zero_points;
    float *y = tn_temporary(job, TN_FLOAT32, columns * u->blocks + TN_MOST_LANES), one = 1;
    tn_lines lines = {.elements = u->packed_zero_points,
                      .stride = tn_ceil_div(u->blocks * bits, 8),
                      .scales = &one,
                      .lines_per_scale = 1};
    tn_describe_codes(&lines, bits, u->blocks, u->blocks);
    tn_simd()->decode_lines(y, u->blocks, &lines, &(tn_region){0, columns, 0, u->blocks});
    return y;
}

static tn_status run_packed_matmul(tn_job *job)
{
    const tn_packed_matmul_params *p = job->params;
    tn_lines lines = {.middle = middle_code(p->packing), .lines_per_scale = 1};
    if (p->levels || tn_job_input(job, TN_PACKED_GROUPS) ||
        job->in[TN_PACKED_WEIGHTS]->count == 0 || p->depth < 2 ||
        !tn_fits_float32(job->in[TN_PACKED_INPUT]->dtype) ||
        !tn_describe_codes(&lines, p->packing.bits, p->packing.block, p->depth))
        return run_by_columns(job);
    unpacking u;
    TN_TRY(start_unpacking(job, &u));
    lines.elements = u.codes;
    lines.stride = u.blocks * (p->packing.block * p->packing.bits / 8);
    lines.scales = u.scales;
    lines.zero_points = zero_points_in_floats(job, &u);
    lines.scale_stride = u.blocks;
    return tn_multiply(job, &(tn_gemm){TN_FLOAT32, tn_result_count(job, 0) / p->columns, p->columns,
                                       p->depth, tn_gemm_input(job, TN_PACKED_INPUT, TN_FLOAT32),
                                       u.codes, .transpose_b = true,
                                       .c = tn_result_as(job, 0, TN_FLOAT32), .b_lines = &lines,
                                       .bias = tn_input_as(job, TN_PACKED_BIAS, TN_FLOAT32)});
}

/* The code at those coordinates of a tensor that may be packed along its last axis. */
static float element_at(const tn_tensor *tensor, const int64_t *place, int64_t bits)
{
    int last = tensor->shape.rank - 1;
    int64_t row = 0;
    for (int i = 0; i < last; i++)
        row = (row + place[i]) * tensor->shape.dims[i + 1];
    if (bits == 8)
        return (float)tn_tensor_real(tensor, row + place[last]);
    return (float)code_at((const uint8_t *)tn_tensor_data(tensor) + row, (uint64_t)place[last],
                          (uint64_t)bits);
}

static float weight_at(const tn_job *job, int64_t index)
{
    const tn_packed_gather_params *p = job->params;
    const tn_tensor *scales = job->in[TN_PACKED_SCALES],
                    *zero_points = tn_job_input(job, TN_PACKED_ZERO_POINTS);
    int64_t place[TN_MAX_RANK];
    tn_unravel(index, p->unpacked.dims, p->unpacked.rank, place, 1);
    float code = element_at(job->in[0], place, p->packing.bits);

    for (int i = 0; i < p->unpacked.rank; i++)
        place[i] = scales->shape.dims[i] == 1 ? 0
                   : i == p->block_axis       ? place[i] / p->packing.block
                                              : place[i];
    float zero = zero_points                     ? element_at(zero_points, place, p->packing.bits)
                 : job->in[0]->dtype == TN_UINT8 ? middle_code(p->packing)
                                                 : 0;
    return (code - zero) * element_at(scales, place, 8);
}

static tn_status run_packed_gather(tn_job *job)
{
    const tn_packed_gather_params *p = job->params;
    if (!tn_dtype_in(job->in[0]->dtype, TN_ONLY(TN_UINT8) | TN_NARROW))
        return tn_refuse_dtype(job->in[0]->dtype);
    tn_fibres f = tn_fibres_of(p->unpacked, p->axis, p->axis + 1);
    const int64_t *indices = tn_input_as(job, 1, TN_INT64), picks = job->in[1]->count;
    float *y = tn_zeroed_result(job, 0, TN_FLOAT32);
    for (int64_t slice = 0; slice < f.outer * picks; slice++, y += f.inner) {
        int64_t index = indices[slice % picks];
        index += index < 0 ? f.length : 0;
        for (int64_t i = 0; index >= 0 && index < f.length && i < f.inner; i++)
            y[i] = weight_at(job, (slice / picks * f.length + index) * f.inner + i);
    }
    return TN_OK;
}

const tn_kernel_spec tn_packed_weight_kernels[] = {
    {TN_PACKED_GATHER, run_packed_gather},
    {TN_PACKED_MATMUL, run_packed_matmul},
    {TN_PACKED_MATMUL, run_by_columns, TN_REFERENCE},
    {0},
};
