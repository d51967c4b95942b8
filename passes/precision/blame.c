/* Which roundings an output's error comes from, out of one exact run and one converted run.
 *
 * Each tensor's error is part its own rounding, and part what its operands brought. So the blame
 * for an output flows back through the graph, and each tensor takes its share of what reaches it.
 */
#include <math.h>

#include "passes/precision/plan.h"

enum { BUCKETS = 16, CHUNK = 64 };

/* A count sketch: sums of the elements, with random signs. Two are about as far apart as their
 * tensors, which need not be kept. In a loop it goes on over the iterations. */
typedef struct sketch {
    double sums[BUCKETS];
    uint64_t chunks;
} sketch;

struct tn_trace {
    bool was_seen;
    int64_t count;
    sketch exact, converted;
    double energy, rounding; /* |a|^2, and |a - half(a)|^2. */
    double own, error;       /* Squares too: of the conversion at hand. */
};

/* What overflows counts as lost, and a mask, which may have been raised, as nothing. */
static void read_chunk(const tn_planned_value *v, const tn_tensor *tensor, int64_t first, int count,
                       double *x)
{
    double bound = v->is_mask ? 1e4 : INFINITY;
    tn_tensor_read_as(tensor, first, count, TN_FLOAT64, x);
    for (int i = 0; i < count; i++)
        x[i] = fabs(x[i]) < bound ? x[i] : 0;
}

static void add_chunk(sketch *s, const double *x, int count)
{
    uint64_t signs = tn_mix(++s->chunks);
    for (int i = 0; i < count; i++)
        s->sums[i % BUCKETS] += signs >> i & 1 ? x[i] : -x[i];
}

static void add_energies(tn_trace *t, tn_dtype half, const double *x, int count)
{
    uint16_t halves[CHUNK];
    double y[CHUNK];
    tn_convert(half, halves, TN_FLOAT64, x, count);
    tn_convert(TN_FLOAT64, y, half, halves, count);
    t->count += count;
    for (int i = 0; i < count; i++) {
        double lost = isfinite(y[i]) ? x[i] - y[i] : x[i];
        t->energy += x[i] * x[i];
        t->rounding += lost * lost;
    }
}

static int64_t count_of(const tn_tensor *tensor)
{
    return tn_dtype_in(tensor->dtype, TN_REALS) ? tensor->count : 0;
}

tn_status tn_trace_exact(void *context, const tn_value *value, const tn_tensor *tensor)
{
    enum { MOST_WEIGHTS = 1 << 16 }; /* So many show how the rest round. */
    tn_precision_plan *plan = context;
    tn_planned_value *v = tn_value_in_plan(plan, value);
    if (!v || (v->trace && v->trace->was_seen && value->desc.constant))
        return TN_OK;
    tn_trace *t = v->trace = v->trace ? v->trace : TN_NEW(plan->arena, tn_trace);
    if (!t->was_seen)
        TN_PUSH(plan->arena, plan->traced, v);
    t->was_seen = true;
    int64_t end = tn_min(count_of(tensor), value->desc.constant ? MOST_WEIGHTS : INT64_MAX);
    double x[CHUNK];
    for (int64_t first = 0; first < end; first += CHUNK) {
        int count = (int)tn_min(CHUNK, end - first);
        read_chunk(v, tensor, first, count, x);
        add_chunk(&t->exact, x, count);
        add_energies(t, plan->half, x, count);
    }
    return TN_OK;
}

void tn_trace_converted(tn_planned_value *v, const tn_tensor *tensor)
{
    double x[CHUNK];
    for (int64_t first = 0; v->trace && !v->value->desc.constant && first < count_of(tensor);
         first += CHUNK) {
        int count = (int)tn_min(CHUNK, tensor->count - first);
        read_chunk(v, tensor, first, count, x);
        add_chunk(&v->trace->converted, x, count);
    }
}

void tn_forget_traces(tn_precision_plan *plan)
{
    while (plan->traced.count > 0) {
        tn_planned_value *v = TN_POP(plan->traced);
        *v->trace = (tn_trace){0};
        v->blame = 0;
    }
}

static void measure(const tn_precision_plan *plan, const bool *is_half, tn_planned_value *v)
{
    tn_trace *t = v->trace;
    bool is_cast = v->literal && is_half[v->unit];
    for (const tn_reader *r = v->readers.at; r < v->readers.at + v->readers.count; r++)
        is_cast |= !is_half[v->unit] && is_half[r->node->edge_units[r->edge]];
    bool is_rounded = is_half[v->unit] && tn_node_in_plan(plan, v->value->node)->unit == v->unit &&
                      tn_computes(v->value->node);
    t->own = is_cast || is_rounded ? t->rounding : 0;
    t->error = is_cast ? t->own : 0;
    for (int i = 0; i < BUCKETS && t->converted.chunks > 0; i++)
        t->error += pow(t->exact.sums[i] - t->converted.sums[i], 2);
    t->converted = (sketch){0};
    v->blame = 0;
}

static void add_source(const tn_precision_plan *plan, tn_planned_values *all, const tn_value *value)
{
    tn_planned_value *v = tn_value_in_plan(plan, value);
    if (v && v->trace && v->trace->error > 0)
        TN_PUSH(plan->arena, *all, v);
}

static void add_operands(const tn_precision_plan *plan, tn_planned_values *all, const tn_node *node)
{
    for (int i = 0; i < node->inputs.count; i++)
        add_source(plan, all, tn_input(node, i));
}

/* A body's ports are in its owner's order, counted from the end. */
static void add_port(const tn_precision_plan *plan, tn_planned_values *all, const tn_node *node,
                     int from_end)
{
    if (from_end <= node->inputs.count)
        add_source(plan, all, tn_input(node, node->inputs.count - from_end));
}

static void find_sources(const tn_precision_plan *plan, const tn_value *value,
                         tn_planned_values *all)
{
    const tn_node *node = value->node, *owner = node->graph->owner;
    all->count = 0;
    if (node->kind == TN_CAPTURE)
        add_source(plan, all, owner->captures.at[tn_int(node, "index")]->value);
    else if (node->kind == TN_INPUT && owner)
        add_operands(plan, all, owner);
    else if (tn_node_body_count(node) == 0)
        add_operands(plan, all, node);
    for (int i = 0; i < tn_node_body_count(node); i++)
        add_port(plan, all, tn_node_body(node, i)->result, node->outputs.count - value->index);
}

static double relative_error(const tn_trace *t)
{
    return t->error > 0 ? t->error / fmax(t->energy, t->error) : 0;
}

/* Relative errors add in a product, and about so in most ops. In a sum the absolute ones do, here
 * for one element, since an operand may be broadcast. */
static double weight_of(const tn_planned_value *source, const tn_node *reader)
{
    const tn_trace *t = source->trace;
    bool is_sum = reader->kind == TN_ADD || reader->kind == TN_SUB;
    return is_sum ? t->error / (double)t->count : relative_error(t);
}

static void pass_back(tn_planned_value *v, tn_planned_values from)
{
    const tn_trace *t = v->trace;
    double total = 0, share = from.count == 0 || t->own >= t->error ? 1 : t->own / t->error;
    for (int i = 0; i < from.count; i++)
        total += weight_of(from.at[i], v->value->node);
    share = t->own > 0 ? share : 0;
    for (int i = 0; i < from.count && total > 0; i++)
        from.at[i]->blame += v->blame * (1 - share) * weight_of(from.at[i], v->value->node) / total;
    v->blame *= share;
}

void tn_share_out_blame(tn_precision_plan *plan, const bool *is_half, const tn_value *output)
{
    tn_planned_value *start = tn_value_in_plan(plan, output), *worst = NULL;
    for (int i = 0; i < plan->traced.count; i++) {
        tn_planned_value *v = plan->traced.at[i];
        measure(plan, is_half, v);
        worst = !worst || relative_error(v->trace) > relative_error(worst->trace) ? v : worst;
    }
    start = start && start->trace && start->trace->error > 0 ? start : worst;
    if (start)
        start->blame = 1;
    tn_planned_values from = {0};
    for (int i = plan->traced.count - 1; i >= 0; i--) {
        if (plan->traced.at[i]->blame == 0)
            continue;
        find_sources(plan, plan->traced.at[i]->value, &from);
        pass_back(plan->traced.at[i], from);
    }
}
