/* One walk in the order of a run. A tensor is an activation if it follows from an input, and lives
 * from its producer to its last reader. All else follows from weights. */
#include "infer/model_cost.h"

#include <math.h>

#include "graph/control.h"
#include "graph/frames.h"
#include "infer/shape_rules.h"

/* Which step needs most memory may depend on the sizes. The peak is the maximum of those that do at
 * some of these trials, in which each symbol has a size from 1 to 2^LARGEST_POWER. */
enum { TRIALS = 64, LARGEST_POWER = 12 };

typedef struct trial_sizes {
    const tn_expr *symbol;
    float at[TRIALS]; /* 0 until it is needed. */
} trial_sizes;

typedef struct census {
    tn_arena *scratch;
    tn_model *model;
    TN_VEC(tn_node_cost) nodes;
    int loops;
    tn_map trip_counts; /* By loop or frame. */
    tn_map tried;       /* The dims that have been held against the peaks. */
    tn_dim peaks[TRIALS], most_fixed;
    double peak_values[TRIALS];
    trial_sizes sizes[61]; /* A cache, by the symbol's id. */
    bool overflows;
} census;

double tn_dim_at(tn_dim dim, double (*size_of)(const void *, const tn_expr *), const void *context)
{
    const tn_expr *expr = tn_expr_of(dim);
    if (!expr)
        return dim == TN_UNKNOWN ? NAN : (double)dim;
    double value = expr->form == TN_FORM_SYMBOL ? size_of(context, expr) : 0;
    for (int i = 0; i < expr->count; i++) {
        double part =
            (double)expr->terms[i].factor * tn_dim_at(expr->terms[i].operand, size_of, context);
        value = i == 0                           ? (double)expr->constant + part
                : expr->form == TN_FORM_SUM      ? value + part
                : expr->form == TN_FORM_PRODUCT  ? value * part
                : expr->form == TN_FORM_QUOTIENT ? floor(value / part)
                : expr->form == TN_FORM_MIN      ? fmin(value, part)
                                                 : fmax(value, part);
    }
    return value;
}

typedef struct trial {
    census *census;
    int number;
} trial;

/* All are 1 in the first trial. In the others, multiples of an irrational number spread them. */
static double size_in_trial(const void *context, const tn_expr *symbol)
{
    const trial *t = context;
    trial_sizes *known = &t->census->sizes[symbol->id % TN_COUNT(t->census->sizes)];
    if (known->symbol != symbol)
        *known = (trial_sizes){symbol};
    float *size = &known->at[t->number];
    if (*size == 0)
        *size = (float)round(exp2(LARGEST_POWER * fmod(t->number * sqrt(2.5 + symbol->id), 1)));
    return *size;
}

static void note_live_bytes(census *c, tn_dim bytes)
{
    c->overflows |= bytes == TN_UNKNOWN;
    if (tn_dim_is_number(bytes))
        c->most_fixed = tn_max(c->most_fixed, bytes);
    if (!tn_expr_of(bytes) || tn_map_get_bytes(&c->tried, &bytes, sizeof bytes))
        return;
    *tn_map_slot_bytes(c->scratch, &c->tried, TN_DUP(c->scratch, tn_dim, &bytes, 1), sizeof bytes) =
        c;
    for (int i = 0; i < TRIALS; i++) {
        double value = tn_dim_at(bytes, size_in_trial, &(trial){c, i});
        if (value > c->peak_values[i]) {
            c->peak_values[i] = value;
            c->peaks[i] = bytes;
        }
    }
}

static tn_dim peak_of(const census *c)
{
    tn_dim peak = 0;
    for (int i = 0; i < TRIALS; i++)
        peak = tn_dim_max(peak,
                          c->peak_values[i] > (double)c->most_fixed ? c->peaks[i] : c->most_fixed);
    return c->overflows ? TN_UNKNOWN : peak;
}

static bool is_known(tn_dim dim)
{
    return dim != TN_UNKNOWN && !tn_dim_lost_at(dim);
}

static bool runs_once(const tn_node *owner)
{
    return owner->kind == TN_CALL || owner->kind == TN_IF || owner->kind == TN_CASE;
}

/* Whether a While hands that variable on as it got it. */
static bool is_invariant(const tn_node *loop, int index)
{
    const tn_graph *body = tn_body(loop, "body");
    const tn_value *next = tn_graph_output(body, index);
    while (next && next->node->kind == TN_IDENTITY)
        next = tn_input(next->node, 0);
    return next == tn_graph_input(body, index);
}

/* The outer value that a body's input or capture always is, or NULL. */
static const tn_value *outer_value(const tn_node *node)
{
    const tn_node *owner = node->graph->owner;
    if (node->kind == TN_CAPTURE)
        return owner->captures.at[tn_int(node, "index")]->value;
    for (int i = 0; owner->understood && i < node->graph->inputs.count; i++)
        if (node->graph->inputs.at[i] == node &&
            (runs_once(owner) || (owner->kind == TN_WHILE && is_invariant(owner, i))))
            return tn_input(owner, tn_first_argument(owner) + i);
    return NULL;
}

/* An input with a default is a weight, as old exporters list those. */
static bool is_fed(const bool *is_active_outside, const tn_node *node)
{
    if ((node->kind != TN_CAPTURE && node->kind != TN_INPUT) || tn_input(node, 0))
        return false;
    const tn_value *outer = is_active_outside ? outer_value(node) : NULL;
    return !outer || is_active_outside[outer->node->id];
}

static bool reads_activation(const bool *is_active, const tn_node *node)
{
    for (int i = 0; i < node->inputs.count + node->captures.count; i++)
        if (tn_edge_source(node, i) && is_active[tn_edge_source(node, i)->id])
            return true;
    return false;
}

/* Single numbers, masks and short lists of sizes are no parameters. */
static int64_t parameters_of(const tn_node *node)
{
    const tn_attr *attr = node->kind == TN_CONST      ? tn_find_attr(node, "value")
                          : node->kind == TN_VARIABLE ? tn_find_attr(node, "_initial_value")
                                                      : NULL;
    if (!attr || !tn_attr_is(attr, TN_ATTR_TENSOR, false))
        return 0;
    const tn_tensor *t = attr->tensors[0];
    bool are_sizes = (t->dtype == TN_INT64 || t->dtype == TN_INT32) && t->count <= TN_SMALL_TENSOR;
    return are_sizes || t->dtype == TN_BOOL || t->dtype == TN_STRING || tn_tensor_shape(t).rank == 0
               ? 0
               : t->count;
}

/* Sizes that are worked out from shapes take none, nor do handles. */
static tn_dim bytes_of(const tn_value *value)
{
    const tn_desc *d = &value->desc;
    if (!*value->name || d->elements || d->constant || d->dtype == TN_VARIANT ||
        d->dtype == TN_RESOURCE || d->dtype == TN_STRING)
        return 0;
    if (d->dtype == TN_UNTYPED || d->shape.rank < 0)
        return TN_UNKNOWN;
    tn_dim count = tn_dim_as_named(tn_shape_span(d->shape, 0, d->shape.rank));
    return tn_dim_mul((tn_dim)tn_dtype_size(tn_without_ref(d->dtype)), count);
}

static tn_dim multiply_adds_of(census *c, tn_node *node)
{
    tn_product_rule *products = tn_kind_row_of(node->kind).products;
    if (!products || !node->understood)
        return products || !node->op ? TN_UNKNOWN : 0;
    tn_call call = tn_describe_call(c->scratch, node);
    call.params = (void *)node->params;
    for (int i = 0; i < node->outputs.count; i++)
        call.out[i] = node->outputs.at[i]->desc;
    return tn_dim_as_named(products(&call));
}

static tn_dim trip_symbol(census *c, const void *loop)
{
    void **symbol = tn_map_slot_bytes(c->scratch, &c->trip_counts,
                                      TN_DUP(c->scratch, const void *, &loop, 1), sizeof loop);
    if (!*symbol)
        *symbol = (void *)tn_expr_of(
            tn_dim_named(c->model->dims, tn_format(c->scratch, "iterations_%d", ++c->loops)));
    return tn_dim_for(*symbol);
}

/* How often a node's bodies run for each time that it does; TN_UNKNOWN if only a run tells. */
static tn_dim trips_of(census *c, tn_node *node)
{
    if (runs_once(node))
        return 1;
    if (!node->understood)
        return TN_UNKNOWN;
    tn_call call = tn_describe_call(c->scratch, node);
    if (node->kind == TN_LOOP) {
        bool never_breaks = tn_graph_input(tn_body(node, "body"), 1)->desc.constant &&
                            (!tn_input(node, 1) || tn_operand_scalar(&call, 1) == 1);
        tn_dim most = never_breaks && tn_input(node, 0) ? tn_operand_scalar(&call, 0) : TN_UNKNOWN;
        return tn_dim_max(most, 0);
    }
    if (node->kind != TN_SCAN_LOOP || tn_scan_of(node).is_batched)
        return TN_UNKNOWN;
    tn_scan scan = tn_scan_of(node);
    tn_shape shape = call.in[scan.states]->shape;
    int64_t axis = tn_scan_setting(scan.input_axes, 0);
    return shape.rank < 1 ? TN_UNKNOWN : shape.dims[axis < 0 ? axis + shape.rank : axis];
}

typedef struct walk {
    bool *is_active;    /* By node id. */
    int64_t *unapplied; /* By node id: the parameters behind a node that is not. */
    int *readers;       /* By value id: those still to run. */
    tn_dim *held;       /* By value id: its share of `live`. */
    tn_dim live;
    const bool *is_active_outside;
} walk;

static void release(walk *w, const tn_value *value)
{
    if (w->readers[value->id] == 0 && w->held[value->id] != 0) {
        w->live = tn_dim_sub(w->live, w->held[value->id]);
        w->held[value->id] = 0;
    }
}

/* What enters a body is held by its owner. Returns whether all sizes are known. */
static bool hold_results(walk *w, const tn_node *node)
{
    bool are_known = true;
    bool enters = is_fed(w->is_active_outside, node);
    w->is_active[node->id] = enters || reads_activation(w->is_active, node);
    if (!w->is_active[node->id] || node->unneeded || (node->graph->owner && enters))
        return true;
    for (int i = 0; i < node->outputs.count; i++) {
        const tn_value *value = node->outputs.at[i];
        tn_dim bytes = bytes_of(value);
        are_known &= is_known(bytes) || value->use_count == 0;
        w->readers[value->id] = value->use_count;
        w->held[value->id] = is_known(bytes) ? bytes : 0;
        w->live = tn_dim_add(w->live, w->held[value->id]);
    }
    return are_known;
}

/* Returns the parameters that came with the operands. */
static int64_t release_operands(walk *w, const tn_node *node)
{
    int64_t parameters = 0;
    for (int i = 0; i < node->inputs.count + node->captures.count; i++) {
        const tn_value *value = tn_edge(node, i)->value;
        if (!value)
            continue;
        parameters += w->unapplied[value->node->id];
        w->unapplied[value->node->id] = 0;
        w->readers[value->id]--;
        release(w, value);
    }
    for (int i = 0; i < node->outputs.count; i++)
        release(w, node->outputs.at[i]);
    return parameters;
}

static tn_status count_graph(census *c, tn_graph *graph, tn_dim runs, const walk *outer,
                             tn_dim *total);

/* Of several branches, the costliest counts. */
static tn_status count_bodies(census *c, tn_node *node, tn_dim runs, const walk *w, tn_dim *total)
{
    tn_dim trips = tn_dim_as_named(trips_of(c, node)), all = 0;
    runs = tn_dim_mul(runs, is_known(trips) ? trips : trip_symbol(c, node));
    for (int i = 0; i < tn_node_body_count(node); i++) {
        tn_dim one = 0;
        TN_TRY(count_graph(c, tn_node_body(node, i), runs, w, &one));
        all = node->kind == TN_IF || node->kind == TN_CASE ? tn_dim_max(all, one)
                                                           : tn_dim_add(all, one);
    }
    *total = tn_dim_add(*total, all);
    return TN_OK;
}

static tn_status count_graph(census *c, tn_graph *graph, tn_dim runs, const walk *outer,
                             tn_dim *total)
{
    tn_nodes order;
    tn_schedule schedule = {0};
    TN_TRY(tn_sort_nodes(c->scratch, graph, &order));
    if (tn_has_frames(graph))
        TN_TRY(tn_schedule_graph(c->scratch, graph,
                                 tn_mark_needed(c->scratch, graph, &graph->result, 1), &schedule));
    walk w = {TN_ARRAY(c->scratch, bool, graph->node_ids),
              TN_ARRAY(c->scratch, int64_t, graph->node_ids),
              TN_ARRAY(c->scratch, int, graph->value_ids),
              TN_ARRAY(c->scratch, tn_dim, graph->value_ids),
              outer->live,
              outer->is_active};
    int *rows = TN_ARRAY(c->scratch, int, order.count);
    for (int i = 0; i < graph->inputs.count; i++) /* The caller has them all from the start. */
        hold_results(&w, graph->inputs.at[i]);

    for (int i = 0; i < order.count; i++) {
        tn_node *node = order.at[i];
        tn_node_cost row = {node};
        tn_dim own_runs = node->unneeded ? 0 : runs, each = multiply_adds_of(c, node);
        for (const tn_frame *frame = schedule.frame_of ? schedule.frame_of[node->id] : NULL;
             frame && frame->outer; frame = frame->outer)
            own_runs = tn_dim_mul(own_runs, trip_symbol(c, frame));
        bool is_sized = node->kind == TN_INPUT || hold_results(&w, node);
        row.is_uncounted = !node->unneeded && (!is_sized || !is_known(each));
        row.multiply_adds = is_known(each) ? tn_dim_mul(own_runs, each) : 0;
        row.live_bytes = w.live;
        *total = tn_dim_add(*total, row.multiply_adds);
        note_live_bytes(c, w.live);
        if (tn_node_body_count(node) > 0)
            TN_TRY(count_bodies(c, node, own_runs, &w, total));
        int64_t parameters = parameters_of(node) + release_operands(&w, node);
        *(w.is_active[node->id] ? &row.parameters : &w.unapplied[node->id]) = parameters;
        rows[i] = c->nodes.count;
        TN_PUSH(c->model->arena, c->nodes, row);
    }
    for (int i = 0; i < order.count; i++)
        c->nodes.at[rows[i]].parameters += w.unapplied[order.at[i]->id];
    return TN_OK;
}

tn_status tn_count_cost(tn_arena *scratch, tn_model *model, tn_cost *cost)
{
    census c = {scratch, model};
    *cost = (tn_cost){0};
    TN_TRY(count_graph(&c, model->graph, 1, &(walk){0}, &cost->multiply_adds));
    cost->peak_bytes = peak_of(&c);
    cost->nodes = c.nodes.at;
    cost->node_count = c.nodes.count;
    for (int i = 0; i < c.nodes.count; i++) {
        cost->parameters += c.nodes.at[i].parameters;
        cost->uncounted += c.nodes.at[i].is_uncounted;
    }
    return TN_OK;
}
