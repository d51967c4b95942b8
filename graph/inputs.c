#include "graph/inputs.h"

#include "graph/dim.h"
#include "graph/handle.h"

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

tn_structure tn_structure_of(const tn_desc *desc)
{
    const tn_contents *contents = desc->dtype == TN_VARIANT ? desc->contents : NULL;
    return !contents             ? TN_NO_COLLECTION
           : contents->optional  ? TN_OPTIONAL
           : contents->key_dtype ? TN_MAP
                                 : TN_SEQUENCE;
}

const tn_contents *tn_optional_of(tn_arena *arena, tn_desc value, bool may_be_filled)
{
    tn_contents contents = {TN_UNTYPED,         TN_UNKNOWN,
                            may_be_filled,      tn_unknown_shape(),
                            tn_unknown_shape(), .optional = TN_DUP(arena, tn_desc, &value, 1)};
    return TN_DUP(arena, tn_contents, &contents, 1);
}

/* A plain value passes for an optional that holds it. */
static bool fits(const tn_desc *wanted, const tn_tensor *tensor)
{
    const tn_contents *contents = wanted->contents;
    tn_structure structure = tn_structure_of(wanted);
    if (structure == TN_OPTIONAL)
        return !tn_present_value(tensor) || fits(contents->optional, tn_present_value(tensor));
    if (!structure)
        return (!wanted->dtype || wanted->dtype == tensor->dtype) &&
               !tn_shape_differs(wanted->shape, tensor->shape);
    if (structure != tn_tensor_structure(tensor))
        return false;
    if (structure == TN_MAP)
        return tn_collection_item(tensor, 0)->dtype == contents->key_dtype &&
               tn_collection_item(tensor, 1)->dtype == contents->dtype;
    for (int64_t i = 0; i < tn_collection_count(tensor); i++)
        if (!fits(&(tn_desc){contents->dtype, .shape = contents->shape},
                  tn_collection_item(tensor, i)))
            return false;
    return true;
}

static const char *desc_text(tn_arena *arena, const tn_desc *desc)
{
    const tn_contents *c = desc->contents;
    switch (tn_structure_of(desc)) {
    case TN_OPTIONAL:
        return tn_format(arena, "%s or nothing", desc_text(arena, c->optional));
    case TN_SEQUENCE:
        return tn_format(arena, "a sequence of %s", tn_type_text(arena, c->dtype, c->shape));
    case TN_MAP:
        return tn_format(arena, "a map from %s to %s", tn_dtype_label(c->key_dtype),
                         tn_dtype_label(c->dtype));
    default:
        return tn_type_text(arena, desc->dtype, desc->shape);
    }
}

tn_status tn_check_feed(tn_arena *arena, const tn_value *input, const tn_tensor *tensor)
{
    const tn_desc *wanted = tn_declared_collection(input) ? input->declared : &input->desc;
    if (fits(wanted, tensor))
        return TN_OK;
    return tn_fail(TN_INVALID, "the input '%s' is %s, but was fed %s", tn_value_stem(input),
                   desc_text(arena, wanted), tn_data_text(arena, tensor));
}
