/* Another runtime lets nobody perturb its inner results. But how much a graph amplifies rounding is
 * the graph's own property, so its result moves by as much as tenon's does:
 *
 *   perturbed = own + (tenon perturbed - tenon plain) */
#include <math.h>

#include "verify/runners/foreign.h"

typedef struct settings {
    const tn_runner *own, *lender;
} settings;

typedef struct program {
    const settings *settings;
    tn_arena *arena;
    tn_graph *graph;
    tn_values fetches;
    void *own, *lender; /* Their states. Few programs ever need the second. */
} program;

static tn_status load(const tn_runner *runner, tn_arena *arena, tn_graph *graph, tn_values fetches,
                      void **state)
{
    const settings *s = runner->context;
    program *p = *state = TN_DUP(arena, program, (&(program){s, arena, graph, fetches}), 1);
    return s->own->load(s->own, arena, graph, fetches, &p->own);
}

static tn_status run(void *state, const tn_run_request *request, const tn_tensor **results)
{
    const program *p = state;
    return p->settings->own->run(p->own, request, results);
}

static bool have_one_type(const tn_tensor *a, const tn_tensor *b)
{
    return a->dtype == b->dtype && tn_shape_equal(a->shape, b->shape);
}

/* Gives a reference. Where an integer has changed, it is the perturbed one. */
static const tn_tensor *moved(tn_pool *pool, const tn_tensor *own, const tn_tensor *plain,
                              const tn_tensor *perturbed)
{
    if (!have_one_type(plain, perturbed))
        return tn_retain(perturbed);
    if (!have_one_type(own, plain) || !tn_dtype_in(own->dtype, TN_REALS))
        return tn_retain(own);
    tn_tensor *result = tn_pool_tensor(pool, own->dtype, own->shape);
    tn_tensor_read(own, 0, own->count, result->data);
    for (int64_t i = 0, size = tn_dtype_info(own->dtype)->size; i < own->count; i++) {
        double change = tn_tensor_real(perturbed, i) - tn_tensor_real(plain, i),
               sum = tn_tensor_real(own, i) + change;
        char *element = (char *)result->data + i * size;
        if (change == 0 || !isfinite(change))
            continue;
        if (tn_dtype_in(own->dtype, TN_FLOATS))
            tn_convert(own->dtype, element, TN_FLOAT64, &sum, 1);
        else
            tn_tensor_read(perturbed, i, 1, element);
    }
    return result;
}

static tn_status run_perturbed(void *state, const tn_run_request *request, tn_tensor_hook hook,
                               void *context, const tn_tensor **results)
{
    program *p = state;
    const tn_runner *lender = p->settings->lender;
    TN_TRY(p->lender ? TN_OK : lender->load(lender, p->arena, p->graph, p->fetches, &p->lender));
    TN_TRY(run(p, request, results));
    const tn_tensor **plain = TN_ARRAY(p->arena, const tn_tensor *, p->fetches.count),
                    **perturbed = TN_ARRAY(p->arena, const tn_tensor *, p->fetches.count);
    bool has_run = lender->run(p->lender, request, plain) == TN_OK &&
                   lender->run_perturbed(p->lender, request, hook, context, perturbed) == TN_OK;
    for (int i = 0; i < p->fetches.count; i++) {
        const tn_tensor *own = results[i];
        results[i] = has_run ? moved(request->pool, own, plain[i], perturbed[i]) : tn_retain(own);
        tn_release(own);
        tn_release(plain[i]);
        tn_release(perturbed[i]);
    }
    return TN_OK;
}

const tn_runner *tn_with_borrowed_noise(tn_arena *arena, const tn_runner *runner,
                                        const tn_runner *lender)
{
    tn_runner both = {load,
                      run,
                      TN_DUP(arena, settings, (&(settings){runner, lender}), 1),
                      .run_perturbed = run_perturbed,
                      .is_foreign = true,
                      .fuses = runner->fuses};
    return TN_DUP(arena, tn_runner, &both, 1);
}
