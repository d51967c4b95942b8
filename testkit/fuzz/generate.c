/* Random graphs, built by kind and so in either dialect. Each step mostly continues from the last
 * value, since rules look at chains. */
#include "testkit/fuzz/fuzz.h"

enum { LARGEST_RANK = 5, LARGEST_SIZE = 4096 };

void tn_shuffle(tn_dice *dice, int64_t *items, int count)
{
    for (int i = count - 1; i > 0; i--) {
        int other = tn_throw(dice, i + 1);
        int64_t item = items[i];
        items[i] = items[other];
        items[other] = item;
    }
}

const tn_tensor *tn_random_tensor(tn_dice *dice, tn_arena *arena, tn_dtype dtype, tn_shape shape)
{
    static const double notable[] = {0, 0, 0, 1, 1, 1, -1, 2, 0.5, 3, 6, -3, 100};
    static const double lows[] = {-2, -2, 0.25, 1e-5}, highs[] = {2, 2, 4, 1e-3};
    int style = tn_throw(dice, TN_COUNT(lows) + 2);
    double same = TN_PICK(dice, notable),
           *elements = TN_ARRAY(arena, double, tn_shape_span(shape, 0, shape.rank));
    for (int64_t i = 0; i < tn_shape_span(shape, 0, shape.rank); i++)
        elements[i] = style < TN_COUNT(lows)
                          ? lows[style] + tn_throw_real(dice) * (highs[style] - lows[style])
                          : same;
    return tn_tensor_from(arena, dtype, shape, TN_FLOAT64, elements);
}

static tn_status infer_appended(void *inference, tn_node *node)
{
    return tn_infer_node(inference, node, &(bool){false});
}

tn_builder tn_appender(tn_inference *inference)
{
    tn_graph *graph = inference->model->graph;
    return (tn_builder){graph, graph->result, .scratch = inference->arena, .finish = infer_appended,
                        .context = inference};
}

typedef struct generator {
    tn_dice *dice;
    tn_builder builder;
    tn_values values;
    bool channels_last; /* Wherever the format allows it, since its models mostly have that. */
} generator;

static tn_value *constant(generator *g, const tn_value *like, tn_shape shape)
{
    if (!tn_shape_is_concrete(shape))
        return NULL;
    return tn_build_const(&g->builder, tn_random_tensor(g->dice, g->builder.graph->model->arena,
                                                        like->desc.dtype, shape));
}

static tn_value *any_value(generator *g)
{
    return g->values.at[tn_throw(g->dice, g->values.count)];
}

static tn_value *add_unary(generator *g, tn_value *x)
{
    static const tn_kind kinds[] = {TN_RELU,       TN_RELU,    TN_NEG,     TN_ABS,
                                    TN_TANH,       TN_SIGMOID, TN_EXP,     TN_SQRT,
                                    TN_RECIPROCAL, TN_FLOOR,   TN_IDENTITY};
    return tn_build(&g->builder, TN_PICK(g->dice, kinds), NULL, &x, 1);
}

static tn_value *add_binary(generator *g, tn_value *x)
{
    static const tn_kind kinds[] = {TN_ADD, TN_ADD,     TN_MUL,     TN_MUL, TN_SUB,
                                    TN_DIV, TN_MAXIMUM, TN_MINIMUM, TN_POW};
    tn_shape shape = x->desc.shape;
    tn_dim dims[LARGEST_RANK];
    int rank = tn_throw(g->dice, shape.rank + 1), kept = tn_throw(g->dice, rank + 1),
        first = tn_throw(g->dice, 4) == 0;
    for (int i = 0; i < rank; i++) {
        tn_dim size = shape.dims[shape.rank - rank + i];
        dims[i] = i != kept ? 1 : tn_dim_is_number(size) ? size : 1;
    }
    tn_value *operands[2];
    operands[first] = x;
    operands[!first] = tn_throw(g->dice, 3) ? constant(g, x, (tn_shape){rank, dims}) : any_value(g);
    return operands[!first] ? tn_build(&g->builder, TN_PICK(g->dice, kinds), NULL, operands, 2)
                            : NULL;
}

static tn_value *add_transpose(generator *g, tn_value *x)
{
    int64_t order[LARGEST_RANK] = {0, 1, 2, 3, 4};
    tn_shuffle(g->dice, order, x->desc.shape.rank);
    return tn_build(&g->builder, TN_TRANSPOSE, &(tn_axes_params){{x->desc.shape.rank, order}}, &x,
                    1);
}

static tn_value *add_view(generator *g, tn_value *x)
{
    tn_dim axis = tn_throw(g->dice, x->desc.shape.rank + 1),
           sizes[] = {1 + tn_throw(g->dice, 4), 1 + tn_throw(g->dice, 3), -1};
    int count = 1 + tn_throw(g->dice, 3);
    if (tn_throw(g->dice, 2))
        return tn_build(&g->builder, tn_throw(g->dice, 2) ? TN_SQUEEZE : TN_UNSQUEEZE,
                        &(tn_axes_params){{1, &axis}}, &x, 1);
    tn_shuffle(g->dice, sizes + 3 - count, count);
    return tn_build(&g->builder, TN_RESHAPE, &(tn_sizes_params){{count, sizes + 3 - count}}, &x, 1);
}

static tn_value *add_concat(generator *g, tn_value *x)
{
    tn_concat_params params = {tn_throw(g->dice, x->desc.shape.rank), 0, 2};
    return tn_build(&g->builder, TN_CONCAT, &params, TN_INPUTS(x, any_value(g)));
}

static tn_value *add_reduction(generator *g, tn_value *x)
{
    static const tn_kind kinds[] = {TN_REDUCE_MAX, TN_REDUCE_MEAN, TN_REDUCE_SUM};
    tn_dim axis = tn_throw(g->dice, x->desc.shape.rank);
    tn_reduce_params params = {{1, &axis}, .keep_dims = tn_throw(g->dice, 2)};
    return tn_build(&g->builder, TN_PICK(g->dice, kinds), &params, &x, 1);
}

static tn_value *add_casts(generator *g, tn_value *x)
{
    static const tn_dtype dtypes[] = {TN_FLOAT64, TN_FLOAT32, TN_INT32};
    tn_value *other =
        tn_build(&g->builder, TN_CAST, &(tn_cast_params){TN_PICK(g->dice, dtypes)}, &x, 1);
    return tn_build(&g->builder, TN_CAST, &(tn_cast_params){x->desc.dtype}, &other, 1);
}

static tn_value *add_matmul(generator *g, tn_value *x)
{
    tn_shape shape = x->desc.shape;
    tn_matmul_params params = {.transpose_b = tn_throw(g->dice, 2),
                               .matrices_only = shape.rank == 2,
                               .alpha = 1,
                               .beta = 1};
    tn_dim columns = 1 + tn_throw(g->dice, 4),
           depth = shape.rank >= 2 ? shape.dims[shape.rank - 1] : TN_UNKNOWN;
    tn_value *weights = constant(
        g, x, params.transpose_b ? TN_SHAPE_OF(columns, depth) : TN_SHAPE_OF(depth, columns));
    tn_value *bias = tn_throw(g->dice, 2) ? constant(g, x, TN_SHAPE_OF(columns)) : NULL;
    return weights ? tn_build(&g->builder, TN_MATMUL, &params, TN_INPUTS(x, weights, bias)) : NULL;
}

static tn_value *add_conv(generator *g, tn_value *x)
{
    tn_conv_params params = {.filter = g->channels_last ? TN_FILTER_HWIO : TN_FILTER_OIHW,
                             .groups = 1};
    if (x->desc.shape.rank != 4 || tn_window_init(&params.window, 2, g->channels_last) != TN_OK)
        return NULL;
    tn_dim size = 1 + tn_throw(g->dice, 3),
           inputs = x->desc.shape.dims[tn_channel_axis(&params.window)],
           outputs = 1 + tn_throw(g->dice, 4);
    params.window.padding = tn_throw(g->dice, 2) ? TN_PADDING_SAME_UPPER : TN_PADDING_EXPLICIT;
    for (int i = 0; i < 2; i++)
        params.window.axes[i] = (tn_window_axis){size, 1 + tn_throw(g->dice, 2), 1};
    tn_value *filter = constant(g, x,
                                g->channels_last ? TN_SHAPE_OF(size, size, inputs, outputs)
                                                 : TN_SHAPE_OF(outputs, inputs, size, size));
    tn_value *bias = tn_throw(g->dice, 2) ? constant(g, x, TN_SHAPE_OF(outputs)) : NULL;
    return filter ? tn_build(&g->builder, TN_CONV, &params, TN_INPUTS(x, filter, bias)) : NULL;
}

static tn_value *add_batch_norm(generator *g, tn_value *x)
{
    tn_batch_norm_params params = {g->channels_last ? 3 : 1, 1e-3F};
    tn_value *operands[5] = {x};
    for (int i = 1; i < 5; i++)
        if (x->desc.shape.rank != 4 ||
            !(operands[i] = constant(g, x, TN_SHAPE_OF(x->desc.shape.dims[params.axis]))))
            return NULL;
    return tn_build(&g->builder, TN_BATCH_NORM, &params, operands, 5);
}

static bool is_usable(const tn_value *value)
{
    tn_shape shape = value ? value->desc.shape : tn_unknown_shape();
    return shape.rank >= 0 && shape.rank <= LARGEST_RANK &&
           !tn_dim_below(LARGEST_SIZE, tn_shape_span(shape, 0, shape.rank));
}

static void add_step(generator *g)
{
    static tn_value *(*const steps[])(generator *, tn_value *) = {
        add_unary,     add_unary,     add_binary, add_binary,     add_binary, add_binary,
        add_transpose, add_transpose, add_view,   add_view,       add_concat, add_reduction,
        add_casts,     add_matmul,    add_conv,   add_batch_norm,
    };
    tn_value *x = tn_throw(g->dice, 5) ? TN_LAST(g->values) : any_value(g);
    g->builder.made.count = 0;
    g->builder.status = TN_OK;
    tn_value *result = TN_PICK(g->dice, steps)(g, x);
    if (is_usable(result))
        TN_PUSH(g->builder.scratch, g->values, result);
    while (!is_usable(result) && g->builder.made.count > 0)
        tn_node_remove(TN_POP(g->builder.made));
}

void tn_generate_graph(tn_dice *dice, tn_inference *inference)
{
    static const int ranks[] = {1, 2, 2, 3, 4, 4};
    tn_model *model = inference->model;
    generator g = {dice, tn_appender(inference), .channels_last = model->dialect->has_both_layouts};
    int rank = TN_PICK(dice, ranks);
    tn_dim *dims = TN_ARRAY(model->arena, tn_dim, rank);
    for (int i = 0; i < rank; i++)
        dims[i] =
            i == 0 && tn_throw(dice, 2) ? tn_dim_named(model->dims, "N") : 1 + tn_throw(dice, 4);
    int count = 1 + tn_throw(dice, 2);
    do {
        tn_value *input;
        if (tn_add_input(model->graph, g.values.count ? "z" : "x", TN_FLOAT32,
                         (tn_shape){rank, dims}, &input) != TN_OK)
            return;
        TN_PUSH(inference->arena, g.values, input);
    } while (g.values.count < count);

    for (int steps = 3 + tn_throw(dice, 10); steps > 0; steps--)
        add_step(&g);
    for (int i = 0; i < g.values.count; i++)
        if (g.values.at[i]->node->kind != TN_INPUT &&
            (g.values.at[i]->use_count == 0 || tn_throw(dice, 12) == 0))
            tn_graph_push_output(model->graph, g.values.at[i],
                                 (tn_outlet){tn_value_stem(g.values.at[i])});
}
