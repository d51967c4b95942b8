/* Runs both graphs on one set of inputs. */
#include <math.h>

#include "kernels/holder.h"
#include "verify/verifier.h"

tn_status tn_feed_sample(tn_executor *executor, const tn_feeds *feeds)
{
    executor->runtime->epoch++; /* Every run draws the same random numbers. */
    tn_reset_variables(executor->runtime);
    for (int i = 0; i < executor->inputs.count; i++) {
        const tn_value *input = tn_output(executor->inputs.at[i], 0);
        const tn_tensor *fallback = tn_value_constant(tn_input(input->node, 0));
        if (fallback && executor->feeds[input->id])
            TN_TRY(tn_executor_feed(executor, input, fallback));
    }
    for (int i = 0; i < feeds->count; i++) {
        const tn_value *input = tn_lookup_value(executor->graph, feeds->at[i].name);
        if (input && input->node->kind == TN_INPUT)
            TN_TRY(tn_executor_feed(executor, input, feeds->at[i].tensor));
    }
    return TN_OK;
}

static tn_status run(tn_executor *executor, const tn_feeds *feeds)
{
    TN_TRY(tn_feed_sample(executor, feeds));
    return tn_executor_run(executor);
}

static void release_latest(tn_verifier *v)
{
    for (int i = v->comparison->options->feed_count; i < v->latest.feeds.count; i++)
        tn_release(v->latest.feeds.at[i].tensor);
    v->latest = (tn_input_set){0};
}

static void release_run(tn_executor *executor)
{
    tn_executor_start(executor);
    for (int i = 0; i < executor->graph->inputs.count; i++) {
        const tn_tensor **feed = &executor->feeds[tn_graph_input(executor->graph, i)->id];
        tn_release(*feed);
        *feed = NULL;
    }
}

void tn_release_runs(tn_verifier *v)
{
    release_latest(v);
    release_run(v->first);
    release_run(v->second);
}

/* Such as " at N=2, H=17". */
static const char *sizes_text(const tn_verifier *v)
{
    enum { MOST_SHOWN = 6 };
    tn_sizes own = {0};
    tn_text text = {v->arena};
    for (int i = 0; i < v->inputs.count; i++)
        tn_note_symbols(v->arena, &own, tn_output(v->inputs.at[i], 0)->desc.shape, NULL);
    for (int i = 0; i < tn_min(own.count, MOST_SHOWN); i++) {
        tn_dim size = tn_dim_at_sizes(&v->latest.sizes, own.at[i].symbol);
        if (tn_dim_is_number(size))
            tn_text_printf(&text, "%s%s=%" PRId64, text.size ? ", " : " at ",
                           tn_dim_text(v->arena, own.at[i].symbol), size);
    }
    return tn_text_string(&text);
}

typedef TN_VEC(tn_mismatch) mismatches;

const tn_value *tn_unfilled_output(const tn_verifier *v)
{
    for (int i = 0; i < v->outputs.count; i++)
        if (!v->is_filled[i])
            return v->outputs.at[i];
    return NULL;
}

static void note_error(const tn_verifier *v, const tn_difference *d)
{
    v->result->largest_error = fmax(v->result->largest_error, d->error);
}

/* Returns whether all the numbers are NaN. `has_numbers` is by output. */
static bool compare_outputs(tn_verifier *v, mismatches *found, bool *has_numbers)
{
    bool saw_nan = false, saw_numbers = false;
    tn_criterion local = {v->criterion.tolerance, v->criterion.leniency, .uses_local_scale = true};
    for (int i = 0; i < v->outputs.count; i++) {
        const tn_value *output = v->outputs.at[i];
        const tn_tensor *expected = tn_executor_fetch(v->first, output),
                        *actual = tn_executor_fetch(v->second, v->counterparts.at[i]);
        tn_difference d = tn_compare_by(expected, actual, local);
        if (tn_differs(&d))
            TN_PUSH(v->arena, *found,
                    (tn_mismatch){i, tn_retain(expected), tn_retain(actual),
                                  tn_compare_by(expected, actual, v->criterion)});
        note_error(v, tn_differs(&d) ? &TN_LAST(*found).difference : &d);
        v->handle = tn_dtype_in(expected->dtype, TN_HANDLES) ? output : v->handle;
        saw_nan |= d.all_nan;
        has_numbers[i] = expected->count > 0;
        saw_numbers |= !d.all_nan && has_numbers[i];
        v->saw_variety |=
            local.leniency != TN_NON_FINITE_ALIKE && !d.all_nan && !d.all_same && has_numbers[i];
    }
    v->saw_nan |= saw_nan && saw_numbers;
    return saw_nan && !saw_numbers;
}

static tn_status blame(tn_verifier *v, const tn_mismatch *m)
{
    const tn_value *output = v->outputs.at[m->output], *diverging = output;
    const char *text = tn_difference_text(v->arena, m->expected, m->actual, &m->difference);
    note_error(v, &m->difference);
    if (!v->comparison->is_window)
        TN_TRY(tn_find_divergence(v, output, (tn_tensor_observer){0}, &diverging));
    v->result->first_divergence = diverging->name;
    tn_set_error("the %s '%s' differs%s: %s", v->comparison->is_window ? "tensor" : "output",
                 output->name, sizes_text(v), text);
    return TN_OK;
}

/* Noise in one output is the finding only if no other one differs. */
static tn_status weigh(tn_verifier *v, const mismatches *found, bool are_exact, tn_finding *finding)
{
    const tn_mismatch *noisy = NULL;
    for (int i = 0; i < found->count; i++) {
        tn_mismatch *m = &found->at[i];
        bool is_faint = !tn_differs(&m->difference);
        if (is_faint ? tn_is_cancellation(v, m) : tn_is_noise(v, m, are_exact)) {
            noisy = is_faint ? noisy : m;
            continue;
        }
        *finding = TN_DIFFER;
        v->criterion.uses_local_scale =
            is_faint; /* Inner tensors are measured as the output was. */
        return blame(v, m);
    }
    if (noisy)
        tn_set_error(
            "the output '%s' differs (%s), but little more than it does when the first "
            "model's numbers change in their last bits",
            v->outputs.at[noisy->output]->name,
            tn_difference_text(v->arena, noisy->expected, noisy->actual, &noisy->difference));
    else if (*finding == TN_ALL_NAN)
        tn_set_error("the outputs are all NaN");
    *finding = noisy ? TN_NOISY : *finding;
    return TN_OK;
}

static tn_status judge(tn_verifier *v, const tn_input_spec *spec, tn_finding *finding)
{
    mismatches found = {0};
    bool *has_numbers = TN_ARRAY(v->arena, bool, v->outputs.count);
    v->criterion.uses_local_scale = false;
    *finding = compare_outputs(v, &found, has_numbers) ? TN_ALL_NAN : TN_AGREE;
    tn_status status = weigh(v, &found, spec->mode == TN_INPUTS_TIES, finding);
    for (int i = 0; i < found.count; i++) {
        tn_release(found.at[i].expected);
        tn_release(found.at[i].actual);
    }
    for (int i = 0; i < v->outputs.count && *finding == TN_AGREE; i++) {
        v->is_filled[i] |= has_numbers[i];
        v->saw_reals |= has_numbers[i] &&
                        !tn_dtype_in(v->outputs.at[i]->desc.dtype, TN_INTEGERS | TN_ONLY(TN_BOOL));
    }
    v->result->samples += *finding != TN_ALL_NAN;
    return status;
}

/* Inputs that the caller gave are bad input if the first graph refuses them. */
static tn_status run_both(tn_verifier *v, tn_finding *finding)
{
    const tn_comparison *t = v->comparison;
    bool is_given = !v->latest.is_generated && !t->is_window;
    tn_status status = run(v->first, &v->latest.feeds);
    if (status == TN_UNSUPPORTED || (status == TN_INVALID && !is_given)) {
        *finding = status == TN_INVALID ? TN_REFUSED : TN_CANNOT_RUN;
        if (status == TN_INVALID)
            tn_locate_error("the first model does not run on drawn inputs");
        return TN_OK;
    }
    TN_TRY(status);

    status = run(v->second, &v->latest.feeds);
    if (status != TN_UNSUPPORTED && status != TN_INVALID)
        return status;
    *finding = status == TN_INVALID ? TN_DIFFER : TN_CANNOT_RUN;
    tn_locate_error("the %s not run%s", t->is_window ? "new nodes do" : "second model does",
                    sizes_text(v));
    return TN_OK;
}

/* A window's difference counts only on inputs that it can have. */
static void discard_if_impossible(tn_verifier *v, tn_verification earlier, tn_finding *finding)
{
    const char *reason = tn_strdup(v->arena, tn_error());
    if (!tn_meets_preconditions(v)) {
        *v->result = earlier;
        *finding = TN_REFUSED;
        reason = "the drawn inputs break what the graph demands outside the window";
    }
    tn_set_error("%s", reason);
}

tn_status tn_test_input_set(tn_verifier *v, tn_input_spec spec, tn_finding *finding)
{
    spec.options = v->comparison->options;
    spec.pool = v->comparison->runtime->pool;
    spec.repeats = v->comparison->is_window;
    spec.omits_optionals = spec.options->feed_count > 0;
    release_latest(v);
    tn_status status = tn_generate_inputs(v->arena, v->inference, &v->inputs, &spec, &v->latest);
    *finding = status == TN_UNSUPPORTED ? TN_NO_INPUTS : TN_AGREE;
    if (status != TN_OK)
        return status == TN_UNSUPPORTED ? TN_OK : status;
    tn_verification earlier = *v->result;
    TN_TRY(run_both(v, finding));
    TN_TRY(*finding == TN_AGREE ? judge(v, &spec, finding) : TN_OK);
    if (*finding == TN_DIFFER && v->comparison->is_window)
        discard_if_impossible(v, earlier, finding);
    return TN_OK;
}
