#include "graph/control.h"

#include "graph/dialect.h"

tn_graph *tn_body(const tn_node *node, const char *name)
{
    return tn_own_attr(node, name)->graphs[0];
}

int tn_first_argument(const tn_node *node)
{
    return node->kind == TN_IF || node->kind == TN_CASE;
}

tn_shape tn_counter_shape(const tn_graph *body, int input)
{
    static const tn_dim one = 1;
    return (tn_shape){tn_find_attr(body->inputs.at[input], "shape")->shapes[0].rank == 1, &one};
}

tn_scan tn_scan_of(const tn_node *node)
{
    bool is_batched = tn_find_attr_def(node->op, "directions");
    int inputs = (int)tn_clamp(tn_int(node, "num_scan_inputs"), 0, TN_MAX_OUTPUTS);
    int states = node->inputs.count - is_batched - inputs;
    return (tn_scan){is_batched,
                     states,
                     inputs,
                     node->outputs.count - states,
                     tn_ints(node, "scan_input_axes"),
                     tn_ints(node, is_batched ? "directions" : "scan_input_directions"),
                     tn_ints(node, "scan_output_axes"),
                     tn_ints(node, "scan_output_directions")};
}

static tn_status check_body(const tn_graph *body, int inputs, int outputs)
{
    if (body->inputs.count == inputs && body->outlets.count == outputs)
        return TN_OK;
    return tn_fail(TN_INVALID, "a body has %d inputs and %d outputs, where %d and %d are needed",
                   body->inputs.count, body->outlets.count, inputs, outputs);
}

static tn_status check_call(const tn_node *node)
{
    const tn_graph *body = tn_node_body(node, 0);
    if (!node->graph->model->dialect->has_optional_arguments)
        return check_body(body, node->inputs.count, node->outputs.count);
    for (int i = 0; i < body->inputs.count; i++)
        if (!tn_input(node, i) && tn_graph_input(body, i)->uses)
            return tn_fail(TN_INVALID, "input %d is left out, but the function reads it", i);
    return check_body(body, (int)tn_max(node->inputs.count, body->inputs.count),
                      (int)tn_max(node->outputs.count, body->outlets.count));
}

static tn_status check_loop(const tn_node *node)
{
    int inputs = node->inputs.count, outputs = node->outputs.count;
    if (node->kind == TN_WHILE) {
        TN_TRY(check_body(tn_body(node, "cond"), inputs, 1));
        return check_body(tn_body(node, "body"), inputs, inputs);
    }
    if (node->kind == TN_LOOP) {
        if (outputs < inputs - 2)
            return tn_fail(TN_INVALID, "it has fewer outputs than variables");
        return check_body(tn_body(node, "body"), (int)tn_max(inputs, 2), outputs + 1);
    }
    tn_scan scan = tn_scan_of(node);
    if (scan.states < 0 || scan.outputs < 0)
        return tn_fail(TN_INVALID, "num_scan_inputs does not fit its inputs and outputs");
    return check_body(tn_body(node, "body"), scan.states + scan.inputs, outputs);
}

tn_status tn_check_bodies(const tn_node *node)
{
    if (node->kind == TN_CALL)
        return check_call(node);
    if (node->kind == TN_LIST_MAP)
        return check_body(tn_body(node, "body"), node->inputs.count, node->outputs.count);
    if (node->kind != TN_IF && node->kind != TN_CASE)
        return check_loop(node);
    for (int i = 0; i < tn_node_body_count(node); i++)
        TN_TRY(check_body(tn_node_body(node, i), node->inputs.count - 1, node->outputs.count));
    return TN_OK;
}

/* To TensorFlow's If and While, a scalar is true unless it is zero or the empty string, and any
 * other tensor unless it is empty. */
tn_status tn_truth_of(const tn_node *node, const tn_tensor *tensor, bool *truth)
{
    bool is_lenient =
        node->graph->model->dialect->has_lenient_conditions && node->kind != TN_SWITCH;
    if (is_lenient && tensor->shape.rank > 0) {
        *truth = tensor->count > 0;
    } else if (is_lenient && tensor->dtype == TN_STRING) {
        *truth = ((const tn_string *)tn_tensor_data(tensor))->size > 0;
    } else if (tensor->count == 1 && tensor->dtype == TN_BOOL) {
        *truth = *(const uint8_t *)tn_tensor_data(tensor) != 0;
    } else if (is_lenient && tn_dtype_in(tensor->dtype, TN_REALS)) {
        double number;
        tn_convert(TN_FLOAT64, &number, tensor->dtype, tn_tensor_data(tensor), 1);
        *truth = number != 0;
    } else {
        return tn_fail(TN_INVALID, "the condition must be one bool, not %" PRId64 " of %s",
                       tensor->count, tn_dtype_label(tensor->dtype));
    }
    return TN_OK;
}

tn_status tn_choose_branch(const tn_node *node, const tn_tensor *selector, tn_graph **branch)
{
    if (node->kind == TN_IF) {
        bool truth;
        TN_TRY(tn_truth_of(node, selector, &truth));
        *branch = tn_body(node, truth ? "then_branch" : "else_branch");
        return TN_OK;
    }
    if (selector->dtype != TN_INT32 || selector->count != 1)
        return tn_fail(TN_INVALID, "the branch index must be one int32");
    int index = *(const int32_t *)tn_tensor_data(selector), count = tn_node_body_count(node);
    *branch = tn_node_body(node, index >= 0 && index < count ? index : count - 1);
    return TN_OK;
}
