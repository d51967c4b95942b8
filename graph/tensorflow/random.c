/* Ops that draw random numbers. The stateless ones promise particular numbers, and have no rows. */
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
    return decode_draw(call, call->in_count > 1 ? TN_UNIFORM_INTEGERS : TN_UNIFORM, 0);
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

const tn_op_spec tn_tf_random_ops[] = {
    {"Multinomial", TN_MULTINOMIAL, "logits: T; num_samples: int32", "output: output_dtype",
     "output_dtype: type = DT_INT64; " SEEDS, decode_multinomial, .flags = TN_STATEFUL},
    {"RandomStandardNormal", TN_RANDOM, SHAPED, decode_normal, .flags = TN_STATEFUL},
    {"RandomUniform", TN_RANDOM, SHAPED, decode_uniform, .flags = TN_STATEFUL},
    {"RandomUniformInt", TN_RANDOM, "shape: T; minval: Tout; maxval: Tout", "output: Tout", SEEDS,
     decode_uniform, .flags = TN_STATEFUL},
    {"TruncatedNormal", TN_RANDOM, SHAPED, decode_truncated_normal, .flags = TN_STATEFUL},
    {0},
};
