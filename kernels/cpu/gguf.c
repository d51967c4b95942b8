/* GGUF's blocks of quantised weights. A function for each format gives element `i` of block `b`. */
#include <math.h>

#include "graph/params/packing.h"
#include "kernels/cpu/cpu.h"

static float scale_at(const uint8_t *bytes, tn_dtype dtype)
{
    uint32_t stored = 0;
    float scale;
    tn_convert(TN_FLOAT32, &scale, dtype, memcpy(&stored, bytes, tn_dtype_size(dtype)), 1);
    return scale;
}

static float half(const uint8_t *bytes)
{
    return scale_at(bytes, TN_FLOAT16);
}

/* Fields come a run of bytes at a time: the lowest field of each byte in the run, then the next. */
static int field(const uint8_t *bytes, int bits, int run, int i)
{
    int per_byte = 8 / bits;
    return bytes[i / run / per_byte * run + i % run] >> (i / run % per_byte * bits) &
           ((1 << bits) - 1);
}

/* The first four of eight numbers of 6 bits lie in one byte each, and lend their spare bits to the
 * others. `which` is 0 for the scales, and 1 for the minima. */
static int six_bits(const uint8_t *bytes, int which, int i)
{
    int own = bytes[4 * which + i % 4];
    return i < 4 ? own & 63 : field(bytes + 8, 4, 4, 4 * which + i % 4) | own >> 6 << 4;
}

static float with_minimum(const uint8_t *b, int i, int code)
{
    return half(b) * (float)six_bits(b + 4, 0, i / 32) * (float)code -
           half(b + 2) * (float)six_bits(b + 4, 1, i / 32);
}

/* A byte holds base-3 digits as a fraction of 256, with the first one highest. */
static int trit(const uint8_t *bytes, int run, int i)
{
    static const int powers[] = {1, 3, 9, 27, 81};
    return (bytes[i % run] * powers[i / run] & 255) * 3 / 256;
}

static const float nonlinear[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                  1,    13,   25,  38,  53,  69,  89,  113};
static const float e2m1[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6, 0, -0.5F, -1, -1.5F, -2, -3, -4, -6};

/* Without a sign, and with 0 for NaN. */
static float e4m3(int byte)
{
    int exponent = byte >> 3 & 15, mantissa = byte & 7;
    return byte == 127 ? 0 : ldexpf((float)(exponent ? 8 + mantissa : 2 * mantissa), exponent - 10);
}

/* clang-format off */
#define FORMAT(name, value) static float name(const uint8_t *b, int i) { return value; }
#define SCALED(name, scale, code) FORMAT(name, (scale) * (float)(code))

SCALED(q1_0, half(b), 2 * field(b + 2, 1, 1, i) - 1)
SCALED(q2_0, half(b), field(b + 2, 2, 1, i) - 1)
SCALED(q4_0, half(b), field(b + 2, 4, 16, i) - 8)
FORMAT(q4_1, half(b) * (float)field(b + 4, 4, 16, i) + half(b + 2))
SCALED(q5_0, half(b), field(b + 6, 4, 16, i) + 16 * field(b + 2, 1, 1, i) - 16)
FORMAT(q5_1, half(b) * (float)(field(b + 8, 4, 16, i) + 16 * field(b + 4, 1, 1, i)) + half(b + 2))
SCALED(q8_0, half(b), (int8_t)b[2 + i])
SCALED(q8_1, half(b), (int8_t)b[4 + i])
FORMAT(q2_k, half(b + 80) * (float)(b[i / 16] & 15) * (float)field(b + 16, 2, 32, i) -
             half(b + 82) * (float)(b[i / 16] >> 4))
SCALED(q3_k, half(b + 108) * (float)(field(b + 96, 4, 8, i / 16) + 16 * field(b + 104, 2, 4, i / 16) - 32),
       field(b + 32, 2, 32, i) + 4 * field(b, 1, 32, i) - 4)
FORMAT(q4_k, with_minimum(b, i, field(b + 16, 4, 32, i)))
FORMAT(q5_k, with_minimum(b, i, field(b + 48, 4, 32, i) + 16 * field(b + 16, 1, 32, i)))
SCALED(q6_k, half(b + 208) * (float)(int8_t)b[192 + i / 16],
       field(b, 4, 64, i) + 16 * field(b + 128, 2, 32, i) - 32)
SCALED(q8_k, scale_at(b, TN_FLOAT32), (int8_t)b[4 + i])
FORMAT(iq4_nl, half(b) * nonlinear[field(b + 2, 4, 16, i)])
FORMAT(iq4_xs, half(b) * (float)(field(b + 4, 4, 1, i / 32) + 16 * field(b + 2, 2, 1, i / 32) - 32) *
               nonlinear[field(b + 8, 4, 16, i)])
SCALED(tq1_0, half(b + 52),
       (i < 160 ? trit(b, 32, i) : i < 240 ? trit(b + 32, 16, i - 160) : trit(b + 48, 4, i - 240)) - 1)
SCALED(tq2_0, half(b + 64), field(b, 2, 32, i) - 1)
FORMAT(mxfp4, ldexpf(e2m1[field(b + 1, 4, 16, i)], b[0] - 127))
FORMAT(nvfp4, e4m3(b[i / 16]) * e2m1[field(b + 4, 4, 8, i)])
/* clang-format on */

typedef struct decoding {
    const tn_block_format_params *params;
    const uint8_t *blocks;
    float *y;
} decoding;

static void decode_blocks(const void *argument, int64_t begin, int64_t end, int thread)
{
#define FUNCTION(name, elements, bytes) name,
    static float (*const formats[])(const uint8_t *b, int i) = {TN_BLOCK_FORMATS(FUNCTION)};
    const decoding *d = argument;
    const tn_block_format_params *p = d->params;
    for (int64_t block = begin; block < end; block++)
        for (int i = 0; i < p->elements; i++)
            d->y[block * p->elements + i] = formats[p->format](d->blocks + block * p->bytes, i);
}

static tn_status run_dequantise_blocks(tn_job *job)
{
    const tn_block_format_params *p = job->params;
    tn_parallel(job, tn_result_count(job, 0) / p->elements, 30 * p->elements, decode_blocks,
                &(decoding){p, tn_input_as(job, 0, TN_UINT8), tn_result_as(job, 0, TN_FLOAT32)});
    return TN_OK;
}

const tn_kernel_spec tn_gguf_kernels[] = {
    {TN_DEQUANTISE_BLOCKS, run_dequantise_blocks},
    {0},
};
