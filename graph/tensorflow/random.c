/* Ops that draw random numbers. Only the stateless ones promise particular numbers. */
#include "graph/tensorflow/ops.h"

static tn_status decode_draw(tn_call *call, tn_distribution distribution, int sizes)
{
    uint64_t seed = (uint64_t)tn_int(call->node, "seed"),
             seed2 = (uint64_t)tn_int(call->node, "seed2");
    *TN_PARAMS(call, tn_random_params) =
        (tn_random_params){distribution, .scale = 1, .sizes = tn_operand_list(call, sizes),
                           .seed = seed || seed2 ? tn_mix(tn_mix(seed) + seed2) : 0};
    return TN_OK;
}

static tn_status decode_uniform(tn_call *call)
{
    return decode_draw(call, strstr(call->node->op_name, "Int") ? TN_UNIFORM_INTEGERS : TN_UNIFORM,
                       0);
}

static tn_status decode_normal(tn_call *call)
{
    return decode_draw(call, TN_NORMAL, 0);
}

static tn_status decode_truncated_normal(tn_call *call)
{
    return decode_draw(call, TN_TRUNCATED_NORMAL, 0);
}

static tn_status decode_multinomial(tn_call *call)
{
    return decode_draw(call, TN_UNIFORM, 1);
}

#define SEEDS "seed: int = 0; seed2: int = 0"
#define SHAPED "shape: T", "output: dtype", "dtype: type; " SEEDS
/* Folding would cost room, and tie the model to the CPU's streams. */
#define STATELESS(op, bounds, attrs, decode)                                                   \
    {op,                                                                                       \
     TN_STATELESS_RANDOM,                                                                      \
     "shape: T; seed: Tseed" bounds,                                                           \
     "output: dtype",                                                                          \
     "T: {int32, int64} = DT_INT32; Tseed: {int32, int64} = DT_INT64; " attrs,                 \
     decode,                                                                                   \
     .flags = TN_NEVER_FOLD},                                                                  \
    {                                                                                          \
        op "V2", TN_STATELESS_RANDOM,                                                          \
            "shape: Tshape; key: uint64; counter: uint64; alg: int32" bounds, "output: dtype", \
            "Tshape: {int32, int64} = DT_INT32; " attrs, decode, .flags = TN_NEVER_FOLD        \
    }
#define FLOATS "dtype: {half, bfloat16, float, double} = DT_FLOAT"
#define KEY(op, more)                                                          \
    {                                                                          \
        op, TN_RANDOM_KEY, "seed: Tseed", "key: uint64; counter: uint64" more, \
            "Tseed: {int32, int64} = DT_INT64", .flags = TN_NEVER_FOLD         \
    }

const tn_op_spec tn_tf_random_ops[] = {
    {"Multinomial", TN_MULTINOMIAL, "logits: T; num_samples: int32", "output: output_dtype",
     "output_dtype: type = DT_INT64; " SEEDS, decode_multinomial, .flags = TN_STATEFUL},
    {"RandomStandardNormal", TN_RANDOM, SHAPED, decode_normal, .flags = TN_STATEFUL},
    {"RandomUniform", TN_RANDOM, SHAPED, decode_uniform, .flags = TN_STATEFUL},
    {"RandomUniformInt", TN_RANDOM, "shape: T; minval: Tout; maxval: Tout", "output: Tout", SEEDS,
     decode_uniform, .flags = TN_STATEFUL},
    KEY("StatelessRandomGetKeyCounter", ""),
    KEY("StatelessRandomGetKeyCounterAlg", "; alg: int32"),
    STATELESS("StatelessRandomNormal", "", FLOATS, decode_normal),
    STATELESS("StatelessRandomUniform", "", FLOATS, decode_uniform),
    STATELESS("StatelessRandomUniformInt", "; minval: dtype; maxval: dtype", "dtype: type",
              decode_uniform),
    STATELESS("StatelessTruncatedNormal", "", FLOATS, decode_truncated_normal),
    {"TruncatedNormal", TN_RANDOM, SHAPED, decode_truncated_normal, .flags = TN_STATEFUL},
    {0},
};
