#include "verify/wide_copy.h"

const tn_tensor *tn_wide_tensor(tn_widening *w, const tn_tensor *tensor)
{
    if (!tn_dtype_in(tensor->dtype, w->narrow))
        return tensor;
    uintptr_t address = (uintptr_t)tensor;
    void **wide = tn_map_slot_bytes(w->arena, &w->tensors, TN_DUP(w->arena, uintptr_t, &address, 1),
                                    sizeof address);
    if (!*wide && (w->elements += tensor->count) <= w->most_elements) {
        tn_tensor *made = *wide = tn_tensor_header(w->arena, w->wide, tensor->shape);
        made->data = tn_tensor_converted(w->arena, tensor, w->wide);
    }
    return *wide ? *wide : tensor;
}

static void widen_attr(tn_widening *w, tn_attr *attr)
{
    bool is_onnx_code =
        attr->kind == TN_ATTR_INT && (tn_streq(attr->name, "to") || tn_streq(attr->name, "dtype"));
    if (attr->kind == TN_ATTR_TENSOR) {
        const tn_tensor **tensors = TN_ARRAY(w->arena, const tn_tensor *, attr->count);
        for (int i = 0; i < attr->count; i++)
            tensors[i] = tn_wide_tensor(w, attr->tensors[i]);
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

static void widen_args(const tn_widening *w, tn_args *args)
{
    *args = (tn_args){TN_DUP(w->arena, tn_arg, args->at, args->count), args->count};
    for (int i = 0; i < args->count; i++)
        args->at[i].dtype = tn_dtype_in(args->at[i].dtype, w->narrow) ? w->wide : args->at[i].dtype;
}

/* A function that is called by its name is an op, whose signature has the dtypes. */
static const tn_op *wide_signature(const tn_widening *w, const tn_op *op)
{
    tn_op *wide = TN_DUP(w->arena, tn_op, op, 1);
    widen_args(w, &wide->inputs);
    widen_args(w, &wide->outputs);
    return wide;
}

static void widen_graph(tn_widening *w, tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        if (node->kind == TN_CALL)
            node->op = wide_signature(w, node->op);
        for (int i = 0; i < node->attrs.count; i++)
            widen_attr(w, &node->attrs.at[i]);
        for (int i = 0; i < tn_node_body_count(node); i++)
            widen_graph(w, tn_node_body(node, i));
    }
}

tn_status tn_wide_copy(tn_widening *w, const tn_graph *graph, tn_evaluator evaluator,
                       tn_inference **inference)
{
    tn_model *copy = tn_model_like(w->arena, graph->model);
    copy->assumes_finite = graph->model->assumes_finite;
    tn_graph_copy(copy->graph, graph);
    widen_graph(w, copy->graph);
    *inference = tn_inference_new(w->arena, copy, evaluator);
    return w->elements <= w->most_elements ? tn_infer_graph(*inference, copy->graph)
                                           : TN_UNSUPPORTED;
}
