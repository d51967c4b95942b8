/* A deep model may amplify a harmless change of rounding to just past the tolerance. Then both
 * graphs are compared again in a wider dtype, where a fault remains and rounding does not. */
#include "verify/verifier.h"

enum { MOST_WIDENED = 1 << 29 }; /* Elements of constants. */

#define HALVES (TN_ONLY(TN_FLOAT16) | TN_ONLY(TN_BFLOAT16))

typedef struct widening {
    tn_arena *arena;
    tn_dtype_set narrow;
    tn_dtype wide;
    tn_map tensors; /* Both graphs have most of their weights in common. */
    int64_t elements;
} widening;

static const tn_tensor *wide_tensor(widening *w, const tn_tensor *tensor)
{
    if (!tn_dtype_in(tensor->dtype, w->narrow))
        return tensor;
    uintptr_t address = (uintptr_t)tensor;
    void **wide = tn_map_slot_bytes(w->arena, &w->tensors, TN_DUP(w->arena, uintptr_t, &address, 1),
                                    sizeof address);
    if (!*wide && (w->elements += tensor->count) <= MOST_WIDENED) {
        tn_tensor *made = *wide = tn_tensor_header(w->arena, w->wide, tensor->shape);
        made->data = tn_tensor_converted(w->arena, tensor, w->wide);
    }
    return *wide ? *wide : tensor;
}

static void widen_attr(widening *w, tn_attr *attr)
{
    bool is_onnx_code =
        attr->kind == TN_ATTR_INT && (tn_streq(attr->name, "to") || tn_streq(attr->name, "dtype"));
    if (attr->kind == TN_ATTR_TENSOR) {
        const tn_tensor **tensors = TN_ARRAY(w->arena, const tn_tensor *, attr->count);
        for (int i = 0; i < attr->count; i++)
            tensors[i] = wide_tensor(w, attr->tensors[i]);
        attr->tensors = tensors;
    } else if (attr->kind == TN_ATTR_DTYPE || is_onnx_code) {
        int64_t *codes = TN_DUP(w->arena, int64_t, attr->ints, attr->count);
        for (int i = 0; i < attr->count; i++)
            if (tn_dtype_in(is_onnx_code ? tn_dtype_from_code(TN_ONNX, codes[i])
                                         : (tn_dtype)codes[i],
                            w->narrow))
                codes[i] = is_onnx_code ? tn_dtype_code(TN_ONNX, w->wide) : (int)w->wide;
        attr->ints = codes;
    }
}

static void widen_graph(widening *w, tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        for (int i = 0; i < node->attrs.count; i++)
            widen_attr(w, &node->attrs.at[i]);
        for (int i = 0; i < tn_node_body_count(node); i++)
            widen_graph(w, tn_node_body(node, i));
    }
}

static tn_status wide_copy(widening *w, const tn_graph *graph, tn_evaluator evaluator,
                           tn_inference **inference)
{
    tn_model *copy = tn_model_like(w->arena, graph->model);
    copy->assumes_finite = graph->model->assumes_finite;
    tn_graph_copy(copy->graph, graph);
    widen_graph(w, copy->graph);
    *inference = tn_inference_new(w->arena, copy, evaluator);
    return w->elements <= MOST_WIDENED ? tn_infer_graph(*inference, copy->graph) : TN_UNSUPPORTED;
}

static const tn_named_tensor *wide_feeds(widening *w, const tn_named_tensor *feeds, int count)
{
    tn_named_tensor *wide = TN_DUP(w->arena, tn_named_tensor, feeds, count);
    for (int i = 0; i < count; i++)
        wide[i].tensor = wide_tensor(w, feeds[i].tensor);
    return wide;
}

static tn_run_options wide_options(widening *w, tn_run_options options)
{
    tn_feed_set *sets = TN_DUP(w->arena, tn_feed_set, options.feed_sets, options.feed_set_count);
    for (int i = 0; i < options.feed_set_count; i++)
        sets[i].feeds = wide_feeds(w, sets[i].feeds, sets[i].count);
    options.feed_sets = sets;
    options.feeds = wide_feeds(w, options.feeds, options.feed_count);
    return options;
}

static bool has_halves(const tn_graph *graph)
{
    TN_EACH_NODE (node, graph)
        if (node->outputs.count > 0 && tn_dtype_in(tn_output(node, 0)->desc.dtype, HALVES))
            return true;
    return false;
}

static tn_status compare_widened(const tn_verifier *v, widening *w, const tn_run_options *options,
                                 tn_verification *result)
{
    const tn_comparison *t = v->comparison;
    tn_run_options fed = wide_options(w, *options);
    tn_inference *first, *second;
    TN_TRY(wide_copy(w, t->inference->model->graph, t->inference->evaluator, &first));
    TN_TRY(wide_copy(w, t->second, t->inference->evaluator, &second));
    tn_comparison wide = *t;
    wide.inference = first;
    wide.second = second->model->graph;
    wide.options = &fed;
    wide.tolerance = v->criterion.tolerance; /* Folded constants keep their rounding. */
    wide.each_tensor = (tn_tensor_observer){0};
    wide.finding = NULL;
    return tn_verify_graphs(&wide, result);
}

/* A tolerance that is given, as that of the wide comparison is, is a demand on the outputs as they
 * are. */
bool tn_agree_when_widened(const tn_verifier *v, const tn_run_options *options)
{
    const tn_comparison *t = v->comparison;
    if (v->saw_gross_noise || t->is_window || t->tolerance.has_rtol || t->tolerance.has_atol)
        return false;
    tn_model *model = t->inference->model;
    widening w = has_halves(model->graph) ? (widening){v->arena, HALVES, TN_FLOAT32}
                                          : (widening){v->arena, TN_ONLY(TN_FLOAT32), TN_FLOAT64};
    const char *reason = tn_strdup(v->arena, tn_error());
    tn_verification wide;
    bool agree = compare_widened(v, &w, options, &wide) == TN_OK && wide.verdict == TN_PASSED;
    tn_set_error("%s", reason);
    if (agree)
        *v->result = (tn_verification){
            TN_PASSED, .samples = wide.samples, .largest_error = wide.largest_error,
            .warning = tn_format(model->arena,
                                 "that is with both models computing in %s; as it is, the first "
                                 "amplifies rounding to %.2g times the tolerance",
                                 tn_dtype_label(w.wide), v->result->largest_error)};
    return agree;
}
