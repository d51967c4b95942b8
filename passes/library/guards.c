/* What the built-in rules ask that text cannot. A word as the answer is the reason to decline. */
#include <float.h>
#include <math.h>

#include "passes/library/affine.h"
#include "passes/library/transposes.h"
#include "passes/rules/functions.h"

#define NODE (A.value->node)

static tn_datum unless(const char *obstacle)
{
    return obstacle ? tn_keyword(obstacle) : tn_integer(true);
}

static tn_datum is_divisor(tn_rewrite *rw, const tn_datum *y)
{
    int seen = 0;
    bool is = false;
    for (const tn_use *use = y->value->uses; use && seen++ < TN_MOST_SIBLINGS; use = use->next) {
        tn_kind kind = use->user->kind;
        is |= kind == TN_RECIPROCAL || kind == TN_RSQRT || kind == TN_ATAN2 ||
              (kind == TN_DIV && tn_input(use->user, 1) == y->value);
    }
    return tn_integer(is && tn_dtype_in(tn_value_dtype(y->value), TN_FLOATS));
}

/* Whether the second has every value of the first's dtype, and converts onwards as that does. */
static tn_datum widens(tn_rewrite *rw, const tn_datum *given)
{
    tn_dtype narrow = tn_value_dtype(A.value), wide = tn_value_dtype(B.value);
    tn_dtype_set holders = tn_dtype_in(narrow, TN_FLOATS)     ? TN_FLOATS
                           : tn_dtype_in(narrow, TN_SIGNED)   ? TN_SIGNED
                           : tn_dtype_in(narrow, TN_UNSIGNED) ? TN_INTEGERS
                                                              : 0;
    return tn_integer(narrow == TN_BOOL ? tn_dtype_in(wide, TN_REALS)
                                        : tn_dtype_in(wide, holders) &&
                                              tn_dtype_size(wide) > tn_dtype_size(narrow));
}

/* (x + shift) * s -> x * s + shift * s */
static tn_datum moves_shift(tn_rewrite *rw, const tn_datum *given)
{
    double shift = B.number, scale = C.number;
    tn_moved_shift move = {shift, shift * scale, .x_is_rounded = tn_is_rounded(A.value)};
    return tn_integer(tn_is_power_of_two(scale) ||
                      tn_may_move_shift(tn_value_dtype(A.value), move));
}

/* Any element of the first table may meet any of the second. */
static bool floats_regroup(tn_rewrite *rw, tn_kind kind, const tn_tensor *first,
                           const tn_tensor *second)
{
    enum { MOST_ELEMENTS = 1 << 22 };
    if (tn_max(first->count, second->count) > MOST_ELEMENTS)
        return false;
    tn_magnitudes a = tn_magnitudes_in(rw, first), b = tn_magnitudes_in(rw, second);
    if (kind == TN_ADD || kind == TN_SUB)
        return b.largest == 0 ||
               tn_may_move_shift(first->dtype, (tn_moved_shift){a.largest, a.largest, b.least});
    if (kind == TN_MUL)
        return fmax(a.largest, b.largest) <= sqrt(TN_LARGEST_REGROUPED) &&
               a.least * b.least >= FLT_MIN;
    return isfinite(a.largest) && isfinite(b.largest);
}

/* y = (x . a) . b -> x . (a . b) */
static tn_datum regroups(tn_rewrite *rw, const tn_datum *given)
{
    const tn_node *y = NODE;
    const tn_tensor *a = C.value->desc.constant, *b = given[3].value->desc.constant;
    if (!a || !b)
        return tn_integer(false);
    int64_t count = 1, long_a = 0, long_b = 0;
    for (int back = 1; back <= tn_max(a->shape.rank, b->shape.rank); back++) {
        tn_dim p = back <= a->shape.rank ? a->shape.dims[a->shape.rank - back] : 1,
               q = back <= b->shape.rank ? b->shape.dims[b->shape.rank - back] : 1;
        count = tn_dim_mul(count, p == 1 ? q : p);
        long_a += p > 1;
        long_b += q > 1;
    }
    bool is_exact = tn_dtype_in(a->dtype, TN_INTEGERS | TN_ONLY(TN_BOOL));
    if (B.value->desc.constant ||
        (!is_exact && (a->dtype != TN_FLOAT32 || tn_max(long_a, long_b) < 2)))
        return unless("constant-fold or merge-affine does that");
    if (!tn_dim_at_most(count, tn_max(a->count, b->count)))
        return unless("the constants would broadcast to a larger one");
    return unless(is_exact                            ? NULL
                  : floats_regroup(rw, y->kind, a, b) ? tn_find_magnifier(y)
                                                      : TN_REGROUPS_UNSAFELY);
}

static tn_axis_set reduced_by(const tn_datum *y)
{
    const tn_node *node = tn_made_by(y->value, TN_REDUCE);
    return node ? ((const tn_reduce_params *)node->params)->reduced : 0;
}

static tn_datum trailing_axes(tn_rewrite *rw, const tn_datum *y)
{
    tn_axis_set set = reduced_by(y);
    return tn_integer(set && __builtin_popcountll(set) + __builtin_ctzll(set) ==
                                 tn_input_shape(y->value->node, 0).rank);
}

static tn_datum terms(tn_rewrite *rw, const tn_datum *y)
{
    tn_dim count = 1;
    for (tn_axis_set set = reduced_by(y); set; set &= set - 1)
        count = tn_dim_mul(count, tn_input_shape(y->value->node, 0).dims[__builtin_ctzll(set)]);
    return tn_integer(count);
}

static tn_datum list_of(tn_rewrite *rw, tn_axis_set set)
{
    tn_list axes = tn_list_axes(set, TN_ARRAY(rw->scratch, tn_dim, TN_MAX_RANK));
    return tn_integers(axes.at, axes.count);
}

static tn_axis_set set_of(tn_shape axes)
{
    tn_axis_set set = 0;
    for (int i = 0; i < axes.rank; i++)
        set |= axes.dims[i] >= 0 && axes.dims[i] < TN_MAX_RANK ? (tn_axis_set)1 << axes.dims[i] : 0;
    return set;
}

/* Distinct axes, counted from 0 again in their order. */
static tn_datum renumber(tn_rewrite *rw, const tn_datum *given)
{
    tn_dim *numbers = TN_ARRAY(rw->scratch, tn_dim, A.list.rank);
    for (int i = 0; i < A.list.rank; i++)
        for (int k = 0; k < A.list.rank; k++)
            numbers[i] += A.list.dims[k] < A.list.dims[i];
    return tn_integers(numbers, A.list.rank);
}

/* Whether a node may go before the Transpose that it reads, and leave one of that order. */
static tn_datum sinks(tn_rewrite *rw, const tn_datum *given)
{
    const tn_node *y = NODE;
    return unless(!tn_sinkable(rw, tn_input(y, 0)) ? ""
                  : tn_is_in_order(B.list) || tn_is_worth_sinking(rw, y)
                      ? NULL
                      : "no other Transpose comes soon after it");
}

/* Along the last axis of a table: so many times a sign, and then its opposite. */
static tn_datum signs(tn_rewrite *rw, const tn_datum *given)
{
    double items[4096];
    tn_shape table = tn_value_shape(A.value);
    tn_dim count = table.rank > 0 ? table.dims[table.rank - 1] : 0;
    if (count < 1 || count > TN_COUNT(items))
        return (tn_datum){0};
    for (int i = 0; i < count; i++)
        items[i] = i < B.number ? C.number : -C.number;
    return tn_datum_of(tn_make_vector(rw, tn_value_dtype(A.value), items, count));
}

static tn_datum swaps_last(tn_rewrite *rw, const tn_datum *transpose)
{
    tn_shape order = tn_param(transpose->value->node, "perm").list;
    bool swaps = order.rank >= 2 && order.dims[order.rank - 1] == order.rank - 2;
    for (int i = 0; i < order.rank - 2; i++)
        swaps &= order.dims[i] == i;
    return tn_integer(swaps);
}

/* A Gather's index, if all readers of its operand take one element of the first axis. */
static tn_datum picked(tn_rewrite *rw, const tn_datum *given)
{
    const tn_value *x = NODE->kind == TN_GATHER ? tn_input(NODE, 0) : NULL;
    bool is = x && x->use_count <= TN_MOST_SIBLINGS;
    for (const tn_use *use = is ? x->uses : NULL; is && use; use = use->next)
        is = use->user->kind == TN_GATHER && tn_param(use->user, "axis").integer == 0 &&
             tn_constant_input(use->user, 1) && tn_input_shape(use->user, 1).rank == 0;
    return is ? tn_integer(tn_dim_of(tn_tensor_integer(tn_constant_input(NODE, 1), 0)))
              : unless("");
}

/* The items of a list that are for a layer's spatial axes. */
static tn_datum spatial(tn_rewrite *rw, const tn_datum *given)
{
    bool last = tn_param(NODE, "channels_last").integer;
    return B.list.rank < 2 ? (tn_datum){0} : tn_integers(B.list.dims + 2 - last, B.list.rank - 2);
}

static tn_datum fits_window(tn_rewrite *rw, const tn_datum *margins)
{
    for (int i = 0; i < margins->list.rank; i++)
        if (margins->list.dims[i] < 0 || margins->list.dims[i] > TN_LARGEST_WINDOW)
            return unless("a padding is negative or dynamic, or huge");
    return unless(NULL);
}

/* A layer's margins at one end, plus those of a Pad or a crop, which has one for every axis. */
static tn_datum widened(tn_rewrite *rw, const tn_datum *given)
{
    tn_shape own = B.list, all = C.list;
    tn_datum extra = spatial(rw, (tn_datum[]){A, C});
    if (all.rank != own.rank + 2 || all.dims[0] ||
        all.dims[extra.list.dims == all.dims + 1 ? all.rank - 1 : 1])
        return unless("it touches the batch or the channels");
    tn_dim *sums = TN_ARRAY(rw->scratch, tn_dim, own.rank);
    for (int i = 0; i < own.rank; i++)
        sums[i] = extra.list.dims[i] < 0 ? -1 : tn_dim_add(own.dims[i], extra.list.dims[i]);
    tn_datum total = tn_integers(sums, own.rank), fits = fits_window(rw, &total);
    return fits.type == TN_WORD ? fits : total;
}

/* What an Expand or a Fill stretches, if its user has the same shape with that as operand C. */
static tn_datum unstretched(tn_rewrite *rw, const tn_datum *given)
{
    const tn_node *user = B.value->node;
    const tn_fill_params *fill = NODE->kind == TN_FILL ? NODE->params : NULL;
    tn_shape y = tn_output_shape(user),
             small = fill && fill->value ? tn_scalar_shape() : tn_input_shape(NODE, fill != NULL);
    bool gives_shape = small.rank >= 0 && small.rank <= y.rank && user->kind != TN_PRELU &&
                       C.number >= 0 && C.number < 3 && tn_input(user, (int)C.number) == A.value;
    for (int back = 1; gives_shape && back <= y.rank; back++) {
        gives_shape = false;
        for (int i = 0; i < user->inputs.count; i++) {
            tn_shape x = i == C.number ? small : tn_input_shape(user, i);
            gives_shape |=
                back <= x.rank && tn_dim_equal(x.dims[x.rank - back], y.dims[y.rank - back]);
        }
    }
    return !gives_shape          ? unless("")
           : fill && fill->value ? tn_datum_of(tn_share_constant(rw, fill->value, small))
                                 : tn_datum_of(tn_input(NODE, fill != NULL));
}

/* A format that has rules write an Einsum runs it as one large product, not one for each batch. */
static tn_datum on_stacked_rows(tn_rewrite *rw, const tn_datum *given)
{
    static const char letters[] = "abcdef";
    tn_value *rows = B.value, *bias = tn_input(NODE, 2);
    int lead = tn_value_shape(rows).rank - 1;
    if (!tn_is(NODE, TN_MATMUL) || lead >= TN_COUNT(letters) ||
        (bias && tn_value_shape(bias).rank != 1))
        return (tn_datum){0};
    tn_einsum_params p = {tn_format(rw->scratch, "%.*sk,%s->%.*sn", lead, letters,
                                    tn_param(NODE, "transpose_b").integer ? "nk" : "kn", lead,
                                    letters)};
    tn_value *y = bias ? NULL : tn_make_best(rw, TN_EINSUM, &p, TN_INPUTS(rows, tn_input(NODE, 1)));
    return tn_datum_of(
        y ? y : tn_remake(rw, NODE, TN_ARGUMENTS({"matrices_only", tn_integer(0)}), &rows, 1));
}

/* clang-format off */
FUNCTION(may_round, unless(tn_find_step(NODE)))
FUNCTION(may_merge, unless(tn_find_magnifier(NODE)))
FUNCTION(after_product, tn_integer(tn_biased_product_behind(A.value) != NULL))
FUNCTION(before_view, tn_integer(tn_is(tn_sole_user(NODE), TN_VIEW)))
FUNCTION(covers, tn_integer(tn_shape_equal(A.value->desc.shape, B.value->desc.shape)))
FUNCTION(computed, tn_integer(!tn_has_constant_params(NODE)))
FUNCTION(is_bare, tn_integer(tn_is_bilinear(NODE)))
FUNCTION(unactivated, tn_integer(tn_product_behind(A.value) && !tn_has_activation(NODE)))
FUNCTION(never_negative, tn_integer(tn_is_never_negative(A.value)))
FUNCTION(zero_fill, tn_integer(tn_param_is(NODE, "mode", "constant") && tn_number_of(tn_param(NODE, "value")) == 0))
FUNCTION(either, list_of(rw, set_of(A.list) ^ set_of(B.list)))
FUNCTION(joined, list_of(rw, set_of(A.list) | set_of(B.list)))
FUNCTION(transposed, tn_datum_of(tn_make_transpose(rw, A.value, B.list)))
/* clang-format on */

const tn_rule_function tn_library_functions[] = {
    {"may_round", "v", may_round},
    {"may_merge", "v", may_merge},
    {"after_product", "v", after_product},
    {"before_view", "v", before_view},
    {"covers", "vv", covers, "the other operands may widen the result"},
    {"divisor", "v", is_divisor},
    {"widens", "vv", widens, "the type in between may change a value"},
    {"moves_shift", "vnn", moves_shift, TN_REGROUPS_UNSAFELY},
    {"regroups", "vvvv", regroups},
    {"trailing_axes", "v", trailing_axes},
    {"terms", "v", terms},
    {"computed", "v", computed, ""},
    {"bare", "v", is_bare, ""},
    {"unactivated", "v", unactivated, ""},
    {"signs", "vnn", signs, "the axis is dynamic or too long"},
    {"renumber", "l", renumber},
    {"sinks", "vl", sinks},
    {"transposed", "vl", transposed},
    {"union", "ll", joined},
    {"either", "ll", either},
    {"never_negative", "v", never_negative},
    {"zero_fill", "v", zero_fill, "the fill is not a constant 0"},
    {"swaps_last", "v", swaps_last},
    {"picked", "v", picked},
    {"spatial", "vl", spatial},
    {"fits_window", "l", fits_window},
    {"widened", "vll", widened},
    {"unstretched", "vvn", unstretched},
    {"on_stacked_rows", "vv", on_stacked_rows},
    {0},
};
