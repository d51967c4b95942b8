#include "verify/input_usage.h"

#include "graph/control.h"
#include "graph/params/attention.h"
#include "graph/params/movement.h"
#include "graph/params/nn.h"
#include "graph/params/quantised.h"
#include "graph/params/rnn.h"
#include "verify/inputs.h"

enum { SEARCH_BUDGET = 256, MOST_VISITS = 4 * SEARCH_BUDGET }; /* Values, and their uses. */

/* A value that is computed from the input. */
typedef struct derived {
    const tn_value *value;
    bool is_same;   /* It has the input's elements, perhaps cast. */
    bool has_sides; /* It is a truth, which these values of the input decide. */
    double sides[2];
} derived;

typedef struct search {
    const tn_sizes *sizes;
    tn_input_usage usage;
    bool is_integer;
    int count;
    derived pending[SEARCH_BUDGET];
} search;

static void follow(search *s, derived from, const tn_value *value)
{
    from.value = value;
    if (value && s->count < SEARCH_BUDGET)
        s->pending[s->count++] = from;
}

static tn_dim length_of(const tn_value *table, int64_t axis)
{
    return axis >= 0 && axis < table->desc.shape.rank ? table->desc.shape.dims[axis] : TN_UNKNOWN;
}

static tn_dim rows_of(const tn_node *user, int table)
{
    return tn_input(user, table) ? length_of(tn_input(user, table), 0) : TN_UNKNOWN;
}

/* How many keys a TN_GROUP_QUERY_ATTENTION has, if all of its past is in use. */
static tn_dim grown_cache(const tn_node *user)
{
    const tn_value *past = tn_input(user, TN_GROUPED_PAST_KEYS);
    return tn_dim_add(past ? length_of(past, 2) : 0,
                      ((const tn_attention_params *)user->params)->operands[TN_KEYS].length);
}

/* Each row of the indices addresses the leading axes of the table. */
static int lengths_of_rows(const tn_node *user, const tn_value *indices, tn_dim *lengths)
{
    const tn_index_params *p = user->params;
    tn_dim depth = length_of(indices, indices->desc.shape.rank - 1);
    int count = tn_dim_is_number(depth) ? (int)tn_min(depth, TN_MAX_RANK) : 0;
    for (int i = 0; i < count; i++)
        lengths[i] = !p->from_zeros       ? length_of(tn_input(user, 0), p->batch_dims + i)
                     : i < p->sizes.count ? p->sizes.at[i]
                                          : TN_UNKNOWN;
    return count;
}

int tn_indexed_lengths(const tn_node *user, int operand, tn_dim *lengths)
{
    const tn_index_params *p = user->params;
    const tn_value *table = tn_input(user, 0);
    if (user->kind == TN_VARIABLE_READ && operand == 1 && table->desc.contents)
        *lengths = length_of(&(tn_value){.desc.shape = table->desc.contents->shape}, 0);
    else if (user->kind == TN_CASE && operand == 0)
        *lengths = tn_node_body_count(user);
    else if (p && (user->kind == TN_GATHER || user->kind == TN_GATHER_ELEMENTS) && operand == 1)
        *lengths = length_of(table, ((const tn_axis_params *)user->params)->axis);
    else if (p && user->kind == TN_PACKED_GATHER && operand == 1)
        *lengths = length_of(table, ((const tn_packed_gather_params *)user->params)->axis);
    else if (user->kind == TN_PICK_FEATURES && operand == 1)
        *lengths = length_of(table, table->desc.shape.rank - 1);
    else if (p && user->kind == TN_SCATTER_ELEMENTS && operand == p->indices)
        *lengths = length_of(table, p->axis);
    else if (p && (user->kind == TN_GATHER_ND || user->kind == TN_SCATTER_ND) &&
             operand == p->indices)
        return lengths_of_rows(user, tn_input(user, operand), lengths);
    else if (user->kind == TN_EMBED_LAYER_NORM && tn_embedding_table(operand))
        *lengths = rows_of(user, tn_embedding_table(operand));
    else if (user->kind == TN_GROUPED_MATMUL && operand == 2)
        *lengths = rows_of(user, 1);
    else if (p && user->kind == TN_GROUP_QUERY_ATTENTION && operand == TN_GROUPED_LAST_KEYS)
        *lengths = grown_cache(user);
    else if (user->kind == TN_GROUP_QUERY_ATTENTION && operand == TN_GROUPED_POSITIONS)
        *lengths = rows_of(user, TN_GROUPED_COSINES);
    else if (p && user->kind == TN_ONE_HOT && operand == 0)
        *lengths = length_of(tn_output(user, 0), ((const tn_one_hot_params *)user->params)->axis);
    else if (p && user->kind == TN_ROTARY_EMBEDDING &&
             operand == ((const tn_rotary_params *)user->params)->positions)
        *lengths = length_of(tn_input(user, 2), 0); /* Cosines or sines. */
    else if (user->kind == TN_GROUP_QUERY_ATTENTION && operand == TN_GROUPED_POSITIONS &&
             tn_input(user, TN_GROUPED_COSINES))
        *lengths = length_of(tn_input(user, TN_GROUPED_COSINES), 0);
    else if (p && user->kind == TN_REVERSE_SEQUENCE && operand == 1) /* From none to all. */
        *lengths = tn_dim_add(
            length_of(table, ((const tn_reverse_sequence_params *)user->params)->time_axis), 1);
    else
        return 0;
    return 1;
}

static bool note_index(search *s, derived t, const tn_node *user, int operand)
{
    tn_dim lengths[TN_MAX_RANK];
    int count = tn_indexed_lengths(user, operand, lengths);
    for (int i = 0; i < count; i++) {
        tn_dim length =
            lengths[i] == TN_UNKNOWN ? TN_UNKNOWN : tn_dim_at_sizes(s->sizes, lengths[i]);
        if (tn_dim_is_number(length) && length > 0) {
            s->usage.bound = tn_min(s->usage.bound, length);
            s->usage.is_index |= t.is_same;
        }
    }
    return count > 0;
}

/* The length of the Range that the value is, in some shape. */
static tn_dim length_of_ramp(const tn_value *value)
{
    const tn_node *node = value->node;
    while (node->kind == TN_CAST || node->kind == TN_EXPAND || node->kind == TN_TILE ||
           tn_is(node, TN_VIEW))
        node = tn_input(node, 0)->node;
    return node->kind == TN_RANGE ? length_of(tn_output(node, 0), 0) : TN_UNKNOWN;
}

/* The length of the axis on which the operand says how much of each sequence is no padding. */
static tn_dim padded_length(const tn_node *user, int operand)
{
    tn_kind kind = user->kind;
    if (tn_is(user, TN_RECURRENT) && operand == TN_RNN_LENGTHS && user->params)
        return length_of(tn_input(user, TN_RNN_INPUT),
                         ((const tn_recurrent_params *)user->params)->batch_first);
    if (kind == TN_ATTENTION && operand == TN_KEY_COUNTS && user->params)
        return ((const tn_attention_params *)user->params)->operands[TN_KEYS].length;
    if (kind == TN_GROUP_QUERY_ATTENTION && operand == TN_GROUPED_TOTAL && user->params)
        return grown_cache(user);
    if (kind == TN_LESS || kind == TN_LESS_EQUAL || kind == TN_GREATER || kind == TN_GREATER_EQUAL)
        return length_of_ramp(tn_input(user, !operand));
    return TN_UNKNOWN;
}

/* A guess at the time axis: the first dim of an input, after the batch, that is not fixed. */
static tn_dim first_dynamic_length(const tn_graph *graph)
{
    enum { MOST_LOOKED_AT = 8 };
    for (int i = 0; i < tn_min(graph->inputs.count, MOST_LOOKED_AT); i++) {
        tn_shape shape = tn_graph_input(graph, i)->desc.shape;
        for (int axis = 1; axis < shape.rank; axis++)
            if (tn_expr_of(shape.dims[axis]))
                return shape.dims[axis];
    }
    return TN_UNKNOWN;
}

static void note_length(search *s, tn_dim length)
{
    length = tn_dim_at_sizes(s->sizes, length);
    if (tn_dim_is_number(length) && length > 0)
        s->usage.longest = s->usage.longest ? tn_min(s->usage.longest, length) : length;
}

/* Grouped attention is told how many keys there are, with those of its cache. */
static void note_key_count(search *s, const tn_node *user, int operand)
{
    if (operand != TN_GROUPED_LAST_KEYS && operand != TN_GROUPED_TOTAL)
        return;
    const tn_value *past = tn_input(user, TN_GROUPED_PAST_KEYS);
    tn_dim keys =
        tn_dim_add(length_of(tn_input(user, TN_QUERIES), 1), past ? length_of(past, 2) : 0);
    note_length(s, tn_dim_sub(keys, operand == TN_GROUPED_LAST_KEYS));
    s->usage.is_unpadded = true;
}

static void enter_bodies(search *s, derived t, const tn_node *user, int operand)
{
    int capture = operand - user->inputs.count;
    bool takes_arguments = user->kind == TN_CALL || user->kind == TN_IF || user->kind == TN_CASE;
    int argument = takes_arguments ? operand - tn_first_argument(user) : -1;
    for (int i = 0; i < tn_node_body_count(user); i++) {
        const tn_graph *body = tn_node_body(user, i);
        if (capture < 0 && argument >= 0 && argument < body->inputs.count)
            follow(s, t, tn_graph_input(body, argument));
        for (const tn_node *node = body->first; capture >= 0 && node; node = node->next)
            if (node->kind == TN_CAPTURE && tn_int(node, "index") == capture)
                follow(s, t, tn_output(node, 0));
    }
}

/* The constant itself is on one side of a comparison, and a number next to it on the other. */
static bool compares(derived *t, const tn_node *user, int operand)
{
    tn_kind kind = user->kind;
    bool is_equality = kind == TN_EQUAL || kind == TN_NOT_EQUAL,
         flips_above = kind == TN_GREATER || kind == TN_LESS_EQUAL;
    if (!t->is_same || !(is_equality || flips_above || kind == TN_LESS || kind == TN_GREATER_EQUAL))
        return false;
    const tn_tensor *other = tn_value_constant(tn_input(user, !operand));
    if (!other || other->count != 1 || !tn_dtype_in(other->dtype, TN_REALS))
        return false;
    double at = tn_tensor_real(other, 0), step = tn_dtype_in(other->dtype, TN_FLOATS) ? 0.5 : 1;
    *t = (derived){
        .has_sides = true,
        .sides = {at, is_equality || flips_above == (operand == 0) ? at + step : at - step}};
    return true;
}

static void visit(search *s, derived t, const tn_node *user, int operand)
{
    const tn_value *result = tn_output(user, 0);
    bool decides = operand == (user->kind == TN_SWITCH) &&
                   (user->kind == TN_SWITCH || user->kind == TN_IF || user->kind == TN_SELECT);
    if (decides && (t.has_sides || t.is_same) && !s->usage.is_flag) {
        s->usage.is_flag = true;
        s->usage.sides[0] = t.has_sides ? t.sides[0] : 1;
        s->usage.sides[1] = t.has_sides ? t.sides[1] : 0;
    }
    if (decides || (!t.has_sides && note_index(s, t, user, operand)))
        return;
    if (t.is_same && s->is_integer) {
        note_length(s, padded_length(user, operand));
        if (user->kind == TN_GROUP_QUERY_ATTENTION)
            note_key_count(s, user, operand);
        s->usage.is_mask |= user->kind == TN_CUMULATE && operand == 0;
    }
    enter_bodies(s, t, user, operand);
    if (!result || user->kind == TN_SHAPE || tn_is(user, TN_CONTROL))
        return;
    bool keeps = operand == 0 &&
                 (user->kind == TN_IDENTITY || user->kind == TN_CAST || tn_is(user, TN_VIEW));
    bool is_logic = user->kind == TN_NOT || user->kind == TN_AND || user->kind == TN_OR;
    if (keeps || (is_logic && t.has_sides) || compares(&t, user, operand))
        follow(s, t, result);
    else if (tn_dtype_in(t.value->desc.dtype, TN_INTEGERS) &&
             tn_dtype_in(result->desc.dtype, TN_INTEGERS))
        follow(s, (derived){0}, result);
}

/* The parts of a Concat or a sum may be thousands, and which one it is does not matter. */
static int operand_of(const tn_use *use)
{
    const tn_node *user = use->user;
    if (user->inputs.count > 2 && (user->kind == TN_CONCAT || tn_is(user, TN_BINARY)))
        return use->value->index < 0 ? -1 : 1;
    for (int i = 0; i < user->inputs.count + user->captures.count; i++)
        if (tn_edge(user, i) == use)
            return i;
    return -1;
}

tn_input_usage tn_usage_of(const tn_sizes *sizes, const tn_value *input)
{
    search s;
    s.sizes = sizes;
    s.usage = (tn_input_usage){.bound = INT64_MAX, .is_flag = input->desc.dtype == TN_BOOL, {1, 0}};
    s.is_integer = tn_dtype_in(input->desc.dtype, TN_INTEGERS);
    s.count = 0;
    follow(&s, (derived){.is_same = true}, input);
    for (int next = 0, visits = 0; next < s.count; next++)
        for (const tn_use *use = s.pending[next].value->uses; use && visits++ < MOST_VISITS;
             use = use->next)
            if (use->user->kind != TN_OUTPUT && operand_of(use) >= 0)
                visit(&s, s.pending[next], use->user, operand_of(use));

    tn_shape shape = input->desc.shape;
    if (s.is_integer && !s.usage.longest && shape.rank == 1 && strcasestr(input->name, "len"))
        note_length(&s, first_dynamic_length(input->node->graph));
    s.usage.is_mask =
        (s.usage.is_mask && s.usage.bound != INT64_MAX) || strcasestr(input->name, "mask");
    s.usage.is_flag &= shape.rank >= 0 && tn_shape_span(shape, 0, shape.rank) == 1;
    TN_EACH_USE (use, input)
        s.usage.is_read |= use->user->kind != TN_SHAPE;
    return s.usage;
}
