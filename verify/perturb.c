#include "verify/perturb.h"

#include <math.h>

#include "base/multiversion.h"

/* The random factors repeat, since drawing one costs more than most kernels spend on an element.
 * The period is prime, so that no axis lines up with it. */
enum { PERIOD = 2053, CHUNK = 256 };

/* From here on, a number stands for infinity in a mask. */
#define MASK_INFINITY 1e30F

/* A tensor's elements, with a complex number as two reals. */
typedef struct reals {
    tn_dtype dtype;
    char *data;
    int64_t count;
} reals;

static reals reals_of(const tn_tensor *tensor)
{
    char *data = (char *)tn_tensor_data(tensor);
    if (tn_dtype_in(tensor->dtype, TN_FLOATS))
        return (reals){tensor->dtype, data, tensor->count};
    return (reals){tensor->dtype == TN_COMPLEX64 ? TN_FLOAT32 : TN_FLOAT64, data,
                   2 * tensor->count};
}

static char *address_of(reals r, int64_t index)
{
    return r.data + index * tn_dtype_info(r.dtype)->size;
}

/* A whole number, or one that leaves half of its bits unused. */
static inline bool is_exact_element(double x, int precision)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return (bits << (12 + precision / 2) == 0) | ((fabs(x) < 0x1p23) & (x == rint(x)));
}

static bool is_exact_tensor(reals r, tn_exactness exact)
{
    double chunk[CHUNK], level = 0;
    for (int64_t done = 0; done < r.count; done += CHUNK) {
        int64_t count = tn_min(CHUNK, r.count - done);
        tn_convert(TN_FLOAT64, chunk, r.dtype, address_of(r, done), count);
        for (int64_t i = 0; i < count; i++) {
            double size = fabs(chunk[i]);
            level = level > 0 ? level : size;
            if (size != floor(size) || (exact != TN_EXACT_INTEGERS && size > 0 && size != level))
                return false;
        }
    }
    return exact != TN_EXACT_ELEMENTS || r.count > 1;
}

/* Less than half a unit would be rounded away, and one unit of a 16-bit float is much already. */
static void draw_deltas(const tn_perturbation *p, uint64_t stream, reals r, double *deltas)
{
    const tn_dtype_facts *facts = tn_dtype_info(r.dtype);
    double ulps = facts->size > 2 ? fabs(p->ulps) : 1,
           delta = copysign(fmax(facts->epsilon * ulps, p->least_delta), p->ulps);
    for (int64_t i = 0; i < tn_min(r.count, PERIOD); i++) {
        double centred = 2 * tn_uniform(stream + p->seed, (uint64_t)i) - 1;
        deltas[i] = delta * (copysign(0.5, centred) + 0.7 * centred);
    }
}

/* The case that large models take. */
TN_MULTIVERSION static void scale_floats(float *x, const double *deltas, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        x[i] *= 1 + (float)deltas[i] * (float)isless(fabsf(x[i]), MASK_INFINITY);
}

/* Returns whether it moved any. It has no branches, so that it becomes vector code. */
TN_MULTIVERSION static bool scale_doubles(double *x, const double *deltas, int64_t count,
                                          tn_dtype dtype, bool keeps_exact_elements)
{
    int precision = -ilogb(tn_dtype_info(dtype)->epsilon);
    double least_normal = dtype == TN_FLOAT16 ? 0x1p-14 : 0;
    int64_t moved = 0;
    for (int64_t i = 0; i < count; i++) {
        double before = x[i], size = fabs(before), shifted = before + deltas[i] * least_normal,
               scaled = size < MASK_INFINITY ? before * (1 + deltas[i]) : before;
        if (keeps_exact_elements)
            scaled = is_exact_element(before, precision) ? before : scaled;
        x[i] = (size > 0) & (size < least_normal) ? shifted : scaled;
        moved += fabs(x[i] - before) > 0;
    }
    return moved > 0;
}

static bool scale_reals(reals r, const double *deltas, bool keeps_exact_elements)
{
    double x[PERIOD];
    tn_convert(TN_FLOAT64, x, r.dtype, r.data, r.count);
    bool has_moved = scale_doubles(x, deltas, r.count, r.dtype, keeps_exact_elements);
    tn_convert(r.dtype, r.data, TN_FLOAT64, x, r.count);
    return has_moved;
}

/* Returns whether it moved any. Those that `are_rounded` move even if they look exact. */
static bool perturb(const tn_perturbation *p, uint64_t stream, reals r, bool are_rounded)
{
    if (!are_rounded && is_exact_tensor(r, p->exact))
        return false;
    bool keeps_exact_elements = p->exact == TN_EXACT_ELEMENTS && !are_rounded,
         is_plain = r.dtype == TN_FLOAT32 && p->exact != TN_EXACT_ELEMENTS, has_moved = is_plain;
    double deltas[PERIOD];
    draw_deltas(p, stream, r, deltas);
    for (int64_t done = 0; done < r.count; done += PERIOD) {
        reals part = {r.dtype, address_of(r, done), tn_min(PERIOD, r.count - done)};
        if (is_plain)
            scale_floats((float *)part.data, deltas, part.count);
        else
            has_moved |= scale_reals(part, deltas, keeps_exact_elements);
    }
    return has_moved;
}

static double largest_finite(tn_dtype dtype)
{
    int exponent = dtype == TN_FLOAT16 ? 15 : dtype == TN_FLOAT64 ? 1023 : 127;
    return ldexp(2 - tn_dtype_info(dtype)->epsilon, exponent);
}

static void replace_infinities(reals r, double magnitude)
{
    double x[CHUNK];
    for (int64_t done = 0; done < r.count; done += CHUNK) {
        int64_t count = tn_min(CHUNK, r.count - done);
        tn_convert(TN_FLOAT64, x, r.dtype, address_of(r, done), count);
        for (int64_t i = 0; i < count; i++)
            x[i] = isinf(x[i]) ? copysign(magnitude, x[i]) : x[i];
        tn_convert(r.dtype, address_of(r, done), TN_FLOAT64, x, count);
    }
}

/* It gives exactly 1 or -1 for numbers that are only near that. */
static bool saturates(const tn_node *node)
{
    return node->kind == TN_ERF || node->kind == TN_TANH || node->kind == TN_SIGMOID;
}

static bool may_overflow(const tn_node *node)
{
    static const tn_kind kinds[] = {TN_ADD, TN_SUB,    TN_MUL,    TN_SQUARE, TN_SQUARED_DIFFERENCE,
                                    TN_POW, TN_REDUCE, TN_MATMUL, TN_EXP};
    for (int i = 0; i < TN_COUNT(kinds); i++)
        if (tn_is(node, kinds[i]))
            return true;
    return false;
}

typedef struct perturbed_run {
    tn_perturbation perturbation;
    tn_arena *arena;
    tn_map has_moved; /* For each graph or body, by value id. */
} perturbed_run;

static bool *has_moved(perturbed_run *run, const tn_value *value)
{
    tn_graph *const *graph = &value->node->graph;
    void **flags =
        tn_map_slot_bytes(run->arena, &run->has_moved, (const void *)graph, sizeof(tn_graph *));
    *flags = *flags ? *flags : TN_ARRAY(run->arena, bool, (*graph)->value_ids);
    return (bool *)*flags + value->id;
}

/* 1 + tiny gives a 1 that looks exact. Sums of inputs that are kept are taken as they look. */
static bool may_absorb(perturbed_run *run, const tn_node *node)
{
    if ((node->kind != TN_ADD && node->kind != TN_SUB) || run->perturbation.keeps_inputs)
        return false;
    for (int i = 0; i < node->inputs.count; i++)
        if (*has_moved(run, tn_input(node, i)))
            return true;
    return false;
}

/* A Cast rounds as it is told to, in any graph. */
static bool is_perturbed(const tn_perturbation *p, const tn_node *node)
{
    if (p->exact == TN_EXACT_ALL_BUT_SATURATING)
        return saturates(node);
    return node->kind != TN_INPUT && node->kind != TN_CAPTURE &&
           (node->kind != TN_CAST || p->exact == TN_EXACT_MASKS);
}

static tn_status perturb_result(void *context, const tn_value *value, const tn_tensor *tensor)
{
    perturbed_run *run = context;
    const tn_perturbation *p = &run->perturbation;
    const tn_node *node = value->node;
    const tn_tensor *held = p->held && !node->graph->owner ? p->held[value->id] : NULL;
    if (held && tn_is_sole_reference(tensor) && tn_shape_equal(held->shape, tensor->shape))
        tn_tensor_read(held, 0, held->count, (void *)tn_tensor_data(tensor));
    if (!tn_dtype_in(tensor->dtype, TN_FLOATS | TN_COMPLEX) || !tn_is_sole_reference(tensor) ||
        !is_perturbed(p, node))
        return TN_OK;
    reals r = reals_of(tensor);
    *has_moved(run, value) = /* exp(tiny) is a 1 that looks exact. */
        perturb(p, tn_mix((uint64_t)value->id), r,
                saturates(node) || node->kind == TN_EXP || may_absorb(run, node));
    if (p->clamps_overflow && may_overflow(node))
        replace_infinities(r, largest_finite(r.dtype));
    return TN_OK;
}

/* Each of the feeds that it returns has a reference. */
static tn_feeds perturb_feeds(tn_arena *arena, perturbed_run *run, const tn_graph *graph,
                              const tn_run_request *request)
{
    const tn_perturbation *p = &run->perturbation;
    tn_feeds feeds = {0};
    for (int i = 0; i < request->feeds.count; i++) {
        tn_named_tensor feed = request->feeds.at[i];
        const tn_value *input = tn_lookup_value(graph, feed.name);
        if (input && tn_dtype_in(feed.tensor->dtype, TN_FLOATS | TN_COMPLEX) && !p->keeps_inputs) {
            tn_tensor *copy = tn_pool_tensor(request->pool, feed.tensor->dtype, feed.tensor->shape);
            tn_tensor_read(feed.tensor, 0, copy->count, copy->data);
            *has_moved(run, input) =
                perturb(p, ~(uint64_t)i, reals_of(copy), p->moves_exact_inputs);
            if (p->clamps_overflow) /* An infinity that was fed is no overflow. */
                replace_infinities(reals_of(copy), NAN);
            feed.tensor = copy;
        } else {
            tn_retain(feed.tensor);
        }
        TN_PUSH(arena, feeds, feed);
    }
    return feeds;
}

const tn_tensor *tn_run_perturbed(tn_arena *arena, const tn_program *program,
                                  tn_run_request request, tn_perturbation perturbation, int fetch)
{
    const tn_runner *runner = program->runner;
    perturbed_run run = {perturbation, arena};
    const tn_tensor **results = TN_ARRAY(arena, const tn_tensor *, program->fetches.count);
    request.hooks_bodies = true;
    request.feeds = perturb_feeds(arena, &run, program->graph, &request);
    tn_status status = runner->run_perturbed ? runner->run_perturbed(program->state, &request,
                                                                     perturb_result, &run, results)
                                             : tn_run_program(program, &request, results);
    const tn_tensor *result = status == TN_OK ? tn_retain(results[fetch]) : NULL;
    tn_release_results(program, results);
    for (int i = 0; i < request.feeds.count; i++)
        tn_release(request.feeds.at[i].tensor);
    return result;
}
