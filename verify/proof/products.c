/* Matrix products and convolutions. */
#include "kernels/cpu/images.h"
#include "verify/proof/prover.h"

/* Fewer weights are always multiplied out, once there are sizes. */
enum { FEWEST_HIDDEN = 64 };

/* Each result is a row of the second operand, that of its channel, times a patch of the first. */
typedef struct product {
    tn_prover *prover;
    tn_symbolic *x, *w, *y;
    int channel_axis;   /* Of the result, counted from its end. */
    tn_weights weights; /* Without a tensor unless its rows are to be atoms. */
    const tn_ball *factors;
    tn_key key;
    int depth_axis; /* Of x, likewise, if a patch is just its line along that axis; else 0. */

    /* With sizes. */
    int64_t depth;
    const tn_formula **from, **patch, **all_weights, **row;
    int64_t *offsets; /* Of a row's weights, from its first. */
} product;

static product start_product(tn_prover *p, tn_symbolic *x, tn_symbolic *w, tn_shape result,
                             int channel_axis, tn_weights weights)
{
    tn_symbolic *y = tn_symbolic_new(p, x->dtype, result);
    product c = {p, x, w, y, channel_axis, .key = tn_key_of(p, TN_MATMUL)};
    if (!weights.tensor || weights.tensor->count == 0 || !tn_dtype_in(y->dtype, TN_FLOATS) ||
        p->detail == TN_BY_ELEMENT ||
        (p->detail == TN_BY_PATCH && weights.tensor->count < FEWEST_HIDDEN))
        return c;
    p->hides_constants = true;
    if (p->detail == TN_BY_TENSOR || !tn_spend(&p->algebra, weights.channels))
        return c;
    int number;
    c.weights = weights;
    c.factors = tn_match_weights(p, weights, &number);
    TN_PUSH(p->algebra.arena, c.key, -1 - number);
    return c;
}

/* (x + shift) @ w = x @ w + shift @ w. Gives the last term and takes the shift off x; or NULL. */
static tn_symbolic *multiply_shift(product *c)
{
    tn_symbolic *rest = c->x,
                *shift = c->factors && c->depth_axis ? tn_take_out_shifts(c->prover, &rest) : NULL;
    if (!shift || tn_stored_along(shift, c->depth_axis) != tn_count_of(shift->stored))
        return NULL;
    c->x = rest;
    return tn_symbolic_along(c->prover, tn_shift_times_weights(c->prover, shift, c->weights),
                             c->channel_axis, 0);
}

/* For all sizes, the product is an atom, times what scales its operands have. */
static void multiply_tensors(product *c)
{
    tn_prover *p = c->prover;
    tn_symbolic *shift = multiply_shift(c);
    const tn_formula *scale = &tn_one, *operands[2] = {tn_unscaled_whole(p, c->x, &scale)};
    if (!c->factors)
        operands[1] = tn_unscaled_whole(p, c->w, &scale);
    tn_store_atom(p, c->y,
                  tn_tensor_atom(p, c->key, c->y->shape, operands, c->factors ? 1 : 2, true));
    tn_symbolic *scales = tn_symbolic_scalar(p, c->y->dtype, scale);
    if (c->factors) {
        scales = tn_symbolic_new(p, c->y->dtype, TN_SHAPE_OF(c->weights.channels));
        const tn_formula **formulas = tn_store(p, scales, scales->shape);
        for (int64_t i = 0; formulas && i < c->weights.channels; i++)
            formulas[i] = tn_times(&p->algebra, scale, tn_ball_formula(&p->algebra, c->factors[i]));
        scales = tn_symbolic_along(p, scales, c->channel_axis, 0);
    }
    c->y = tn_symbolic_binary(p, TN_ADD, tn_symbolic_binary(p, TN_MUL, c->y, scales), shift);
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
    return p->algebra.budget >= 0;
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
    for (int64_t i = 0; !c->factors && i < run.count && a->budget >= 0; i++) {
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

static bool finish(const tn_symbolic_job *job, tn_symbolic *y, int axis,
                   const tn_epilogue *epilogue)
{
    if (epilogue->normalises)
        y = tn_symbolic_batch_norm(job->prover, y, job->in + 2, axis, epilogue->epsilon);
    if (epilogue->adds)
        y = tn_symbolic_binary(job->prover, TN_ADD, y, job->in[TN_RESIDUAL_OPERAND]);
    return tn_assign(job->prover, job->out[0],
                     tn_symbolic_unary(job->prover, &epilogue->activation, y));
}

/* Quantised and mixed operands are not spelled out. */
static bool is_plain(const tn_symbolic_job *job, int operand)
{
    tn_dtype dtype = job->out[0]->dtype;
    return job->in[operand]->dtype == dtype && job->in[1]->dtype == dtype &&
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

static void multiply_matrices(product *c, bool transpose_b)
{
    tn_shape a = c->x->shape, b = c->w->shape, y = c->y->shape,
             batch = {(int)tn_max(tn_max(a.rank, b.rank) - 2, 0), y.dims};
    int64_t rows = a.rank > 1 ? y.dims[batch.rank] : 1,
            columns = b.rank > 1 ? y.dims[y.rank - 1] : 1, depth = a.dims[a.rank - 1];
    if (!make_room(c, depth))
        return;
    for (int64_t k = 0; k < depth; k++)
        c->offsets[k] = transpose_b ? k : k * columns;
    for (int64_t i = 0; i < tn_count_of(batch) * rows && c->prover->algebra.budget >= 0; i++) {
        tn_copy(c->patch, c->from + (matrix_of(a, batch, i / rows) * rows + i % rows) * depth,
                (size_t)depth * sizeof *c->patch);
        multiply_patch(c, (channels){0, columns, matrix_of(b, batch, i / rows) * depth * columns,
                                     transpose_b ? depth : 1, i * columns, 1});
    }
}

static tn_symbolic *transposed(tn_prover *p, tn_symbolic *x)
{
    tn_dim order[TN_MAX_RANK];
    for (int i = 0, rank = x->shape.rank; i < rank; i++)
        order[i] = i < rank - 2 || rank == 1 ? i : 2 * rank - 3 - i;
    return tn_symbolic_transpose(p, x, order);
}

/* A stack of matrices times one matrix is a product of two, in another shape. */
static void multiply_stacks(product *c)
{
    tn_prover *p = c->prover;
    tn_shape x = c->x->shape, y = c->y->shape;
    tn_dim rows = tn_shape_span(x, 0, x.rank - 1);
    bool is_one_product = c->w->shape.rank == 2 && rows != TN_UNKNOWN;
    if (is_one_product) {
        c->x = tn_symbolic_view(p, c->x, TN_SHAPE_OF(rows, x.dims[x.rank - 1]));
        c->y = tn_symbolic_new(p, c->y->dtype, TN_SHAPE_OF(rows, y.dims[y.rank - 1]));
    }
    TN_PUSH(p->algebra.arena, c->key, c->x->shape.rank == 1);
    TN_PUSH(p->algebra.arena, c->key, c->w->shape.rank == 1);
    tn_symbolic *shift = c->factors ? NULL : tn_distribute_over_shift(p, c->x, &c->w, c->y->shape);
    c->depth_axis = -1;
    multiply_tensors(c);
    c->y = tn_symbolic_binary(p, TN_ADD, c->y, shift);
    c->y = is_one_product ? tn_symbolic_view(p, c->y, y) : c->y;
}

/* The stack of matrices that x only repeats. */
static tn_symbolic *unstretched(tn_symbolic *x)
{
    int rank = x->shape.rank;
    tn_symbolic *least = x;
    for (const tn_elementwise *step; rank > 2 && (step = x->made_by) && !step->function;) {
        x = step->operands[0];
        if (x->shape.rank != rank || x->dtype != least->dtype ||
            !tn_shape_equal(tn_shape_part(x->shape, rank - 2, rank),
                            tn_shape_part(least->shape, rank - 2, rank)))
            break;
        least = tn_shape_equal(x->shape, least->shape) ? least : x;
    }
    return least;
}

tn_symbolic *tn_symbolic_matmul(tn_prover *p, tn_symbolic *x, tn_symbolic *w, bool transpose_w,
                                tn_shape result)
{
    tn_symbolic *stacks[] = {unstretched(x), unstretched(w)};
    if (!tn_has_sizes(p) && w->shape.rank > 1 && x->shape.rank > 1 &&
        (stacks[0] != x || stacks[1] != w)) {
        tn_dim dims[TN_MAX_RANK];
        for (int back = 1; back <= result.rank; back++) {
            tn_dim *size = &dims[result.rank - back];
            *size = back > 2 ? 1 : result.dims[result.rank - back];
            for (int i = 0; i < 2 && back > 2; i++)
                if (back <= stacks[i]->shape.rank)
                    *size = tn_dim_broadcast(*size,
                                             stacks[i]->shape.dims[stacks[i]->shape.rank - back]);
        }
        tn_symbolic *y = tn_symbolic_new(p, x->dtype, result);
        tn_assign(p, y,
                  tn_symbolic_matmul(p, stacks[0], stacks[1], transpose_w,
                                     (tn_shape){result.rank, dims}));
        return y;
    }
    tn_shape shape = w->shape;
    tn_weights weights = {0};
    if (shape.rank == 2)
        weights =
            (tn_weights){w->constant, shape.dims[!transpose_w], transpose_w ? shape.dims[1] : 1};
    product c = start_product(p, x, w, result, -1, weights);
    if (tn_has_sizes(p)) {
        multiply_matrices(&c, transpose_w && shape.rank > 1);
    } else {
        c.w = transpose_w && !c.factors ? transposed(p, w) : w;
        multiply_stacks(&c);
    }
    return c.y;
}

static tn_symbolic *scaled(tn_prover *p, tn_symbolic *x, double factor)
{
    return factor == 1 ? x
                       : tn_symbolic_binary(
                             p, TN_MUL, x,
                             tn_symbolic_scalar(p, x->dtype, tn_literal(&p->algebra, factor)));
}

bool tn_define_matmul(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const tn_matmul_params *params = job->params;
    bool is_scaled = params->alpha != 1 || params->beta != 1;
    if (!is_plain(job, 0) || (is_scaled && !tn_dtype_in(job->out[0]->dtype, TN_FLOATS)))
        return false;
    tn_symbolic *x = params->transpose_a ? transposed(p, job->in[0]) : job->in[0],
                *addend = tn_symbolic_input(job, 2);
    tn_symbolic *y =
        scaled(p, tn_symbolic_matmul(p, x, job->in[1], params->transpose_b, job->out[0]->shape),
               params->alpha);
    if (addend && !params->epilogue.normalises && params->beta != 0)
        y = tn_symbolic_binary(p, TN_ADD, y, scaled(p, addend, params->beta));
    return finish(job, y, y->shape.rank - 1, &params->epilogue);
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
    for (int64_t i = 0; i < v.y.batch * v.y.pixels * groups && c->prover->algebra.budget >= 0;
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

/* Zeros around the image count as padding. The result's size says how much lies behind it. */
static void strip_margins(product *c, tn_window *window)
{
    tn_symbolic *bare = c->x->unpadded;
    int axis = tn_channel_axis(window);
    bool can = bare && bare->shape.dims[0] == c->x->shape.dims[0] &&
               bare->shape.dims[axis] == c->x->shape.dims[axis];
    for (int i = 0; can && i < window->rank; i++)
        window->axes[i].before =
            tn_dim_add(window->axes[i].before, c->x->margins[tn_spatial_axis(window, i)]);
    c->x = can ? bare : c->x;
}

/* Whether each pixel of the result is a matrix times one pixel of x. */
static bool is_pointwise(const tn_symbolic_job *job)
{
    const tn_conv_params *params = job->params;
    return job->node->kind == TN_CONV && params->groups == 1 && !job->in[0]->unpadded &&
           params->filter != TN_FILTER_HWCM && tn_window_is_pointwise(&params->window);
}

/* The orders that take channels from the end to the front, and back. */
static void find_turns(int rank, tn_dim *to_first, tn_dim *to_last)
{
    for (int i = 0; i < rank; i++) {
        to_first[i] = i == 0 ? 0 : i == 1 ? rank - 1 : i - 1;
        to_last[to_first[i]] = i;
    }
}

/* Where constants are atoms, the matrix must be the very one that a MatMul would have. */
static tn_symbolic *filter_as_matrix(tn_prover *p, tn_symbolic *w, bool *is_oi)
{
    int rank = w->shape.rank;
    w = tn_symbolic_view(p, w, tn_shape_part(w->shape, *is_oi ? 0 : rank - 2, *is_oi ? 2 : rank));
    if (!*is_oi || !w->constant || p->detail != TN_BY_TENSOR)
        return w;
    tn_shape shape = TN_SHAPE_OF(w->shape.dims[1], w->shape.dims[0]);
    const tn_tensor *turned = tn_tensor_root(w->constant)->transposed;
    if (!turned || !tn_shape_equal(turned->shape, shape))
        turned = tn_tensor_transposed(p->algebra.arena, w->constant);
    if (!turned)
        return w;
    *is_oi = false;
    w = tn_symbolic_new(p, w->dtype, shape);
    w->constant = turned;
    return w;
}

static tn_symbolic *multiply_pixels(const tn_symbolic_job *job, tn_symbolic *bias)
{
    tn_prover *p = job->prover;
    const tn_conv_params *params = job->params;
    bool turns = !params->window.channels_last, is_oi = params->filter == TN_FILTER_OIHW;
    int rank = params->window.rank + 2;
    tn_dim to_first[TN_MAX_RANK], to_last[TN_MAX_RANK], dims[TN_MAX_RANK];
    find_turns(rank, to_first, to_last);
    tn_symbolic *x = turns ? tn_symbolic_transpose(p, job->in[0], to_last) : job->in[0],
                *w = filter_as_matrix(p, job->in[1], &is_oi);
    tn_copy(dims, x->shape.dims, (size_t)rank * sizeof *dims);
    dims[rank - 1] = w->shape.dims[!is_oi];
    tn_symbolic *y = tn_symbolic_matmul(p, x, w, is_oi, (tn_shape){rank, dims});
    y = tn_symbolic_binary(p, TN_ADD, y, tn_symbolic_along(p, bias, -1, 0));
    return turns ? tn_symbolic_transpose(p, y, to_first) : y;
}

/* False if the geometry is not known. */
static bool convolve_tensors(product *c, const tn_conv_params *params, tn_kind kind)
{
    tn_window window = params->window;
    tn_arena *arena = c->prover->algebra.arena;
    window.padding = tn_shape_is_concrete(tn_shape_part(c->x->shape, 1, c->x->shape.rank))
                         ? TN_PADDING_EXPLICIT
                         : window.padding;
    if (window.padding == TN_PADDING_EXPLICIT && kind == TN_CONV)
        strip_margins(c, &window);
    int64_t facts[] = {kind,           window.rank,    window.channels_last,
                       window.padding, params->filter, params->groups};
    for (int i = 0; i < TN_COUNT(facts); i++)
        TN_PUSH(arena, c->key, facts[i]);
    for (const tn_window_axis *axis = window.axes; axis < window.axes + window.rank; axis++) {
        int64_t sizes[] = {axis->size, axis->stride, axis->dilation, axis->before};
        for (int i = 0; i < TN_COUNT(sizes); i++)
            TN_PUSH(arena, c->key, sizes[i]);
    }
    for (int i = 0; i < c->key.count; i++)
        if (c->key.at[i] == TN_UNKNOWN)
            return false;
    multiply_tensors(c);
    return true;
}

static tn_weights filter_rows(const tn_symbolic_job *job, int axis)
{
    const tn_conv_params *params = job->params;
    const tn_tensor *filter = job->in[1]->constant;
    tn_dim count = job->out[0]->shape.dims[axis];
    bool is_transposed = job->node->kind == TN_CONV_TRANSPOSE;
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

/* ONNX's convolutions have their channels first, and those that have them last are read so. */
static bool define_turned(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    tn_conv_params *params = TN_DUP(p->algebra.arena, tn_conv_params, job->params, 1);
    params->window.channels_last = false;
    tn_shape shape = job->out[0]->shape;
    tn_dim there[TN_MAX_RANK] = {0}, back[TN_MAX_RANK], dims[TN_MAX_RANK];
    find_turns(shape.rank, there, back);
    for (int i = 0; i < shape.rank; i++)
        dims[i] = shape.dims[there[i]];
    tn_symbolic_job turned = *job;
    tn_symbolic *y = tn_symbolic_new(p, job->out[0]->dtype, (tn_shape){shape.rank, dims});
    turned.params = params;
    turned.in = TN_DUP(p->algebra.arena, tn_symbolic *, job->in, job->node->inputs.count);
    turned.in[0] = tn_symbolic_transpose(p, job->in[0], there);
    if (params->epilogue.adds)
        turned.in[TN_RESIDUAL_OPERAND] =
            tn_symbolic_transpose(p, job->in[TN_RESIDUAL_OPERAND], there);
    turned.out = &y;
    return tn_define_conv(&turned) && tn_assign(p, job->out[0], tn_symbolic_transpose(p, y, back));
}

bool tn_define_conv(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const tn_conv_params *params = job->params;
    bool is_transposed = job->node->kind == TN_CONV_TRANSPOSE;
    int axis = tn_channel_axis(&params->window);
    if (!is_plain(job, params->input))
        return false;
    if (!job->call && params->window.channels_last && params->filter == TN_FILTER_OIHW &&
        job->node->inputs.count <= 3 + params->epilogue.adds)
        return define_turned(job);
    tn_symbolic *bias = params->epilogue.normalises
                            ? NULL
                            : tn_symbolic_input(job, is_transposed ? params->bias : 2);
    if (!job->call && p->has_matmuls && is_pointwise(job))
        return finish(job, multiply_pixels(job, bias), axis, &params->epilogue);
    product c = start_product(p, job->in[params->input], job->in[1], job->out[0]->shape,
                              axis - params->window.rank - 2, filter_rows(job, axis));
    c.depth_axis = is_pointwise(job) ? c.channel_axis : 0;
    if (job->call)
        convolve(&c, params, is_transposed);
    else if (!convolve_tensors(&c, params, job->node->kind))
        return false;
    return finish(
        job, tn_symbolic_binary(p, TN_ADD, c.y, tn_symbolic_along(p, bias, axis, c.y->shape.rank)),
        axis, &params->epilogue);
}
