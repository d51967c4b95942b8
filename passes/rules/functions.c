/* The operators and the basic functions of rules. A claim about dims holds only if it does at all
 * sizes. */
#include <math.h>

#include "passes/rules/rules.h"

#define FUNCTION(name, result)                                  \
    static tn_datum name(tn_rewrite *rw, const tn_datum *given) \
    {                                                           \
        return result;                                          \
    }
#define A (given[0])
#define B (given[1])

static const tn_datum nothing;

static tn_datum word(const char *text)
{
    return text ? (tn_datum){TN_WORD, .word = text} : nothing;
}

static tn_datum list(tn_shape items)
{
    return items.rank >= 0 ? (tn_datum){TN_LIST, .list = items} : nothing;
}

static bool are_dims(const tn_datum *given)
{
    return A.type == TN_INTEGER && B.type == TN_INTEGER;
}

static bool are_equal(tn_datum a, tn_datum b)
{
    switch (a.type == b.type ? a.type : TN_NUMBER) {
    case TN_INTEGER:
        return tn_dim_equal(a.integer, b.integer);
    case TN_LIST:
        return tn_shape_equal(a.list, b.list);
    case TN_WORD:
        return tn_streq(a.word, b.word);
    default:
        return (a.type == TN_VALUE && b.type == TN_VALUE && a.value == b.value) ||
               tn_number_of(a) == tn_number_of(b);
    }
}

static bool differ(tn_datum a, tn_datum b)
{
    switch (a.type == b.type ? a.type : TN_NUMBER) {
    case TN_INTEGER:
        return tn_dim_differs(a.integer, b.integer);
    case TN_LIST:
        return tn_shape_differs(a.list, b.list);
    case TN_WORD:
        return !tn_streq(a.word, b.word);
    default:
        return islessgreater(tn_number_of(a), tn_number_of(b));
    }
}

static tn_datum is_below(tn_datum a, tn_datum b, bool or_equal)
{
    if (are_dims((tn_datum[]){a, b}))
        return tn_integer((or_equal ? tn_dim_at_most : tn_dim_below)(a.integer, b.integer));
    return tn_integer(or_equal ? tn_number_of(a) <= tn_number_of(b)
                               : tn_number_of(a) < tn_number_of(b));
}

static tn_datum arithmetic(const tn_datum *given, tn_dim (*on_dims)(tn_dim, tn_dim), double real)
{
    return are_dims(given) && on_dims ? tn_integer(on_dims(A.integer, B.integer))
           : isnan(real)              ? nothing
                                      : tn_number(real);
}

/* An index may count from the end. */
static tn_datum part_of(tn_shape items, double index, bool is_tail)
{
    index += index < 0 ? items.rank : 0;
    if (!(index >= 0 && index < items.rank + is_tail))
        return nothing;
    return is_tail ? list(tn_shape_part(items, (int)index, items.rank))
                   : tn_integer(items.dims[(int)index]);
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

/* clang-format off */
FUNCTION(itself, A)
FUNCTION(either, tn_holds(A) ? A : B)
FUNCTION(both, tn_holds(A) ? B : A)
FUNCTION(opposite, A.type ? tn_integer(!tn_holds(A)) : nothing)
FUNCTION(equal, tn_integer(are_equal(A, B)))
FUNCTION(unequal, tn_integer(differ(A, B)))
FUNCTION(less, is_below(A, B, false))
FUNCTION(at_most, is_below(A, B, true))
FUNCTION(greater, is_below(B, A, false))
FUNCTION(at_least, is_below(B, A, true))
FUNCTION(add, arithmetic(given, tn_dim_add, tn_number_of(A) + tn_number_of(B)))
FUNCTION(subtract, arithmetic(given, tn_dim_sub, tn_number_of(A) - tn_number_of(B)))
FUNCTION(multiply, arithmetic(given, tn_dim_mul, tn_number_of(A) * tn_number_of(B)))
FUNCTION(divide, arithmetic(given, NULL, tn_number_of(A) / tn_number_of(B)))
FUNCTION(negate, subtract(rw, (tn_datum[]){tn_integer(0), A}))
FUNCTION(least, arithmetic(given, tn_dim_min, fmin(tn_number_of(A), tn_number_of(B))))
FUNCTION(most, arithmetic(given, tn_dim_max, fmax(tn_number_of(A), tn_number_of(B))))
FUNCTION(root, tn_number(sqrt(A.number)))
FUNCTION(is_finite, tn_integer(isfinite(A.number) != 0))
FUNCTION(is_near, tn_integer(tn_is_near(A.number, B.number, tn_value_dtype(tn_output(rw->node, 0))) ||
                             (float)A.number == (float)B.number))
FUNCTION(item, part_of(A.list, B.number, false))
FUNCTION(tail, part_of(A.list, B.number, true))
FUNCTION(first, part_of(A.list, 0, false))
FUNCTION(count, tn_integer(A.list.rank))
FUNCTION(shape, list(tn_value_shape(A.value)))
FUNCTION(rank, tn_value_shape(A.value).rank < 0 ? nothing : tn_integer(tn_value_shape(A.value).rank))
FUNCTION(dtype, word(tn_dtype_name(tn_value_dtype(A.value))))
FUNCTION(bits, tn_integer((tn_dim)tn_dtype_size(tn_value_dtype(A.value)) * 8))
FUNCTION(kind, word(tn_strdup(rw->scratch, tn_kind_name(A.value->node->kind))))
FUNCTION(is_float, has_dtype(A, TN_FLOATS))
FUNCTION(is_exact, has_dtype(A, TN_INTEGERS | TN_ONLY(TN_BOOL)))
FUNCTION(is_signed, has_dtype(A, TN_FLOATS | TN_SIGNED))
FUNCTION(is_real, has_dtype(A, TN_REALS))
FUNCTION(is_scalar, tn_integer(is_single(A)))
FUNCTION(is_constant, tn_integer(A.value->desc.constant != NULL))
FUNCTION(users, tn_integer(A.value->use_count))
FUNCTION(is_output, tn_integer(A.value->output_count == A.value->use_count && !rw->node->graph->owner))
FUNCTION(format, word(rw->model->dialect->name))
FUNCTION(target, word(tn_target_name(tn_rewrite_target(rw))))
FUNCTION(typed, tn_datum_of(tn_make_filled(rw, tn_dtype_named(A.type == TN_WORD ? A.word : ""), tn_scalar_shape(), B.number)))
FUNCTION(filled, tn_datum_of(tn_make_filled(rw, tn_value_dtype(A.value), B.list, given[2].number)))
FUNCTION(view, tn_datum_of(tn_make_view(rw, A.value, B.list)))

const tn_rule_function tn_basic_functions[] = {
    {"or", "??", either},  {"and", "??", both},    {"not", "?", opposite},
    {"==", "??", equal},   {"!=", "??", unequal},  {"<", "??", less},
    {"<=", "??", at_most}, {">", "??", greater},   {">=", "??", at_least},
    {"+", "??", add},      {"-", "??", subtract},  {"*", "??", multiply},
    {"/", "??", divide},   {"negate", "?", negate}, {"itself", "?", itself},
    {"item", "ln", item},  {"tail", "ln", tail},   {"typed", "?n", typed},

    {"min", "??", least},  {"max", "??", most},    {"sqrt", "n", root},
    {"near", "nn", is_near}, {"finite", "n", is_finite},
    {"first", "l", first}, {"count", "l", count},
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
