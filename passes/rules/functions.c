/* The operators and the basic functions of rules. A claim about dims holds only if it does at all
 * sizes. */
#include <math.h>

#include "passes/rules/functions.h"

enum { LONGEST_LIST = 1024 };
static const tn_datum nothing;

/* A list's item, or the datum itself, which then goes with every item of another list. */
static tn_datum item_of(tn_datum a, int i)
{
    return a.type == TN_LIST ? tn_integer(a.list.dims[i]) : a;
}

typedef tn_datum on_items(tn_datum a, tn_datum b);

/* Item by item. With `all`, whether each answer holds; else the list of the answers. */
static tn_datum map(tn_rewrite *rw, tn_datum a, tn_datum b, on_items *function, bool all)
{
    if (a.type != TN_LIST && b.type != TN_LIST)
        return function(a, b);
    int count = a.type == TN_LIST ? a.list.rank : b.list.rank;
    tn_dim *items = TN_ARRAY(rw->scratch, tn_dim, count);
    bool fits = b.type != TN_LIST || b.list.rank == count;
    for (int i = 0; fits && i < count; i++) {
        tn_datum item = function(item_of(a, i), item_of(b, i));
        fits = item.type == TN_INTEGER && (!all || item.integer);
        items[i] = item.integer;
    }
    return all ? tn_integer(fits) : fits ? tn_integers(items, count) : nothing;
}

/* On two dims, or else on the numbers p and q. */
#define OPERATOR(name, all, on_dims, on_numbers)                      \
    static tn_datum name##_items(tn_datum a, tn_datum b)              \
    {                                                                 \
        double p = tn_number_of(a), q = tn_number_of(b);              \
        return a.type == TN_INTEGER && b.type == TN_INTEGER           \
                   ? tn_integer(on_dims(a.integer, b.integer))        \
               : isnan(p) || isnan(q) ? nothing                       \
               : (all)                ? tn_integer((on_numbers) != 0) \
                                      : tn_number(on_numbers);                       \
    }                                                                 \
    FUNCTION(name, map(rw, A, B, name##_items, all))

OPERATOR(same, true, tn_dim_equal, (p == q))
OPERATOR(equal, false, tn_dim_equal, (p == q))
OPERATOR(apart, true, tn_dim_differs, (p != q))
OPERATOR(less, true, tn_dim_below, (p < q))
OPERATOR(at_most, true, tn_dim_at_most, (p <= q))
OPERATOR(add, false, tn_dim_add, (p + q))
OPERATOR(subtract, false, tn_dim_sub, (p - q))
OPERATOR(multiply, false, tn_dim_mul, (p * q))
OPERATOR(least, false, tn_dim_min, fmin(p, q))
OPERATOR(most, false, tn_dim_max, fmax(p, q))

tn_datum tn_are_equal(tn_rewrite *rw, const tn_datum *given)
{
    if (A.type == TN_WORD && B.type == TN_WORD)
        return tn_integer(tn_streq(A.word, B.word));
    return A.type == TN_VALUE && B.type == TN_VALUE && tn_is_same(A.value, B.value)
               ? tn_integer(true)
               : same(rw, given);
}

static tn_datum differ(tn_rewrite *rw, const tn_datum *given)
{
    return A.type != B.type || A.type < TN_LIST || A.type == TN_VALUE
               ? apart(rw, given)
               : tn_integer(A.type == TN_WORD ? !tn_streq(A.word, B.word)
                                              : tn_shape_differs(A.list, B.list));
}

/* An index may count from the end, and a list of them gives a list. */
static tn_datum item(tn_rewrite *rw, const tn_datum *given)
{
    int count = B.type == TN_LIST ? B.list.rank : 1;
    tn_dim *items = TN_ARRAY(rw->scratch, tn_dim, count);
    for (int i = 0; i < count; i++) {
        double index = tn_number_of(item_of(B, i));
        if (!(index >= -A.list.rank && index < A.list.rank))
            return nothing;
        items[i] = A.list.dims[(int)index + (index < 0 ? A.list.rank : 0)];
    }
    return B.type == TN_LIST ? tn_integers(items, count) : tn_integer(*items);
}

/* A[i] ? B[i] : C[i] */
static tn_datum choose(tn_rewrite *rw, const tn_datum *given)
{
    tn_dim *items = TN_ARRAY(rw->scratch, tn_dim, A.list.rank);
    for (int i = 0; i < A.list.rank; i++) {
        tn_datum chosen = A.list.dims[i] ? B : C;
        if (chosen.type != TN_INTEGER && (chosen.type != TN_LIST || chosen.list.rank <= i))
            return nothing;
        items[i] = item_of(chosen, i).integer;
    }
    return tn_integers(items, A.list.rank);
}

static int clamped(double index, int count)
{
    return (int)fmin(fmax(index < 0 ? index + count : index, 0), count);
}

static tn_datum slice(tn_rewrite *rw, const tn_datum *given)
{
    int from = clamped(B.number, A.list.rank), to = clamped(C.number, A.list.rank);
    return from < to ? tn_integers(A.list.dims + from, to - from) : tn_integers(NULL, 0);
}

static tn_datum join(tn_rewrite *rw, const tn_datum *given)
{
    if (A.list.rank + B.list.rank > LONGEST_LIST)
        return nothing;
    tn_dim *items = TN_ARRAY(rw->scratch, tn_dim, A.list.rank + B.list.rank);
    for (int i = 0; i < A.list.rank + B.list.rank; i++)
        items[i] = i < A.list.rank ? A.list.dims[i] : B.list.dims[i - A.list.rank];
    return tn_integers(items, A.list.rank + B.list.rank);
}

/* Of a permutation, or with NULL of the one that moves nothing. */
static tn_datum inverse_of(tn_rewrite *rw, const tn_dim *order, double count)
{
    tn_dim *items = TN_ARRAY(rw->scratch, tn_dim, clamped(count, LONGEST_LIST));
    for (int i = 0; i < count; i++) {
        tn_dim place = order ? order[i] : i;
        if (place < 0 || !((double)place + 1 <= count && count <= LONGEST_LIST))
            return nothing;
        items[place] = i;
    }
    return tn_integers(items, (int)fmax(count, 0));
}

static tn_datum has_dtype(tn_datum a, tn_dtype_set set)
{
    return tn_integer(tn_dtype_in(tn_value_dtype(a.value), set));
}

/* An optional operand that is left out counts too. */
static bool is_single(const tn_datum a)
{
    return a.type == TN_NUMBER || a.type == TN_NOTHING ||
           (a.type == TN_VALUE && tn_value_shape(a.value).rank == 0 && !isnan(tn_number_of(a)));
}

static bool is_index_table(const tn_value *x)
{
    return x->desc.constant && tn_dtype_in(x->desc.dtype, TN_INDICES);
}

/* clang-format off */
FUNCTION(itself, A)
FUNCTION(either, tn_holds(A) ? A : B)
FUNCTION(both, tn_holds(A) ? B : A)
FUNCTION(opposite, A.type ? tn_integer(!tn_holds(A)) : nothing)
FUNCTION(greater, less(rw, (tn_datum[]){B, A}))
FUNCTION(at_least, at_most(rw, (tn_datum[]){B, A}))
FUNCTION(divide, tn_number(A.number / B.number))
FUNCTION(negate, subtract(rw, (tn_datum[]){tn_integer(0), A}))
FUNCTION(absolute, most(rw, (tn_datum[]){A, negate(rw, given)}))
FUNCTION(root, tn_number(sqrt(A.number)))
FUNCTION(is_finite, tn_integer(isfinite(A.number) != 0))
FUNCTION(is_near, tn_integer(tn_is_near(A.number, B.number, tn_value_dtype(tn_output(rw->node, 0))) ||
                             (float)A.number == (float)B.number))
FUNCTION(first, item(rw, (tn_datum[]){A, tn_integer(0)}))
FUNCTION(product, tn_integer(tn_dim_product(A.list.dims, A.list.rank)))
FUNCTION(range, inverse_of(rw, NULL, A.number))
FUNCTION(repeat, add(rw, (tn_datum[]){A, multiply(rw, (tn_datum[]){range(rw, &B), tn_integer(0)})}))
FUNCTION(inverse, inverse_of(rw, A.list.dims, A.list.rank))
FUNCTION(is_fixed, tn_integer(tn_shape_is_concrete(A.list)))
FUNCTION(count, tn_integer(A.list.rank))
FUNCTION(shape, tn_integers(A.value->desc.shape.dims, A.value->desc.shape.rank))
FUNCTION(rank, tn_value_shape(A.value).rank < 0 ? nothing : tn_integer(tn_value_shape(A.value).rank))
FUNCTION(dtype, tn_keyword(tn_dtype_name(tn_value_dtype(A.value))))
FUNCTION(bits, tn_integer(tn_dtype_bits(tn_value_dtype(A.value))))
FUNCTION(kind, tn_keyword(tn_strdup(rw->scratch, tn_kind_name(tn_exact_kind(A.value->node)))))
FUNCTION(is_float, has_dtype(A, TN_FLOATS))
FUNCTION(is_exact, has_dtype(A, TN_INTEGERS | TN_ONLY(TN_BOOL)))
FUNCTION(is_signed, has_dtype(A, TN_FLOATS | TN_SIGNED))
FUNCTION(is_real, has_dtype(A, TN_REALS))
FUNCTION(is_scalar, tn_integer(is_single(A)))
FUNCTION(is_constant, tn_integer(A.value->desc.constant != NULL))
FUNCTION(users, tn_integer(A.value->use_count))
FUNCTION(is_output, tn_integer(A.value->output_count == A.value->use_count && !rw->node->graph->owner))
FUNCTION(format, tn_keyword(rw->model->dialect->name))
FUNCTION(target, tn_keyword(tn_target_name(tn_rewrite_target(rw))))
FUNCTION(typed, tn_datum_of(tn_make_filled(rw, tn_dtype_named(A.type == TN_WORD ? A.word : ""), tn_scalar_shape(), B.number)))
FUNCTION(filled, tn_datum_of(tn_make_filled(rw, tn_value_dtype(A.value), B.list, C.number)))
FUNCTION(view, tn_datum_of(is_index_table(A.value) ? tn_share_constant(rw, A.value->desc.constant, B.list) : tn_make_view(rw, A.value, B.list)))

const tn_rule_function tn_basic_functions[] = {
    {"or", "??", either},  {"and", "??", both},    {"not", "?", opposite},
    {"==", "??", tn_are_equal}, {"!=", "??", differ},  {"<", "??", less},
    {"<=", "??", at_most}, {">", "??", greater},   {">=", "??", at_least},
    {"+", "??", add},      {"-", "??", subtract},  {"*", "??", multiply},
    {"/", "nn", divide},   {"negate", "?", negate}, {"itself", "?", itself},
    {"item", "l?", item},  {"slice", "lnn", slice}, {"++", "ll", join},   {"typed", "?n", typed},

    {"min", "??", least},  {"max", "??", most},    {"sqrt", "n", root},
    {"near", "nn", is_near}, {"finite", "n", is_finite},
    {"first", "l", first}, {"count", "l", count}, {"product", "l", product}, {"range", "n", range},
    {"inverse", "l", inverse}, {"fixed", "l", is_fixed}, {"abs", "?", absolute},
    {"repeat", "?n", repeat}, {"equal", "??", equal}, {"choose", "l??", choose},
    {"shape", "v", shape}, {"rank", "v", rank},    {"dtype", "v", dtype},
    {"bits", "v", bits},   {"kind", "v", kind},    {"users", "v", users},
    {"float", "v", is_float}, {"exact", "v", is_exact}, {"signed", "v", is_signed},
    {"real", "v", is_real},   {"scalar", "?", is_scalar}, {"constant", "v", is_constant},
    {"output", "v", is_output}, {"target", "", target}, {"format", "", format},
    {"filled", "vln", filled, "the axes are dynamic or too long"},
    {"view", "vl", view, "no one node gives that shape for every size"},
    {0},
};
/* clang-format on */
