/* Ops that draw random numbers. */
#include "graph/onnx/ops.h"

static tn_status decode_draw(tn_call *call, tn_random_params draw)
{
    const tn_node *node = call->node;
    float seed = tn_float(node, "seed") + (float)tn_int(node, "seed");
    draw.seed = tn_has_attr(node, "seed") ? tn_hash(0, &seed, sizeof seed) : 0;
    draw.like_operand = call->in_count > 0;
    draw.sizes = tn_ints(node, "shape");
    tn_random_params *p = TN_PARAMS(call, tn_random_params);
    *p = draw;
    return tn_onnx_dtype_attr(node, "dtype", &p->dtype);
}

static tn_status decode_uniform(tn_call *call)
{
    double low = tn_float(call->node, "low"), high = tn_float(call->node, "high");
    return decode_draw(call, (tn_random_params){TN_UNIFORM, low, high - low});
}

static tn_status decode_normal(tn_call *call)
{
    return decode_draw(call, (tn_random_params){TN_NORMAL, tn_float(call->node, "mean"),
                                                tn_float(call->node, "scale")});
}

static tn_status decode_bernoulli(tn_call *call)
{
    return decode_draw(call, (tn_random_params){TN_BERNOULLI});
}

static tn_status decode_multinomial(tn_call *call)
{
    TN_TRY(decode_bernoulli(call));
    tn_dim samples = tn_int(call->node, "sample_size");
    ((tn_random_params *)call->params)->sizes =
        (tn_list){1, TN_DUP(call->arena, tn_dim, &samples, 1)};
    return TN_OK;
}

#define SHAPED "shape: list(int); dtype: int >= 1 = 1; seed?: float; "
#define LIKE "input: T", "output: T", "dtype?: int; seed?: float; "
#define UNIFORM "low: float = 0; high: float = 1", decode_uniform
#define NORMAL "mean: float = 0; scale: float = 1", decode_normal

const tn_op_spec tn_onnx_random_ops[] = {
    {"Bernoulli", TN_RANDOM, LIKE, decode_bernoulli, 15, TN_STATEFUL},
    {"RandomNormal", TN_RANDOM, "", "output: any", SHAPED NORMAL, 1, TN_STATEFUL},
    {"RandomNormalLike", TN_RANDOM, LIKE NORMAL, 1, TN_STATEFUL},
    {"RandomUniform", TN_RANDOM, "", "output: any", SHAPED UNIFORM, 1, TN_STATEFUL},
    {"RandomUniformLike", TN_RANDOM, LIKE UNIFORM, 1, TN_STATEFUL},
    {"Multinomial", TN_MULTINOMIAL, "input: T", "output: any",
     "dtype: int >= 1 = 6; sample_size: int = 1; seed?: float", decode_multinomial, 7, TN_STATEFUL},

    {"Dropout", TN_DROPOUT, "data: T", "output: T; mask?: T", "ratio: float = 0.5", .since = 7},
    {"Dropout", TN_DROPOUT, "data: T", "output: T; mask?: bool", "ratio: float = 0.5", .since = 10},
    {"Dropout", TN_DROPOUT, "data: T; ratio?: T1; training_mode?: bool", "output: T; mask?: bool",
     "seed?: int", decode_bernoulli, 12, TN_STATEFUL},
    {0},
};
