#include "graph/inputs.h"

#include "graph/dim.h"
#include "graph/tensor.h"

tn_status tn_find_input(const tn_graph *graph, const char *name, tn_value **input)
{
    *input = tn_lookup_value(graph, name);
    if (*input)
        return (*input)->node->kind == TN_INPUT
                   ? TN_OK
                   : tn_fail(TN_INVALID, "'%s' is not an input; cut the graph there to make it one",
                             name);
    tn_suggestions suggestions = {name};
    for (int i = 0; i < graph->inputs.count; i++)
        tn_suggest(&suggestions, tn_value_stem(tn_graph_input(graph, i)));
    if (suggestions.count == 0 && graph->inputs.count > 0)
        return tn_fail(TN_NOT_FOUND, "no input is called '%s'; %s is '%s'", name,
                       graph->inputs.count == 1 ? "the only one" : "the first",
                       tn_value_stem(tn_graph_input(graph, 0)));
    return tn_fail_unknown("input", &suggestions);
}

tn_status tn_check_feed(tn_arena *arena, const tn_value *input, const tn_tensor *tensor)
{
    const tn_desc *wanted = &input->desc;
    if ((!wanted->dtype || wanted->dtype == tensor->dtype) &&
        !tn_shape_differs(wanted->shape, tensor->shape))
        return TN_OK;
    return tn_fail(TN_INVALID, "the input '%s' is %s, but was fed %s", tn_value_stem(input),
                   tn_type_text(arena, wanted->dtype, wanted->shape),
                   tn_type_text(arena, tensor->dtype, tensor->shape));
}
