/* Matrix products, convolutions and Einstein sums. */
#include "kernels/cpu/images.h"
#include "verify/proof/prover.h"

/* Fewer weights are always multiplied out, once there are sizes. */
enum { FEWEST_HIDDEN = 64 };

/* Each result is a row of the second operand, that of its channel, times a patch of the first. */
typedef struct product {
    tn_prover *prover;
    tn_symbolic *x, *w, *y;
    int channel_axis;   /* Of the result. */
    tn_weights weights; /* Without a tensor unless its rows are to be atoms. */
    const tn_ball *factors;
    tn_key key;

    /* With sizes. */
    int64_t depth;
    const tn_formula **from, **patch, **all_weights, **row;
    int64_t *offsets; /* Of a row's weights, from its first. */
} product;

static product start_product(const tn_step *step, int operand, int channel_axis, tn_weights weights)
{
    tn_prover *p = step->prover;
    tn_symbolic *y = tn_symbolic_new(p, step->out[0]->dtype, step->out[0]->shape);
    product c = {p, step->in[operand], step->in[1],
                 y, channel_axis,      .key = tn_key_of(p, TN_MATMUL)};
    if (!weights.tensor || weights.tensor->count == 0 || !tn_dtype_in(y->dtype, TN_FLOATS) ||
        p->grain == TN_BY_ELEMENT ||
        (p->grain == TN_BY_PATCH && weights.tensor->count < FEWEST_HIDDEN))
        return c;
    p->hides_constants = true;
    if (p->grain == TN_BY_TENSOR || !tn_spend(&p->algebra, weights.channels))
        return c;
    int number;
    c.weights = weights;
    c.factors = tn_match_weights(p, weights, &number);
    TN_PUSH(p->algebra.arena, c.key, -1 - number);
    return c;
}

/* One formula for all of x, but for a scale, by which `scale` is multiplied. */
static const tn_formula *unscaled(tn_prover *p, tn_symbolic *x, const tn_formula **scale)
{
    tn_symbolic copy = *x;
    if (!x->constant && tn_count_of(x->stored) == 1) {
        copy.formulas = TN_DUP(p->algebra.arena, const tn_formula *, x->formulas, 1);
        *scale = tn_times(&p->algebra, *scale, tn_take_out_scale(&p->algebra, copy.formulas, 1));
    }
    return tn_whole_formula(p, &copy);
}

/* For all sizes, the product is an atom. */
static void multiply_tensors(product *c)
{
    tn_prover *p = c->prover;
    const tn_formula *scale = &tn_one, *operands[2] = {unscaled(p, c->x, &scale)};
    if (!c->factors)
        operands[1] = unscaled(p, c->w, &scale);
    const tn_formula *y =
        tn_times(&p->algebra, scale,
                 tn_tensor_atom(p, c->key, c->y->shape, operands, 2 - !!c->factors, true));
    tn_dim dims[TN_MAX_RANK] = {c->weights.channels};
    tn_shape stored = {c->factors ? c->y->shape.rank - c->channel_axis : 0, dims};
    for (int i = 1; i < stored.rank; i++)
        dims[i] = 1;
    const tn_formula **formulas = tn_store(p, c->y, stored);
    for (int64_t i = 0; formulas && i < tn_count_of(stored); i++)
        formulas[i] =
            c->factors ? tn_times(&p->algebra, y, tn_ball_formula(&p->algebra, c->factors[i])) : y;
}

/* False if there is nothing to compute, or too much. */
static bool make_room(product *c, int64_t depth)
{
    tn_prover *p = c->prover;
    int64_t count = tn_count_of(c->y->shape);
    if (!tn_store(p, c->y, c->y->shape) || count == 0 || depth == 0 ||
        !tn_spend(&p->algebra, c->factors ? depth : tn_min(depth, INT32_MAX) * count))
        return false;
    c->depth = depth;
    c->from = tn_broadcast_formulas(p, c->x, c->x->shape);
    c->all_weights = c->factors ? NULL : tn_broadcast_formulas(p, c->w, c->w->shape);
    c->patch = TN_ARRAY(p->algebra.arena, const tn_formula *, depth);
    c->row = TN_ARRAY(p->algebra.arena, const tn_formula *, depth);
    c->offsets = TN_ARRAY(p->algebra.arena, int64_t, depth);
    return p->algebra.steps_left >= 0;
}

/* Some channels in a row, and where their weights and their results lie. */
typedef struct channels {
    int64_t first, count;
    int64_t weight, weight_stride, result, result_stride;
} channels;

static void multiply_patch(product *c, channels run)
{
    tn_prover *p = c->prover;
    tn_algebra *a = &p->algebra;
    const tn_formula **y = c->y->formulas + run.result;
    for (int64_t i = 0; !c->factors && i < run.count && a->steps_left >= 0; i++) {
        for (int64_t k = 0; k < c->depth; k++)
            c->row[k] = c->all_weights[run.weight + i * run.weight_stride + c->offsets[k]];
        y[i * run.result_stride] = tn_dot_product(a, c->patch, c->row, c->depth);
    }
    if (!c->factors)
        return;
    tn_key key = c->key;
    TN_PUSH(a->arena, key, run.first);
    const tn_formula *scale = tn_take_out_scale(a, c->patch, c->depth),
                     *atom = tn_tensor_atom(p, key, TN_SHAPE_OF(run.count), c->patch, (int)c->depth,
                                            true),
                     **sums = tn_elements_of_atom(p, atom, c->y->dtype, run.count);
    for (int64_t i = 0; sums && i < run.count; i++)
        y[i * run.result_stride] =
            tn_times(a, sums[i], tn_times(a, scale, tn_ball_formula(a, c->factors[run.first + i])));
}

static bool finish(const tn_step *step, const product *c, tn_symbolic *y,
                   const tn_epilogue *epilogue)
{
    if (epilogue->normalises)
        y = tn_symbolic_batch_norm(c->prover, y, step->in + 2, c->channel_axis, epilogue->epsilon);
    return tn_assign(c->prover, step->out[0],
                     tn_symbolic_unary(c->prover, &epilogue->activation, y));
}

/* Quantised and mixed operands are not spelled out. */
static bool is_plain(const tn_step *step, int operand)
{
    tn_dtype dtype = step->out[0]->dtype;
    return step->in[operand]->dtype == dtype && step->in[1]->dtype == dtype &&
           tn_dtype_in(dtype, TN_FLOATS | TN_INTEGERS);
}

/* Which matrix of an operand goes into that one of the result. */
static int64_t matrix_of(tn_shape operand, tn_shape batch, int64_t matrix)
{
    int64_t index = 0, stride = 1;
    for (int i = operand.rank - 3, axis = batch.rank - 1; i >= 0; i--, axis--) {
        index += matrix % batch.dims[axis] % operand.dims[i] * stride;
        stride *= operand.dims[i];
        matrix /= batch.dims[axis];
    }
    return index;
}

static void multiply_matrices(product *c, bool transpose_a, bool transpose_b)
{
    tn_shape a = c->x->shape, b = c->w->shape, y = c->y->shape,
             batch = {(int)tn_max(tn_max(a.rank, b.rank) - 2, 0), y.dims};
    int64_t rows = a.rank > 1 ? y.dims[batch.rank] : 1,
            columns = b.rank > 1 ? y.dims[y.rank - 1] : 1, depth = a.dims[a.rank - 1 - transpose_a];
    if (!make_room(c, depth))
        return;
    for (int64_t k = 0; k < depth; k++)
        c->offsets[k] = transpose_b ? k : k * columns;
    for (int64_t i = 0; i < tn_count_of(batch) * rows && c->prover->algebra.steps_left >= 0; i++) {
        const tn_formula **matrix = c->from + matrix_of(a, batch, i / rows) * rows * depth;
        for (int64_t k = 0; k < depth; k++)
            c->patch[k] = matrix[transpose_a ? k * rows + i % rows : i % rows * depth + k];
        multiply_patch(c, (channels){0, columns, matrix_of(b, batch, i / rows) * depth * columns,
                                     transpose_b ? depth : 1, i * columns, 1});
    }
}

static tn_symbolic *scaled(tn_prover *p, tn_symbolic *x, double factor)
{
    return factor == 1 ? x
                       : tn_symbolic_binary(
                             p, TN_MUL, x,
                             tn_symbolic_scalar(p, x->dtype, tn_literal(&p->algebra, factor)));
}

bool tn_define_matmul(const tn_step *step)
{
    tn_prover *p = step->prover;
    const tn_matmul_params *params = step->params;
    tn_shape b = step->in[1]->shape;
    bool transpose_a = params->transpose_a && step->in[0]->shape.rank > 1,
         transpose_b = params->transpose_b && b.rank > 1;
    bool is_scaled = params->alpha != 1 || params->beta != 1;
    if (!is_plain(step, 0) || (is_scaled && !tn_dtype_in(step->out[0]->dtype, TN_FLOATS)))
        return false;
    tn_weights weights = {0};
    if (b.rank == 2)
        weights =
            (tn_weights){step->in[1]->constant, b.dims[!transpose_b], transpose_b ? b.dims[1] : 1};
    product c = start_product(step, 0, step->out[0]->shape.rank - 1, weights);
    if (step->call) {
        multiply_matrices(&c, transpose_a, transpose_b);
    } else {
        TN_PUSH(p->algebra.arena, c.key, transpose_a + 2 * (step->in[0]->shape.rank == 1));
        TN_PUSH(p->algebra.arena, c.key, c.factors ? 0 : transpose_b + 2 * (b.rank == 1));
        multiply_tensors(&c);
    }
    tn_symbolic *y = scaled(p, c.y, params->alpha), *addend = tn_step_input(step, 2);
    if (addend && !params->epilogue.normalises && params->beta != 0)
        y = tn_symbolic_binary(p, TN_ADD, y, scaled(p, addend, params->beta));
    return finish(step, &c, y, &params->epilogue);
}

/* A convolution from wide images to narrow ones, or its adjoint. */
typedef struct convolution {
    const tn_conv_params *params;
    bool is_transposed;
    tn_images x, y;
    int64_t taps;
    int64_t narrow_stride, wide_stride, tap_stride; /* In the filter. */
} convolution;

/* By pixel of the result and tap, the pixel of the input; or -1. */
static int64_t *find_sources(tn_arena *arena, const convolution *v)
{
    const tn_images *wide = v->is_transposed ? &v->y : &v->x,
                    *narrow = v->is_transposed ? &v->x : &v->y;
    int64_t *sources = TN_ARRAY(arena, int64_t, v->y.pixels * v->taps);
    for (int64_t i = 0; i < v->y.pixels * v->taps; i++)
        sources[i] = -1;
    for (int64_t i = 0; i < narrow->pixels * v->taps; i++) {
        int64_t source = tn_tap_source(&v->params->window, wide, narrow, i / v->taps, i % v->taps);
        if (!v->is_transposed)
            sources[i] = source;
        else if (source >= 0)
            sources[source * v->taps + i % v->taps] = i / v->taps;
    }
    return sources;
}

/* A patch has the order of a row of weights. */
static void convolve(product *c, const tn_conv_params *params, bool is_transposed)
{
    convolution v = {params, is_transposed, tn_images_of(&params->window, c->x->shape),
                     tn_images_of(&params->window, c->y->shape), tn_window_taps(&params->window)};
    int64_t groups = params->groups, inputs = v.x.channels / groups,
            outputs = v.y.channels / groups, narrow = is_transposed ? v.x.channels : v.y.channels,
            wide = is_transposed ? outputs : inputs;
    bool taps_last = params->filter == TN_FILTER_OIHW;
    v.narrow_stride = taps_last ? wide * v.taps : 1;
    v.wide_stride = taps_last ? v.taps : narrow;
    v.tap_stride = taps_last ? 1 : wide * narrow;
    if (!make_room(c, inputs * v.taps) ||
        !tn_spend(&c->prover->algebra, (v.x.pixels + v.y.pixels) * v.taps))
        return;
    const int64_t *sources = find_sources(c->prover->algebra.arena, &v);
    for (int64_t i = 0; i < v.y.batch * v.y.pixels * groups && c->prover->algebra.steps_left >= 0;
         i++) {
        int64_t group = i % groups, pixel = i / groups % v.y.pixels,
                image = i / groups / v.y.pixels;
        for (int64_t channel = 0; channel < inputs; channel++) {
            for (int64_t tap = 0; tap < v.taps; tap++) {
                int64_t k = taps_last ? channel * v.taps + tap : tap * inputs + channel,
                        source = sources[pixel * v.taps + tap];
                c->patch[k] =
                    source < 0
                        ? &tn_zero
                        : c->from[tn_image_index(&v.x, image, group * inputs + channel, source)];
                c->offsets[k] = channel * (is_transposed ? v.narrow_stride : v.wide_stride) +
                                tap * v.tap_stride;
            }
        }
        multiply_patch(
            c, (channels){group * outputs, outputs, group * (narrow / groups) * v.narrow_stride,
                          is_transposed ? v.wide_stride : v.narrow_stride,
                          tn_image_index(&v.y, image, group * outputs, pixel), v.y.channel_stride});
    }
}

/* False if some of it is not known. */
static bool add_geometry(product *c, const tn_conv_params *params, tn_kind kind)
{
    const tn_window *window = &params->window;
    tn_arena *arena = c->prover->algebra.arena;
    bool is_explicit = window->padding == TN_PADDING_EXPLICIT || tn_shape_is_concrete(c->x->shape);
    int64_t facts[] = {
        kind,           window->rank,   window->channels_last,
        params->filter, params->groups, is_explicit ? TN_PADDING_EXPLICIT : window->padding};
    for (int i = 0; i < TN_COUNT(facts); i++)
        TN_PUSH(arena, c->key, facts[i]);
    for (const tn_window_axis *axis = window->axes; axis < window->axes + window->rank; axis++) {
        int64_t sizes[] = {axis->size, axis->stride, axis->dilation, axis->before};
        for (int i = 0; i < TN_COUNT(sizes); i++)
            TN_PUSH(arena, c->key, sizes[i]);
    }
    for (int i = 0; i < c->key.count; i++)
        if (c->key.at[i] == TN_UNKNOWN)
            return false;
    return true;
}

static tn_weights filter_rows(const tn_step *step, int axis)
{
    const tn_conv_params *params = step->params;
    const tn_tensor *filter = step->in[1]->constant;
    tn_dim count = step->out[0]->shape.dims[axis];
    bool is_transposed = step->node->kind == TN_CONV_TRANSPOSE;
    if (!filter || !tn_dim_is_number(count) ||
        (is_transposed && (params->groups != 1 || params->filter == TN_FILTER_HWCM)))
        return (tn_weights){0};
    tn_shape shape = filter->shape;
    return (tn_weights){filter, count,
                        params->filter == TN_FILTER_OIHW
                            ? tn_shape_span(shape, 1 + is_transposed, shape.rank)
                        : is_transposed ? shape.dims[shape.rank - 1]
                                        : 1};
}

bool tn_define_conv(const tn_step *step)
{
    tn_prover *p = step->prover;
    const tn_conv_params *params = step->params;
    bool is_transposed = step->node->kind == TN_CONV_TRANSPOSE;
    int axis = tn_channel_axis(&params->window);
    if (!is_plain(step, params->input))
        return false;
    product c = start_product(step, params->input, axis, filter_rows(step, axis));
    if (step->call) {
        convolve(&c, params, is_transposed);
    } else {
        if (!add_geometry(&c, params, step->node->kind))
            return false;
        multiply_tensors(&c);
    }
    tn_symbolic *bias =
        params->epilogue.normalises ? NULL : tn_step_input(step, is_transposed ? params->bias : 2);
    return finish(
        step, &c,
        tn_symbolic_binary(p, TN_ADD, c.y, tn_symbolic_along(p, bias, axis, c.y->shape.rank)),
        &params->epilogue);
}

/* The element of a tensor with these subscripts, where the labels have those values. */
static int64_t subscripted(const tn_subscripts *subscripts, tn_shape shape, const int64_t *values)
{
    int64_t index = 0;
    for (int i = 0; i < shape.rank; i++)
        index = index * shape.dims[i] + values[subscripts->labels[i]] % shape.dims[i];
    return index;
}

bool tn_define_einsum(const tn_step *step)
{
    tn_prover *p = step->prover;
    tn_algebra *a = &p->algebra;
    const tn_einsum_params *params = step->params;
    tn_symbolic *y = step->out[0];
    if (!step->call || !tn_dtype_in(y->dtype, TN_FLOATS | TN_INTEGERS))
        return false;
    int operands = step->node->inputs.count;
    tn_shape labels = {params->label_count, params->sizes};
    const tn_formula ***xs = TN_ARRAY(a->arena, const tn_formula **, operands);
    for (int k = 0; k < operands; k++)
        xs[k] = tn_broadcast_formulas(p, step->in[k], step->in[k]->shape);
    const tn_formula **terms = tn_store(p, &(tn_symbolic){0}, labels),
                     **lasts = tn_store(p, &(tn_symbolic){0}, labels);
    if (!tn_store(p, y, y->shape) || tn_count_of(labels) == 0)
        return true;
    int64_t results = tn_count_of(y->shape), depth = tn_count_of(labels) / results,
            *counts = TN_ARRAY(a->arena, int64_t, results), values[TN_MAX_LABELS];
    for (int64_t i = 0; i < results * depth; i++) {
        for (int64_t label = labels.rank - 1, rest = i; label >= 0; rest /= labels.dims[label--])
            values[label] = rest % labels.dims[label];
        int64_t result = subscripted(&params->result, y->shape, values),
                at = result * depth + counts[result]++;
        terms[at] = lasts[at] = &tn_one;
        for (int k = 0; k < operands; k++) {
            terms[at] = tn_times(a, terms[at], lasts[at]);
            lasts[at] = xs[k][subscripted(&params->operands[k], step->in[k]->shape, values)];
        }
    }
    for (int64_t i = 0; i < results; i++)
        y->formulas[i] = tn_dot_product(a, terms + i * depth, lasts + i * depth, depth);
    return true;
}
