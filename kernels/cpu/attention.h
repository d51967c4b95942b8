/* What the kernels of attention share. Queries, keys and values are read where they lie, in float32
 * or float64. *By heads* is as a dense array of [batch, heads, length, size]. */
#ifndef TN_KERNELS_CPU_ATTENTION_H
#define TN_KERNELS_CPU_ATTENTION_H

#include "graph/params/attention.h"
#include "kernels/cpu/reals.h"

/* How far apart, in elements, the heads of an array lie. */
typedef struct tn_head_strides {
    int64_t batch, head, step;
} tn_head_strides;

/* For heads that lie side by side in rows of that width, with a row for each step. */
static inline tn_head_strides tn_side_by_side(tn_heads h, int64_t width)
{
    return (tn_head_strides){h.length * width, h.size, width};
}

/* For a tensor of rank 3 or 4. */
static inline tn_head_strides tn_strides_of(tn_heads h, int rank)
{
    return rank == 4 ? (tn_head_strides){h.heads * h.length * h.size, h.length * h.size, h.size}
                     : tn_side_by_side(h, h.heads * h.size);
}

static inline int64_t tn_heads_count(tn_heads h)
{
    return h.batch * h.heads * h.length * h.size;
}

typedef struct tn_head_array {
    void *elements;
    tn_head_strides strides;
} tn_head_array;

static inline void *tn_head_at(tn_dtype dtype, tn_head_array x, int64_t entry, int64_t head,
                               int64_t step)
{
    return tn_real_at(dtype, x.elements,
                      entry * x.strides.batch + head * x.strides.head + step * x.strides.step);
}

void tn_copy_heads(tn_job *job, tn_dtype dtype, tn_heads h, tn_head_array to, tn_head_array from);
/* A temporary copy, by heads. */
tn_head_array tn_by_heads(tn_job *job, tn_dtype dtype, tn_heads h, tn_head_array from);
/* An input of rank 3 or 4. */
tn_head_array tn_input_heads(tn_job *job, int index, tn_dtype dtype, tn_heads h);
/* Queries, keys and values that lie side by side in each row of `from`. */
void tn_unpack_heads(tn_job *job, tn_dtype dtype, const void *from, tn_head_array operands[3]);

/* Is added to the scores, to which it broadcasts. Keys past its last axis are hidden. */
typedef struct tn_score_addend {
    tn_shape shape;
    const void *elements; /* NULL for none. */
} tn_score_addend;

static inline tn_score_addend tn_addend_of(tn_job *job, int index, tn_dtype dtype)
{
    const tn_tensor *given = tn_job_input(job, index);
    return (tn_score_addend){given ? given->shape : tn_scalar_shape(),
                             tn_input_as(job, index, dtype)};
}

/* Where a batch entry stands among the keys. */
typedef struct tn_key_span {
    int64_t past;        /* How many precede its new ones. */
    int64_t first_query; /* The key that is level with its first query. */
    int64_t end;         /* From here on they are hidden. */
} tn_key_span;

typedef struct tn_attention {
    tn_dtype dtype;
    tn_head_array operands[3];
    tn_key_span *spans;
    tn_score_addend addends[2];
    const double *sinks;       /* By head, or NULL: a further score, whose value is zero. */
    tn_dtype sum_dtype;        /* Of scores and mask, if it has 16 bits; else none. */
    bool zeroes_blind_rows;    /* Where all scores are -inf the result is zeros, and not NaN. */
    bool shows_hidden_as_zero; /* In TN_SCORES, and not as -inf. */
} tn_attention;

/* Without operands. In each entry the new keys follow all the past ones, and none is hidden. The
 * job's parameters must begin with a tn_attention_params. */
tn_attention tn_start_attention(tn_job *job, tn_dtype dtype);
/* Fills `present` with the past keys or values and then the new ones, whose place it takes among
 * the operands. `past` has `past_length` steps, and may be NULL. What is left over is zeros. */
void tn_extend_cache(tn_job *job, tn_attention *a, int which, void *present, const void *past,
                     int64_t past_length);
/* The same for both, from the inputs `first_past` and the next to TN_PRESENT_KEYS and the next. */
void tn_extend_caches(tn_job *job, tn_attention *a, int first_past);
/* attention_tiles.c: makes TN_ATTENDED, and TN_SCORES if it is wanted. */
tn_status tn_attend(tn_job *job, const tn_attention *a);

/* fused_attention.c: the rest of a TN_SELF_ATTENTION, given input @ weights + bias. */
tn_status tn_attend_projected(tn_job *job, tn_dtype dtype, const void *projected);

/* rotary.c */
typedef struct tn_rotation {
    int cosines;   /* The input that has them. The sines follow. */
    int64_t pairs; /* In a head, and in a row of those tables. */
    bool interleaved;
    const int64_t *rows; /* Of those tables, by batch entry and step. */
} tn_rotation;

/* In place. */
tn_status tn_rotate(tn_job *job, const tn_rotation *r, tn_dtype dtype, tn_head_array x, tn_heads h);

#endif
