#include "passes/library/match.h"

#include "graph/ports.h"
#include "graph/validity.h"

enum { FARTHEST_LOOK = 3 }; /* In nodes. */

tn_node *tn_made_by(const tn_value *value, tn_kind kind)
{
    return value && tn_is(value->node, kind) && value->node->understood ? value->node : NULL;
}

tn_node *tn_made_only_for(const tn_value *value, tn_kind kind)
{
    tn_node *node = tn_made_by(value, kind);
    return node && tn_is_fusable(node) ? node : NULL;
}

bool tn_is_binary(const tn_node *node)
{
    return tn_is(node, TN_BINARY) && node->understood && node->inputs.count == 2;
}

bool tn_keeps_axes(const tn_node *slice)
{
    const tn_slice_params *p = slice->params;
    if (!p || tn_input_shape(slice, 0).rank < 1)
        return false;
    for (int i = 0; i < p->count; i++)
        if (p->items[i].role == TN_SLICE_INDEX || p->items[i].role == TN_SLICE_NEW_AXIS)
            return false;
    return true;
}

bool tn_is_elementwise(const tn_node *node)
{
    bool selects = node->kind == TN_SELECT && !node->params; /* The other sort goes by rows. */
    return node->understood &&
           (tn_is(node, TN_UNARY) || tn_is_binary(node) || selects || node->kind == TN_CLIP ||
            (node->kind == TN_CAST && node->inputs.count == 1));
}

tn_node *tn_sole_user(const tn_node *node)
{
    const tn_value *result = tn_output(node, 0);
    return result && result->uses && tn_is_fusable(node) ? result->uses->user : NULL;
}

tn_node *tn_product_behind(const tn_value *value)
{
    tn_kind kind = value ? value->node->kind : TN_OPAQUE;
    bool is_product = kind == TN_CONV || kind == TN_CONV_TRANSPOSE || kind == TN_MATMUL;
    return is_product ? tn_made_by(value, kind) : NULL;
}

tn_node *tn_biased_product_behind(const tn_value *value)
{
    const tn_node *node = value->node;
    bool is_bias =
        node->kind == TN_BIAS_ADD || (node->kind == TN_ADD && tn_is_binary(node) &&
                                      (tn_constant_input(node, 0) || tn_constant_input(node, 1)));
    return tn_product_behind(is_bias ? tn_input(node, tn_constant_input(node, 0) != NULL) : value);
}

bool tn_is_bilinear(const tn_node *node)
{
    if (!node->params)
        return false;
    if (node->kind == TN_CONV)
        return tn_epilogue_is_bare(&((const tn_conv_params *)node->params)->epilogue);
    if (node->kind == TN_MATMUL)
        return tn_epilogue_is_bare(&((const tn_matmul_params *)node->params)->epilogue);
    return node->kind == TN_EINSUM && node->inputs.count == 2;
}

bool tn_is_float_product(const tn_node *node)
{
    tn_dtype dtype = tn_value_dtype(tn_output(node, 0));
    return tn_dtype_in(dtype, TN_FLOATS) && tn_value_dtype(tn_input(node, 0)) == dtype &&
           tn_value_dtype(tn_input(node, 1)) == dtype;
}

static bool is_uniform(const tn_tensor *tensor, double *element)
{
    if (!tensor || tensor->count == 0 || !tn_dtype_in(tensor->dtype, TN_REALS))
        return false;
    size_t size = (size_t)tn_dtype_info(tensor->dtype)->size;
    size_t stored = (size_t)tn_tensor_stored_bytes(tensor);
    if (stored > size) {
        bool repeats = stored < (size_t)tn_tensor_bytes(tensor);
        const char *bytes = repeats ? tensor->stored.elements : tn_tensor_unaligned(tensor);
        if (!bytes || memcmp(bytes, bytes + size, stored - size) != 0)
            return false;
    }
    *element = tn_tensor_real(tensor, 0);
    return true;
}

/* The value that all the elements of this one are copied from, or NULL. */
static const tn_value *copied_from(const tn_value *value)
{
    const tn_node *node = value->node;
    if (node->kind == TN_SPLIT)
        return tn_input(node, ((const tn_split_params *)node->params)->data);
    bool copies = tn_is(node, TN_VIEW) || node->kind == TN_SLICE || node->kind == TN_EXPAND ||
                  node->kind == TN_TILE || node->kind == TN_TRANSPOSE;
    return copies ? tn_input(node, 0) : NULL;
}

static bool is_uniform_within(const tn_value *value, int steps, double *element)
{
    if (!value || value->desc.constant)
        return is_uniform(tn_value_constant(value), element);
    const tn_node *node = value->node;
    if (steps == 0 || !node->understood)
        return false;
    if (node->kind == TN_FILL) {
        const tn_fill_params *p = node->params;
        return is_uniform(p->value ? p->value : tn_constant_input(node, 1), element);
    }
    double condition;
    if (node->kind == TN_SELECT)
        return is_uniform_within(tn_input(node, 0), steps - 1, &condition) &&
               is_uniform_within(tn_input(node, condition != 0 ? 1 : 2), steps - 1, element);
    return is_uniform_within(copied_from(value), steps - 1, element);
}

bool tn_is_uniform(const tn_value *value, double *element)
{
    return is_uniform_within(value, FARTHEST_LOOK, element);
}

bool tn_is_all(const tn_value *value, double element)
{
    double found;
    return tn_is_uniform(value, &found) && found == element;
}

tn_value *tn_beside_number(const tn_node *node, double *number)
{
    if (!tn_is_binary(node))
        return NULL;
    bool commutes = node->kind == TN_ADD || node->kind == TN_MUL || node->kind == TN_MAXIMUM ||
                    node->kind == TN_MINIMUM;
    for (int side = 1; side >= !commutes; side--) {
        const tn_tensor *constant = tn_constant_input(node, side);
        tn_value *other = tn_input(node, !side);
        if (constant && constant->count == 1 &&
            constant->shape.rank <= tn_max(other->desc.shape.rank, 0) &&
            is_uniform(constant, number))
            return other;
    }
    return NULL;
}

tn_value *tn_scaled_by(const tn_node *node, double *factor)
{
    tn_value *x =
        node->kind == TN_MUL || node->kind == TN_DIV ? tn_beside_number(node, factor) : NULL;
    if (x && node->kind == TN_DIV)
        *factor = 1 / *factor;
    return x;
}

const tn_unary_params *tn_function_of(const tn_node *node)
{
    if (node->kind != TN_CLIP || !node->params)
        return tn_is(node, TN_UNARY) ? node->params : NULL;
    const tn_unary_params *clamp = &((const tn_clip_params *)node->params)->clamp;
    return clamp->kind ? clamp : NULL;
}

/* The attribute that states an operand's dtype is then implied anew. */
static void set_operand(tn_node *copy, int index, tn_value *value)
{
    const tn_value *old = tn_input(copy, index);
    const tn_arg *arg = copy->op ? tn_port_at(copy, &copy->op->inputs, index).arg : NULL;
    if (old && value && tn_value_dtype(old) != tn_value_dtype(value) && arg && arg->type_var)
        tn_node_remove_attr(copy, arg->type_var);
    tn_use_set(copy->inputs.at[index], value);
}

tn_value *tn_rebuild(tn_rewrite *rw, const tn_node *node, tn_value *const *inputs, int count)
{
    if (!inputs[0] || rw->builder.status != TN_OK)
        return NULL;
    tn_node *copy = tn_build_start_copy(&rw->builder, node);
    for (int i = 0; i < count; i++) {
        if (i < copy->inputs.count)
            set_operand(copy, i, inputs[i]);
        else
            tn_node_push_input(copy, inputs[i]);
    }
    return tn_build_end(&rw->builder, copy, node->outputs.count);
}

tn_value *tn_rebuild_with(tn_rewrite *rw, const tn_node *node, int index, tn_value *input)
{
    tn_value **inputs = tn_scratch(rw, (size_t)index + 1, sizeof(tn_value *));
    for (int i = 0; i <= index; i++)
        inputs[i] = i == index ? input : tn_input(node, i);
    return input ? tn_rebuild(rw, node, inputs, index + 1) : NULL;
}

tn_value *tn_make_best(tn_rewrite *rw, tn_kind kind, const void *params, tn_value *const *inputs,
                       int count)
{
    tn_value *made = tn_build(&rw->builder, kind, params, inputs, count);
    if (made && tn_check_kernel(made->node) == TN_OK)
        return made;
    tn_value *own =
        tn_build_fused(&rw->builder, tn_rewrite_target(rw), kind, params, inputs, count);
    return own ? own : made;
}

/* A -1 cannot be solved for beside a dim that may be 0, so it must be the only one not a number. */
static tn_value *make_reshape(tn_rewrite *rw, tn_value *x, tn_shape shape)
{
    tn_shape from = x->desc.shape;
    tn_dim sizes[TN_MAX_RANK];
    int symbolic = 0, copied = 0;
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] == 0)
            return NULL;
        symbolic += !tn_dim_is_number(shape.dims[i]);
        copied += !tn_dim_is_number(shape.dims[i]) && i < from.rank &&
                  tn_dim_equal(shape.dims[i], from.dims[i]);
    }
    if (symbolic > 1 && copied < symbolic)
        return NULL;
    for (int i = 0; i < shape.rank; i++)
        sizes[i] = tn_dim_is_number(shape.dims[i]) ? shape.dims[i] : symbolic > 1 ? 0 : -1;
    tn_sizes_params params = {{shape.rank, sizes}, .zero_copies = symbolic > 1};
    return tn_build(&rw->builder, TN_RESHAPE, &params, &x, 1);
}

/* If `longer` is `shorter` with 1s put in, where they are. */
static bool find_ones(tn_shape shorter, tn_shape longer, tn_axis_set *ones)
{
    int next = 0;
    for (int i = 0; i < longer.rank; i++) {
        if (next < shorter.rank && tn_dim_equal(longer.dims[i], shorter.dims[next]))
            next++;
        else if (longer.dims[i] == 1)
            *ones |= (tn_axis_set)1 << i;
        else
            return false;
    }
    return next == shorter.rank;
}

tn_value *tn_make_view(tn_rewrite *rw, tn_value *x, tn_shape shape)
{
    if (!x || shape.rank < 0)
        return NULL;
    tn_shape from = x->desc.shape;
    if (tn_shape_equal(from, shape))
        return x;
    bool grows = shape.rank > from.rank;
    tn_axis_set ones = 0;
    tn_value *view = NULL;
    if (from.rank >= 0 && find_ones(grows ? from : shape, grows ? shape : from, &ones))
        view = tn_build(&rw->builder, grows ? TN_UNSQUEEZE : TN_SQUEEZE,
                        &(tn_axes_params){tn_list_axes(ones, (tn_dim[TN_MAX_RANK]){0})}, &x, 1);
    return view ? view : make_reshape(rw, x, shape);
}

tn_match tn_bypass(tn_rewrite *rw, tn_node *node, tn_value *value)
{
    return value && (value->desc.dtype & TN_REF)
               ? tn_decline(rw, "it takes a snapshot of a variable")
               : tn_replace(rw, node, value);
}
