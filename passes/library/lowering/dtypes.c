/* A dtype that an op takes only in later opsets, or an integer that the runtime has no kernel for:
 * op(x) -> Cast(op(Cast(x, wider))). */
#include "graph/schema.h"
#include "infer/shape_rules.h"
#include "passes/library/lowering/lowering.h"

static bool is_among(const tn_node *node, const tn_kind *kinds, int count)
{
    bool is = false;
    for (int i = 0; i < count; i++)
        is |= tn_is(node, kinds[i]);
    return is;
}

/* Whether its results are among its operands' elements, or only depend on their order. */
static bool only_picks(const tn_node *node)
{
    static const tn_kind kinds[] = {TN_ARG_EXTREME, TN_CLIP,       TN_COMPRESS,
                                    TN_EQUAL,       TN_GREATER,    TN_GREATER_EQUAL,
                                    TN_LESS,        TN_LESS_EQUAL, TN_MAXIMUM,
                                    TN_MINIMUM,     TN_PAD,        TN_MAX_POOL,
                                    TN_RELU,        TN_REDUCE_MAX, TN_REDUCE_MIN,
                                    TN_SELECT,      TN_SIGN,       TN_TOP_K,
                                    TN_NON_ZERO,    TN_GATHER_ND,  TN_SCATTER_ELEMENTS,
                                    TN_VIEW};
    return tn_has_trait(node, TN_TRAIT_MOVES) || is_among(node, kinds, TN_COUNT(kinds));
}

/* Whether the low bits of its results are the same in a wider integer. */
static bool wraps_alike(const tn_node *node)
{
    static const tn_kind kinds[] = {TN_ADD,    TN_SUB,      TN_MUL,        TN_DIV,
                                    TN_MATMUL, TN_CUMULATE, TN_SCATTER_ND, TN_DEQUANTISE};
    return is_among(node, kinds, TN_COUNT(kinds));
}

/* Whether it is far below 2^53: sizes, indices, and a few sums and differences of such. */
static bool is_modest(tn_rewrite *rw, const tn_value *x, int depth)
{
    const tn_node *node = x->node;
    const tn_tensor *constant = x->desc.constant;
    tn_list known = constant ? tn_no_list() : tn_known_list(rw, x);
    bool is = constant || known.count >= 0;
    for (int64_t i = 0; is && i < (constant ? constant->count : known.count); i++) {
        tn_dim item = constant ? tn_tensor_integer(constant, i) : known.at[i];
        is = item == (int32_t)item || (!constant && item != TN_UNKNOWN && !tn_dim_is_number(item));
    }
    if (is || node->kind == TN_NON_ZERO ||
        tn_dtype_in(tn_value_dtype(x), TN_ONLY(TN_BOOL) | TN_ONLY(TN_INT32)))
        return true;
    is = depth > 0 && (node->kind == TN_ADD || node->kind == TN_SUB || node->kind == TN_CAST ||
                       tn_is(node, TN_VIEW));
    for (int i = 0; is && i < (tn_is(node, TN_BINARY) ? node->inputs.count : 1); i++)
        is = is_modest(rw, tn_input(node, i), depth - 1);
    return is;
}

static bool has_modest_operands(tn_rewrite *rw, const tn_node *node, tn_dtype dtype)
{
    enum { MOST_STEPS_BACK = 6 };
    bool has = true;
    for (int i = 0; has && i < node->inputs.count; i++)
        has = !tn_input(node, i) || tn_value_dtype(tn_input(node, i)) != dtype ||
              is_modest(rw, tn_input(node, i), MOST_STEPS_BACK);
    return has;
}

static bool can_carry(tn_rewrite *rw, const tn_node *node, tn_dtype dtype, tn_dtype carrier)
{
    enum { FLOAT32_HOLDS = 16, FLOAT64_HOLDS = 32 };
    int bits = dtype == TN_BOOL ? 1 : tn_dtype_bits(dtype);
    bool is_quantiser = node->kind == TN_QUANTISE || node->kind == TN_DEQUANTISE;
    if (tn_dtype_in(dtype, TN_FLOATS))
        return carrier == TN_FLOAT32 && bits < tn_dtype_bits(carrier) && !is_quantiser &&
               node->kind != TN_CAST && node->kind != TN_BITCAST && node->kind != TN_RANDOM;
    if (!tn_dtype_in(dtype, TN_REALS | TN_NARROW_INTEGERS))
        return false;
    if (tn_dtype_in(carrier, TN_INTEGERS))
        return bits < tn_dtype_bits(carrier) + (node->kind == TN_SELECT) &&
               (only_picks(node) || wraps_alike(node)) &&
               (tn_dtype_in(carrier, TN_SIGNED) || dtype == TN_BOOL) &&
               (!is_quantiser || carrier == TN_INT8);
    return only_picks(node) && (bits <= (carrier == TN_FLOAT32 ? FLOAT32_HOLDS : FLOAT64_HOLDS) ||
                                (carrier == TN_FLOAT64 && has_modest_operands(rw, node, dtype)));
}

static bool allows(const tn_attr_def *def, tn_dtype dtype)
{
    return !def ||
           tn_attr_allowed(
               def, &(tn_attr){.kind = TN_ATTR_DTYPE, .count = 1, .ints = (int64_t[]){dtype}});
}

static const tn_attr_def *find_def(const tn_attr_defs *defs, const char *name)
{
    for (int i = 0; name && i < defs->count; i++)
        if (tn_streq(defs->at[i].value.name, name))
            return &defs->at[i];
    return NULL;
}

/* The narrowest that the schema and the runtime allow. TN_UNTYPED if the input is
 * fine as it is, or nothing helps. */
static tn_dtype choose_carrier(tn_rewrite *rw, const tn_node *node, const tn_schema *schema,
                               int index)
{
    static const tn_dtype carriers[] = {TN_UINT8, TN_INT8,    TN_INT32,
                                        TN_INT64, TN_FLOAT32, TN_FLOAT64};
    const tn_node view = tn_node_under(node, schema);
    const tn_arg *arg = tn_port_at(&view, &view.op->inputs, index).arg;
    arg = arg || !tn_is_moved(node, index) ? arg : view.op->inputs.at;
    tn_dtype dtype = tn_value_dtype(tn_input(node, index));
    if (!arg || !dtype)
        return TN_UNTYPED;
    if (!arg->type_var)
        return arg->dtype == TN_INT64 && dtype == TN_INT32 ? TN_INT64 : TN_UNTYPED;
    const tn_attr_def *valid = find_def(&view.op->attrs, arg->type_var),
                      *runs = find_def(&schema->kernel_types, arg->type_var);
    if (allows(valid, dtype) && (allows(runs, dtype) || tn_dtype_in(dtype, TN_FLOATS)))
        return TN_UNTYPED;
    for (int i = 0; i < TN_COUNT(carriers); i++)
        if (allows(valid, carriers[i]) && allows(runs, carriers[i]) &&
            can_carry(rw, node, dtype, carriers[i]))
            return carriers[i];
    return TN_UNTYPED;
}

/* An older Cast may not take the dtype either. */
static tn_value *convert(tn_rewrite *rw, tn_value *x, tn_dtype dtype)
{
    const tn_tensor *constant = x->desc.constant;
    if (!constant || tn_is_too_large_to_expand(constant))
        return tn_emit_cast(rw, x, dtype);
    return tn_make_constant(rw, dtype, constant->shape,
                            tn_tensor_converted(rw->scratch, constant, dtype));
}

tn_match tn_widen_dtypes(tn_rewrite *rw, tn_node *node)
{
    const tn_schema *schema = tn_schema_of(node);
    if (!schema || !node->op || schema->spec.since > tn_opset_of(rw) || tn_is(node, TN_CONTROL))
        return TN_NO_MATCH;
    tn_value **inputs = TN_ARRAY(rw->scratch, tn_value *, node->inputs.count + 1);
    bool widens = false;
    for (int i = 0; i < node->inputs.count; i++) {
        inputs[i] = tn_input(node, i);
        tn_dtype carrier = inputs[i] ? choose_carrier(rw, node, schema, i) : TN_UNTYPED;
        inputs[i] = carrier ? convert(rw, inputs[i], carrier) : inputs[i];
        widens |= carrier != TN_UNTYPED;
    }
    if (!widens)
        return TN_NO_MATCH;
    const tn_value *wide = tn_rebuild(rw, node, inputs, node->inputs.count);
    return tn_replace_first(rw, node, wide ? wide->node->outputs.at : NULL,
                            wide ? node->outputs.count : 0);
}
