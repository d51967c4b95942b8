/* TensorFlow's stateless random ops, whose numbers follow from their seed: Philox-4x32-10, by
 * Salmon, Moraes, Dror and Shaw. */
#include <math.h>

#include "kernels/cpu/cpu.h"

enum { PHILOX = 1, AUTO_SELECT = 3, ROUNDS = 10, WORDS = 4 };

typedef struct stream {
    uint64_t key;
    unsigned __int128 counter;
    uint32_t block[WORDS];
    int left;
} stream;

static uint32_t next_word(stream *s)
{
    uint32_t *x = s->block, key[] = {(uint32_t)s->key, (uint32_t)(s->key >> 32)};
    if (s->left == 0) {
        memcpy(x, &s->counter, sizeof s->block);
        for (int round = 0; round < ROUNDS; round++, key[0] += 0x9e3779b9, key[1] += 0xbb67ae85) {
            uint64_t a = (uint64_t)0xd2511f53 * x[0], b = (uint64_t)0xcd9e8d57 * x[2];
            uint32_t mixed[] = {(uint32_t)(b >> 32) ^ x[1] ^ key[0], (uint32_t)b,
                                (uint32_t)(a >> 32) ^ x[3] ^ key[1], (uint32_t)a};
            memcpy(x, mixed, sizeof mixed);
        }
        s->counter++;
        s->left = WORDS;
    }
    return x[WORDS - s->left--];
}

static uint64_t next_pair(stream *s)
{
    uint64_t low = next_word(s);
    return low | (uint64_t)next_word(s) << 32;
}

/* A seed is scrambled by one block of a fixed key. */
static tn_status stream_of_seed(tn_job *job, int operand, stream *s)
{
    if (job->in[operand]->count != 2)
        return tn_fail(TN_INVALID, "the seed must be two numbers");
    stream scrambler = {0x02461e293ec8f720};
    memcpy(&scrambler.counter, tn_input_as(job, operand, TN_INT64), sizeof scrambler.counter);
    *s = (stream){next_pair(&scrambler)};
    s->counter = (unsigned __int128)next_pair(&scrambler) << 64;
    return TN_OK;
}

static tn_status stream_of_key(tn_job *job, stream *s)
{
    if (job->in[1]->count != 1 || job->in[2]->count < 2 || job->in[3]->count != 1)
        return tn_fail(TN_INVALID, "it needs a key, a counter of two numbers and an algorithm");
    int64_t algorithm = tn_tensor_integer(job->in[3], 0);
    if (algorithm != PHILOX && algorithm != AUTO_SELECT)
        return tn_fail(TN_UNSUPPORTED, "tenon has no other algorithm than Philox");
    *s = (stream){*(const uint64_t *)tn_input_as(job, 1, TN_UINT64)};
    memcpy(&s->counter, tn_input_as(job, 2, TN_UINT64), sizeof s->counter);
    return TN_OK;
}

static tn_status run_key(tn_job *job)
{
    stream s;
    TN_TRY(stream_of_seed(job, 0, &s));
    *(uint64_t *)tn_result_as(job, 0, TN_UINT64) = s.key;
    memcpy(tn_result_as(job, 1, TN_UINT64), &s.counter, sizeof s.counter);
    if (job->call->out_count > 2)
        *(int32_t *)tn_result_as(job, 2, TN_INT32) = PHILOX;
    return TN_OK;
}

/* In [0, 1): the low bits become the fraction. */
static double uniform(stream *s, tn_dtype dtype)
{
    int bits = dtype == TN_FLOAT64 ? 52 : dtype == TN_FLOAT32 ? 23 : dtype == TN_FLOAT16 ? 10 : 7;
    uint64_t word = next_word(s);
    if (dtype == TN_FLOAT64)
        word = word << 32 | next_word(s);
    return ldexp((double)(word & (((uint64_t)1 << bits) - 1)), -bits);
}

/* Box and Muller's transform. The narrow floats come from float32. */
static void normal_pair(stream *s, tn_dtype dtype, double pair[2])
{
    tn_dtype own = dtype == TN_FLOAT64 ? dtype : TN_FLOAT32;
    double radius = sqrt(-2 * log(fmax(uniform(s, own), 1e-7))), angle = 2 * M_PI * uniform(s, own);
    angle = own == TN_FLOAT32 ? (float)angle : angle;
    pair[0] = radius * sin(angle);
    pair[1] = radius * cos(angle);
}

/* A truncated normal draws each block's worth of results from a stream of its own. */
static void draw_normals(stream s, tn_dtype dtype, bool is_truncated, double *y, int64_t count)
{
    enum { WORDS_RESERVED = 256 };
    int64_t group = dtype == TN_FLOAT64 ? WORDS / 2 : WORDS;
    for (int64_t first = 0; first < count; first += group) {
        stream own = s;
        own.counter += (uint64_t)(is_truncated ? first * WORDS_RESERVED / WORDS : first / group);
        double pair[2];
        for (int64_t i = first, drawn = 0; i < tn_min(first + group, count); drawn++) {
            if (drawn % 2 == 0)
                normal_pair(&own, dtype, pair);
            y[i] = pair[drawn % 2];
            i += !is_truncated || fabs(y[i]) < 2;
        }
    }
}

static tn_status draw_integers(tn_job *job, stream s, int64_t count)
{
    const tn_tensor *low = job->in[job->in_count - 2], *high = job->in[job->in_count - 1];
    if (low->count != 1 || high->count != 1 ||
        tn_tensor_integer(low, 0) >= tn_tensor_integer(high, 0))
        return tn_fail(TN_INVALID, "the bounds must be scalars, and the lower below the upper");
    uint64_t least = (uint64_t)tn_tensor_integer(low, 0),
             range = (uint64_t)tn_tensor_integer(high, 0) - least,
             *y = tn_result_as(job, 0, TN_INT64);
    for (int64_t i = 0; i < count; i++)
        y[i] = least + (low->dtype == TN_INT64 ? next_pair(&s) : next_word(&s)) % range;
    return TN_OK;
}

static tn_status run_draw(tn_job *job)
{
    tn_distribution distribution = ((const tn_random_params *)job->params)->distribution;
    tn_dtype dtype = tn_result_dtype(job, 0);
    int64_t count = tn_result_count(job, 0);
    stream s;
    TN_TRY(job->in[1]->dtype == TN_UINT64 ? stream_of_key(job, &s) : stream_of_seed(job, 1, &s));
    if (distribution == TN_UNIFORM_INTEGERS)
        return dtype == TN_INT32 || dtype == TN_INT64 ? draw_integers(job, s, count)
                                                      : tn_refuse_dtype(dtype);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t i = 0; distribution == TN_UNIFORM && i < count; i++)
        y[i] = uniform(&s, dtype);
    if (distribution != TN_UNIFORM)
        draw_normals(s, dtype, distribution == TN_TRUNCATED_NORMAL, y, count);
    return TN_OK;
}

const tn_kernel_spec tn_philox_kernels[] = {
    {TN_RANDOM_KEY, run_key},
    {TN_STATELESS_RANDOM, run_draw},
    {0},
};
