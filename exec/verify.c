#include "exec/verify.h"

#include <math.h>

#include "kernels/holder.h"

/* A window is a few nodes, so its rounding is within this many units in the last place. A graph's
 * response to noise varies, so a difference of a few times as much proves nothing. */
enum { WINDOW_ULPS = 200, NOISE_FACTOR = 4 };

typedef struct verifier {
    tn_arena *arena, *kept; /* The latter is for the verdict's strings. */
    const tn_trial *trial;
    tn_tolerance tolerance;
    tn_executor *first, *second;
    tn_values outputs, namesakes;
    tn_verification *result;
    const tn_value *handle; /* An output that is one. */
    bool saw_numbers, saw_variety, saw_nan;
} verifier;

/* The reason is the error's message. */
static tn_status conclude(const verifier *v, tn_verdict verdict, const char *side)
{
    v->result->verdict = verdict;
    v->result->reason = tn_format(v->kept, "%s%s", side, tn_error());
    return TN_OK;
}

static bool is_concluded(const verifier *v)
{
    return v->result->reason != NULL;
}

/* An output is no more exact than the coarsest dtype on the way to it. */
static double coarsest_rtol(const tn_graph *graph, bool is_window)
{
    double rtol = 0;
    TN_EACH_NODE (node, graph) {
        for (int i = 0; i < node->outputs.count && !node->unneeded; i++) {
            const tn_desc *desc = &node->outputs.at[i]->desc;
            double tight = is_window ? WINDOW_ULPS * tn_dtype_info(desc->dtype)->epsilon : INFINITY;
            rtol = desc->constant ? rtol : fmax(rtol, fmin(tn_default_rtol(desc->dtype), tight));
        }
    }
    return rtol;
}

static tn_status feed(tn_executor *executor, const tn_feeds *feeds)
{
    executor->runtime->epoch++; /* Every run draws the same random numbers. */
    for (int i = 0; i < feeds->count; i++) {
        const tn_value *input = tn_lookup_value(executor->graph, feeds->at[i].name);
        if (input && input->node->kind == TN_INPUT)
            TN_TRY(tn_executor_feed(executor, input, feeds->at[i].tensor));
    }
    return TN_OK;
}

static tn_status feed_and_run(tn_executor *executor, const tn_feeds *feeds)
{
    TN_TRY(feed(executor, feeds));
    tn_reset_variables(executor->runtime);
    return tn_executor_run(executor);
}

/* Moves each float up or down by its last bit. */
static const tn_tensor *nudged(tn_arena *arena, const tn_tensor *tensor)
{
    if (!tn_dtype_in(tensor->dtype, TN_FLOATS))
        return tensor;
    double *elements = tn_tensor_converted(arena, tensor, TN_FLOAT64),
           epsilon = tn_dtype_info(tensor->dtype)->epsilon;
    for (int64_t i = 0; i < tensor->count; i++)
        elements[i] *= tn_mix((uint64_t)i) & 1 ? 1 + epsilon : 1 - epsilon;
    return tn_tensor_from(arena, tensor->dtype, tensor->shape, TN_FLOAT64, elements);
}

/* Whether the first graph differs from itself about as much when its inputs barely change. */
static bool is_ill_conditioned(const verifier *v, const tn_feeds *feeds, const tn_value *output,
                               const tn_difference *seen)
{
    const tn_tensor *before = tn_retain(tn_executor_fetch(v->first, output));
    tn_feeds near = {0};
    for (int i = 0; i < feeds->count; i++)
        TN_PUSH(v->arena, near,
                (tn_named_tensor){feeds->at[i].name, nudged(v->arena, feeds->at[i].tensor)});
    if (feed_and_run(v->first, &near) != TN_OK)
        return false;
    tn_difference own = tn_compare(before, tn_executor_fetch(v->first, output), v->tolerance);
    bool is_as_widespread = isfinite(seen->error) || NOISE_FACTOR * own.count >= seen->count;
    return NOISE_FACTOR * own.error >= seen->error && own.other_type == seen->other_type &&
           is_as_widespread;
}

static tn_status explain(verifier *v, const tn_feeds *feeds, int index,
                         const tn_difference *difference)
{
    const tn_value *output = v->outputs.at[index], *diverging = NULL;
    const char *how =
        tn_difference_text(v->arena, tn_executor_fetch(v->first, output),
                           tn_executor_fetch(v->second, v->namesakes.at[index]), difference);
    if (is_ill_conditioned(v, feeds, output, difference)) {
        tn_set_error("the output '%s' differs (%s), but little more than it does when the inputs "
                     "change in their last bit",
                     output->name, how);
        return conclude(v, TN_UNVERIFIED, "");
    }
    TN_TRY(feed(v->first, feeds));
    if (!v->trial->is_window)
        TN_TRY(tn_find_divergence(v->first, v->second, v->tolerance, (tn_tensor_observer){0},
                                  &diverging));
    v->result->first_divergence = (diverging ? diverging : output)->name;
    tn_set_error("%s '%s' differs: %s", v->trial->is_window ? "the tensor" : "the output",
                 output->name, how);
    return conclude(v, TN_FAILED, "");
}

static tn_status compare_outputs(verifier *v, const tn_feeds *feeds)
{
    for (int i = 0; i < v->outputs.count; i++) {
        const tn_tensor *expected = tn_executor_fetch(v->first, v->outputs.at[i]);
        tn_difference d =
            tn_compare(expected, tn_executor_fetch(v->second, v->namesakes.at[i]), v->tolerance);
        v->result->largest_error = fmax(v->result->largest_error, d.error);
        if (tn_differs(&d))
            return explain(v, feeds, i, &d);
        v->handle = tn_dtype_in(expected->dtype, TN_HANDLES) ? v->outputs.at[i] : v->handle;
        v->saw_nan |= d.all_nan;
        v->saw_numbers |= !d.all_nan && expected->count > 0;
        v->saw_variety |= !d.all_nan && !d.all_same && expected->count > 0;
    }
    return TN_OK;
}

static tn_status try_sample(verifier *v, const tn_sample *sample, bool is_given)
{
    tn_status status = feed_and_run(v->first, &sample->feeds);
    if (status == TN_UNSUPPORTED || (status == TN_INVALID && !is_given))
        return conclude(v, TN_UNVERIFIED,
                        status == TN_INVALID ? "the first model does not run on drawn inputs: "
                                             : "");
    TN_TRY(status);

    status = feed_and_run(v->second, &sample->feeds);
    if (status == TN_UNSUPPORTED || status == TN_INVALID)
        return conclude(v, status == TN_INVALID ? TN_FAILED : TN_UNVERIFIED,
                        "the second model does not run: ");
    TN_TRY(status);
    v->result->samples++;
    return compare_outputs(v, &sample->feeds);
}

static tn_status plan_both(verifier *v, tn_runtime *runtime, tn_graph *second)
{
    const tn_run_options *options = v->trial->options;
    const char *device = options->device ? options->device : TN_CPU,
               *second_device = options->second_device ? options->second_device : device;
    tn_graph *first = v->trial->inference->model->graph;
    for (int i = 0; i < tn_graph_output_count(first); i++) {
        tn_value *output = tn_graph_output(first, i), *namesake = tn_graph_output(second, i);
        if (!v->trial->is_window && tn_graph_find_value(second, output->name, &namesake) != TN_OK)
            return conclude(v, TN_FAILED, "the second model lacks an output: ");
        TN_PUSH(v->arena, v->outputs, output);
        TN_PUSH(v->arena, v->namesakes, namesake);
    }
    tn_status status =
        tn_executor_new(runtime, first, device, v->outputs.at, v->outputs.count, &v->first);
    if (status == TN_OK)
        status = tn_executor_new(runtime, second, second_device, v->namesakes.at,
                                 v->namesakes.count, &v->second);
    return status == TN_UNSUPPORTED ? conclude(v, TN_UNVERIFIED, "") : status;
}

static bool wants_another(const tn_trial *t, const tn_sample *first)
{
    return !t->once &&
           (first->has_free_sizes || first->has_flags || (t->sizes && t->sizes->count > 0));
}

/* The second graph may read an input that the first has but does not need. */
static tn_nodes inputs_of_both(const verifier *v)
{
    tn_nodes inputs = {0};
    for (int i = 0; i < v->first->inputs.count; i++)
        TN_PUSH(v->arena, inputs, v->first->inputs.at[i]);
    for (int i = 0; i < v->second->inputs.count; i++) {
        const tn_value *own =
            tn_lookup_value(v->first->graph, tn_output(v->second->inputs.at[i], 0)->name);
        if (own && own->node->kind == TN_INPUT && !v->first->step_of[own->node->id])
            TN_PUSH(v->arena, inputs, own->node);
    }
    return inputs;
}

static tn_status try_samples(verifier *v)
{
    const tn_trial *t = v->trial;
    tn_nodes inputs = inputs_of_both(v);
    tn_sample samples[2] = {0}, *last = NULL;
    for (int i = 0; i < 2 && !is_concluded(v) && (i == 0 || wants_another(t, &samples[0])); i++) {
        tn_drawing how = {t->options, last, t->sizes ? &t->sizes[i] : NULL, t->is_window};
        tn_status status = tn_draw_sample(v->arena, t->inference, &inputs, &how, &samples[i]);
        if (status == TN_UNSUPPORTED)
            return conclude(v, TN_UNVERIFIED, "");
        TN_TRY(status);
        int compared = v->result->samples;
        TN_TRY(try_sample(v, &samples[i],
                          samples[i].feeds.count == t->options->feed_count && !t->is_window));
        last = v->result->samples > compared ? &samples[i] : NULL;
    }
    if (!last || !t->each_tensor.observe)
        return TN_OK;
    TN_TRY(feed(v->first, &last->feeds));
    return tn_find_divergence(v->first, v->second, v->tolerance, t->each_tensor,
                              &(const tn_value *){NULL});
}

tn_status tn_verify_graphs(const tn_trial *trial, tn_verification *verification)
{
    const tn_model *model = trial->inference->model;
    tn_tolerance tolerance = trial->tolerance;
    *verification = (tn_verification){TN_PASSED};
    if (!tolerance.has_rtol)
        tolerance.rtol = coarsest_rtol(model->graph, trial->is_window);
    tolerance.has_rtol |= tolerance.rtol > 0;
    verifier v = {trial->runtime->arena, model->arena, trial, tolerance, .result = verification};
    TN_TRY(plan_both(&v, trial->runtime, trial->second));
    if (v.second)
        TN_TRY(try_samples(&v));
    if (is_concluded(&v))
        return TN_OK;

    if (v.handle) {
        tn_set_error("the output '%s' is a list or a variable, which tenon does not compare",
                     v.handle->name);
        return conclude(&v, TN_UNVERIFIED, "");
    }
    if (v.outputs.count == 0 || (v.saw_nan && !v.saw_numbers)) {
        tn_set_error("%s", v.outputs.count ? "the outputs are all NaN"
                                           : "the first model has no outputs");
        return conclude(&v, TN_UNVERIFIED, "");
    }
    if (!v.saw_variety || v.saw_nan)
        verification->warning = v.saw_nan ? "an output is all NaN"
                                          : "every output is empty or holds one repeated value";
    return TN_OK;
}

const char *tn_verdict_name(tn_verdict verdict)
{
    return verdict == TN_PASSED ? "passed" : verdict == TN_FAILED ? "failed" : "unverified";
}
