/* The differential test: runs both graphs on one input set, and compares their outputs. */
#include <math.h>

#include "verify/precision/precision.h"
#include "verify/verifier.h"

void tn_release_latest(tn_verifier *v)
{
    for (int i = v->comparison->options->feed_count; i < v->latest.feeds.count; i++)
        tn_release(v->latest.feeds.at[i].tensor);
    v->latest = (tn_input_set){0};
}

/* Such as " at N=2, H=17". */
static const char *sizes_text(const tn_verifier *v)
{
    enum { MOST_SHOWN = 6 };
    tn_sizes read = {0};
    tn_text text = {v->arena};
    for (int i = 0; i < v->inputs.count; i++)
        tn_note_symbols(v->arena, &read, tn_output(v->inputs.at[i], 0)->desc.shape, NULL);
    for (int i = 0; i < tn_min(read.own.count, MOST_SHOWN); i++) {
        tn_dim size = tn_dim_at_sizes(&v->latest.sizes, read.own.at[i]->symbol);
        if (tn_dim_is_number(size))
            tn_text_printf(&text, "%s%s=%" PRId64, text.size ? ", " : " at ",
                           tn_dim_text(v->arena, read.own.at[i]->symbol), size);
    }
    return tn_text_string(&text);
}

typedef TN_VEC(tn_mismatch) mismatches;

/* What one input set gave. */
typedef struct outcome {
    const tn_tensor **results[TN_SIDES];
    mismatches mismatches;
    bool *has_elements;            /* By output. */
    tn_sketch *sketches[TN_SIDES]; /* Or NULL. */
} outcome;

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

/* Returns whether all the numbers are NaN. */
static bool compare_outputs(tn_verifier *v, outcome *o)
{
    bool saw_nan = false, saw_numbers = false;
    tn_criterion local = {v->criterion.tolerance, v->criterion.leniency, .uses_local_scale = true};
    for (int i = 0; i < v->outputs.count; i++) {
        const tn_value *output = v->outputs.at[i];
        const tn_tensor *expected = o->results[TN_FIRST][i], *actual = o->results[TN_SECOND][i];
        tn_difference d = tn_compare_by(expected, actual, local),
                      overall = tn_differs(&d) ? tn_compare_by(expected, actual, v->criterion) : d;
        if (tn_differs(&d))
            TN_PUSH(v->arena, o->mismatches,
                    (tn_mismatch){i, tn_retain(expected), tn_retain(actual), overall,
                                  !tn_differs(&overall)});
        note_error(v, &overall);
        v->handle = tn_is_data(expected) && tn_is_data(actual) ? v->handle : output;
        saw_nan |= d.all_nan;
        o->has_elements[i] = tn_tensor_structure(expected) == TN_SEQUENCE
                                 ? tn_collection_count(expected) > 0
                                 : expected->count > 0;
        saw_numbers |= !d.all_nan && o->has_elements[i];
        v->saw_variety |= local.leniency != TN_NON_FINITE_ALIKE && !d.all_nan && !d.all_same &&
                          o->has_elements[i];
    }
    v->saw_nan |= saw_nan && saw_numbers;
    return saw_nan && !saw_numbers;
}

static void report_mismatch(tn_verifier *v, const tn_mismatch *m, const tn_value *diverging)
{
    const char *text = tn_difference_text(v->arena, m->expected, m->actual, &m->difference);
    note_error(v, &m->difference);
    v->result->first_divergence = diverging->name;
    tn_set_error("the %s '%s' differs%s: %s", v->comparison->is_window ? "tensor" : "output",
                 v->outputs.at[m->output]->name, sizes_text(v), text);
}

/* Inputs that aim at a tie must stay on it. But a smooth function of equal numbers, as a norm of
 * them, may be nothing but rounding, and moving the inputs shows that. */
static bool keeps_inputs(const tn_input_spec *spec, const tn_mismatch *m)
{
    return spec->mode == TN_INPUTS_TIES ||
           (m->is_degenerate && (spec->critical->has_steps || isinf(m->difference.error)));
}

static bool has_halves(const tn_verifier *v)
{
    return !v->comparison->tolerance.has_rtol &&
           v->criterion.tolerance.rtol > tn_default_rtol(TN_FLOAT32);
}

static bool may_have_anywhere(const tn_graph *graph, tn_kind kind)
{
    bool may = tn_may_have(graph, kind);
    TN_EACH_NODE (node, graph)
        for (int i = 0; !may && i < tn_node_body_count(node); i++)
            may = may_have_anywhere(tn_node_body(node, i), kind);
    return may;
}

/* Attention and norms as one op do not round their inner results to 16 bits, as the nodes that
 * spell them out do. */
static bool has_wide_layers(const tn_verifier *v, const tn_mismatch *m)
{
    const tn_graph *second = v->comparison->second;
    return !m->difference.other_type && has_halves(v) && tn_is_on_own_kernels(v) &&
           (may_have_anywhere(second, TN_LAYER_NORM) || may_have_anywhere(second, TN_ATTENTION) ||
            may_have_anywhere(second, TN_MULTI_HEAD_ATTENTION));
}

/* In 16 bits, or far from the usual numbers, the first graph may cancel or overflow where the
 * second does not. But to round large integers, or to cast, may be what it is for. */
static tn_finding judge_rounding(const tn_verifier *v, const tn_mismatch *m,
                                 const tn_input_spec *spec)
{
    bool may_be_large = spec->mode >= TN_INPUTS_TIES && (v->latest.generated_dtypes & TN_INTEGERS);
    bool may_be_better =
        (spec->critical ? !may_be_large : has_halves(v)) && !m->difference.other_type &&
        (tn_is_on_own_kernels(v) || (!spec->critical && !v->programs[TN_FIRST].runner->is_foreign));
    bool is_expected = has_wide_layers(v, m);
    tn_finding finding = may_be_better || is_expected ? tn_hold_against_float64(v, m) : TN_DIFFER;
    if (spec->critical)
        return finding == TN_AGREE || is_expected ? finding : TN_DIFFER;
    return finding == TN_DIFFER || tn_has_suspects(v) ? TN_DIFFER : finding;
}

/* A Softmax over nothing but -inf is not defined. Attention as one op gives zeros there. */
static bool differs_only_where_undefined(const tn_verifier *v, const tn_mismatch *m)
{
    const tn_graph *first = v->programs[TN_FIRST].graph;
    if (m->difference.other_type || !may_have_anywhere(first, TN_SOFTMAX) ||
        !may_have_anywhere(v->comparison->second, TN_ATTENTION) ||
        may_have_anywhere(first, TN_ATTENTION))
        return false;
    tn_criterion criterion = v->criterion;
    criterion.leniency = TN_MAY_OVERFLOW;
    tn_difference rest = tn_compare_by(m->expected, m->actual, criterion);
    return !m->is_local && !tn_differs(&rest);
}

/* A Reshape takes a size that comes out as 0 for "copy". Where that bends the first graph's own
 * result, there is nothing to keep. */
static bool is_bent_by_zero(const tn_verifier *v, const tn_mismatch *m, const tn_input_spec *spec)
{
    tn_shape inferred = v->outputs.at[m->output]->desc.shape, seen = m->expected->shape;
    for (int i = 0;
         spec->critical && m->expected->count == 0 && inferred.rank == seen.rank && i < seen.rank;
         i++)
        if (tn_dim_differs(tn_dim_at_sizes(&v->latest.sizes, inferred.dims[i]), seen.dims[i]))
            return true;
    return false;
}

/* What the sites show on equal operands overrules what the far end of the graphs suggests. For
 * TN_DIFFER it sets `diverging`. */
static tn_status classify(tn_verifier *v, tn_mismatch *m, const tn_input_spec *spec,
                          tn_finding *finding, const tn_value **diverging)
{
    const tn_value *output = *diverging = v->outputs.at[m->output];
    m->is_degenerate = spec->mode == TN_INPUTS_FILLED || spec->mode == TN_INPUTS_MIXED;
    bool are_inputs_exact = keeps_inputs(spec, m);
    *finding = differs_only_where_undefined(v, m) ? TN_AGREE
                                                  : tn_classify_mismatch(v, m, are_inputs_exact);
    if (v->comparison->is_window && *finding != TN_AGREE && has_wide_layers(v, m) &&
        tn_hold_against_float64(v, m) != TN_DIFFER)
        *finding = TN_AGREE;
    if (v->comparison->is_window || *finding == TN_AGREE)
        return TN_OK;
    const tn_value *blamed = *finding == TN_NOISY ? tn_blame_site(v, output) : NULL;
    if (blamed ||
        (*finding == TN_NOISY && tn_diverges_before_quantisers(v, output, are_inputs_exact)))
        *finding = TN_DIFFER;
    *diverging = blamed;
    if (blamed || *finding != TN_DIFFER)
        return TN_OK;
    *finding = is_bent_by_zero(v, m, spec) ? TN_AGREE : judge_rounding(v, m, spec);
    if (*finding == TN_AGREE && !spec->critical)
        v->result->warning = "an output of the first model is far from its result in float64, "
                             "which the second gives";
    if (*finding == TN_NOISY)
        m->excuse = "the first model is much farther from its own result in float64";
    if (*finding == TN_DIFFER && !spec->critical && has_wide_layers(v, m) &&
        m->difference.error <= TN_NEAR_MISS && !tn_has_suspects(v)) {
        m->excuse = "little more than the rounding inside a layer explains";
        m->is_near_miss = true;
        *finding = TN_NOISY;
    }
    if (*finding != TN_DIFFER)
        return TN_OK;
    v->criterion.uses_local_scale = m->is_local; /* For the inner tensors too. */
    TN_TRY(tn_find_divergence(v, output, (tn_tensor_observer){0}, diverging));
    if (tn_only_amplifies(v, *diverging, spec->critical)) {
        v->criterion.uses_local_scale = false;
        m->excuse = "only because a node that both models have amplifies their rounding";
        *finding = TN_NOISY;
    }
    return TN_OK;
}

/* Too much for a comparison in a wider dtype to settle. Not so if it is the first graph that is
 * off, as where its x * x overflows and a norm as one op does not. */
static bool is_gross(const tn_verifier *v, const tn_mismatch *m)
{
    return !m->is_near_miss && (v->comparison->is_window || !has_wide_layers(v, m) ||
                                tn_hold_against_float64(v, m) == TN_DIFFER);
}

/* Noise in one output is the finding only if no other one differs. */
static tn_status classify_mismatches(tn_verifier *v, const mismatches *found,
                                     const tn_input_spec *spec, tn_finding *finding)
{
    const tn_mismatch *noisy = NULL;
    for (int i = 0; i < found->count; i++) {
        tn_mismatch *m = &found->at[i];
        tn_finding own;
        const tn_value *diverging;
        TN_TRY(classify(v, m, spec, &own, &diverging));
        noisy = own == TN_NOISY ? m : noisy;
        v->saw_gross_noise = v->saw_gross_noise || (own == TN_NOISY && is_gross(v, m));
        if (own == TN_DIFFER) {
            *finding = TN_DIFFER;
            report_mismatch(v, m, diverging);
            return TN_OK;
        }
    }
    if (noisy)
        tn_set_error(
            "the output '%s' differs (%s), but %s", v->outputs.at[noisy->output]->name,
            tn_difference_text(v->arena, noisy->expected, noisy->actual, &noisy->difference),
            noisy->excuse);
    else if (*finding == TN_ALL_NAN)
        tn_set_error("the outputs are all NaN");
    *finding = noisy ? TN_NOISY : *finding;
    return TN_OK;
}

static tn_status judge(tn_verifier *v, const outcome *o, const tn_input_spec *spec,
                       tn_finding *finding)
{
    tn_status status = classify_mismatches(v, &o->mismatches, spec, finding);
    for (int i = 0; i < o->mismatches.count; i++) {
        tn_release(o->mismatches.at[i].expected);
        tn_release(o->mismatches.at[i].actual);
    }
    for (int i = 0; i < v->outputs.count && *finding == TN_AGREE; i++) {
        v->is_filled[i] |= o->has_elements[i];
        v->saw_reals |= o->has_elements[i] &&
                        !tn_dtype_in(v->outputs.at[i]->desc.dtype, TN_INTEGERS | TN_ONLY(TN_BOOL));
    }
    v->result->samples += *finding != TN_ALL_NAN;
    return status;
}

static tn_status run_side(const tn_verifier *v, const outcome *o, int side)
{
    const tn_program *program = &v->programs[side];
    tn_run_request request = tn_latest_request(v);
    return o->sketches[side]
               ? program->runner->run_perturbed(program->state, &request, tn_take_sketch,
                                                o->sketches[side], o->results[side])
               : tn_run_program(program, &request, o->results[side]);
}

static bool run_together(const tn_verifier *v, const outcome *o)
{
    tn_run_request request = tn_latest_request(v);
    return v->pair &&
           v->programs[TN_FIRST].runner->run_both(
               v->pair, &request, o->sketches[TN_FIRST] ? tn_take_sketch : NULL,
               (void *[]){o->sketches[TN_FIRST], o->sketches[TN_SECOND]}, o->results) == TN_OK;
}

/* Inputs that the caller gave are bad input if the first graph refuses them. */
static tn_status run_both(tn_verifier *v, const outcome *o, tn_finding *finding)
{
    const tn_comparison *t = v->comparison;
    bool is_fed = !v->latest.is_generated && !t->is_window;
    if (run_together(v, o))
        return TN_OK;
    tn_status status = run_side(v, o, TN_FIRST);
    if (status == TN_UNSUPPORTED || (status == TN_INVALID && !is_fed)) {
        *finding = status == TN_INVALID ? TN_REFUSED : TN_CANNOT_RUN;
        if (status == TN_INVALID)
            tn_locate_error("the first model does not run on drawn inputs");
        return TN_OK;
    }
    TN_TRY(status);

    status = run_side(v, o, TN_SECOND);
    if (status != TN_UNSUPPORTED && status != TN_INVALID)
        return status;
    *finding = status == TN_INVALID ? TN_DIFFER : TN_CANNOT_RUN;
    tn_locate_error("the %s not run%s", t->is_window ? "new nodes do" : "second model does",
                    sizes_text(v));
    return TN_OK;
}

/* The best to align by are those of a run in which the graphs agreed. */
static void keep_sketches(const tn_verifier *v, const outcome *o)
{
    tn_examination *e = v->examination;
    if (!o->sketches[TN_FIRST] || (e->have_agreed && o->mismatches.count > 0))
        return;
    e->have_agreed = o->mismatches.count == 0;
    for (int side = 0; side < TN_SIDES; side++)
        e->sketches[side] = o->sketches[side];
}

static void note_sizes(const tn_verifier *v)
{
    const char *text = sizes_text(v), *known = v->result->sizes;
    if (*text && !(known && strstr(known, text + strlen(" at "))))
        v->result->sizes = tn_format(v->comparison->inference->model->arena, "%s%s%s",
                                     known ? known : "", known ? "; " : "", text + strlen(" at "));
}

/* Only the outputs that differ are held during the further runs that judge them. */
static tn_status test_latest(tn_verifier *v, const tn_input_spec *spec, tn_finding *finding)
{
    outcome o = {.has_elements = TN_ARRAY(v->arena, bool, v->outputs.count)};
    bool is_ordinary = !spec->critical && !v->comparison->is_window,
         sketches = is_ordinary && tn_is_on_own_kernels(v) && !v->examination->alignment;
    for (int side = 0; side < TN_SIDES; side++) {
        o.results[side] = TN_ARRAY(v->arena, const tn_tensor *, v->outputs.count);
        o.sketches[side] =
            sketches ? TN_ARRAY(v->arena, tn_sketch, v->programs[side].graph->value_ids) : NULL;
    }
    tn_status status = run_both(v, &o, finding);
    bool have_run = status == TN_OK && *finding == TN_AGREE;
    if (have_run && v->comparison->conversion) {
        status = tn_judge_conversion(v, o.results, finding);
        have_run = false;
    }
    v->criterion.uses_local_scale = false;
    if (have_run && compare_outputs(v, &o))
        *finding = TN_ALL_NAN;
    if (have_run && is_ordinary && *finding == TN_AGREE) {
        keep_sketches(v, &o);
        note_sizes(v);
    }
    for (int side = 0; side < TN_SIDES; side++)
        tn_release_results(&v->programs[side], o.results[side]);
    TN_TRY(have_run ? judge(v, &o, spec, finding) : status);
    tn_examination *e = v->examination;
    if (have_run && o.sketches[TN_FIRST] && e->sketches[TN_FIRST] == o.sketches[TN_FIRST])
        e->have_agreed |= *finding == TN_AGREE; /* Small elements may pass on a closer look. */
    return TN_OK;
}

/* A window's difference counts only on inputs that it can have. */
static void discard_if_impossible(tn_verifier *v, tn_verification earlier, tn_finding *finding)
{
    const char *reason = tn_strdup(v->arena, tn_error());
    if (!tn_meets_preconditions(v)) {
        *v->result = earlier;
        *v->comparison->needs_surroundings = true;
        *finding = TN_REFUSED;
        reason = "the drawn inputs break what the graph demands outside the window";
    }
    tn_set_error("%s", reason);
}

tn_status tn_test_input_set(tn_verifier *v, tn_input_spec spec, tn_finding *finding)
{
    spec.options = v->comparison->options;
    spec.pool = v->comparison->pool;
    spec.repeats = v->comparison->is_window;
    spec.omits_optionals = spec.options->feed_count > 0;
    if (v->inference == v->comparison->inference) {
        v->columns =
            v->columns ? v->columns : tn_find_vocabularies(v->arena, v->inference->model->graph);
        spec.columns = v->columns;
    }
    tn_release_latest(v);
    tn_status status = tn_generate_inputs(v->arena, v->inference, &v->inputs, &spec, &v->latest);
    *finding = status == TN_UNSUPPORTED ? TN_NO_INPUTS : TN_AGREE;
    if (status != TN_OK)
        return status == TN_UNSUPPORTED ? TN_OK : status;
    tn_verification earlier = *v->result;
    TN_TRY(test_latest(v, &spec, finding));
    if (*finding == TN_AGREE && v->result->largest_error > 1) /* It was the first graph's. */
        v->result->largest_error = earlier.largest_error;
    if (*finding == TN_DIFFER && v->comparison->is_window)
        discard_if_impossible(v, earlier, finding);
    return TN_OK;
}
