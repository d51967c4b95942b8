/* From the graph to a GraphDef. */
#include "graph/params/state.h"
#include "proto/tensorflow/graphdef.h"

/* TensorFlow trusts recorded shapes, and refuses a graph that contradicts them. */
static bool recorded_shapes_hold(const tn_node *node, const tn_attr *recorded)
{
    if (node->graph->model->shapes_stale)
        return false;
    if (recorded->kind != TN_ATTR_SHAPE)
        return true;
    if (recorded->count != node->outputs.count)
        return false;
    for (int i = 0; i < recorded->count; i++)
        if (tn_shape_is_outdated(recorded->shapes[i], node->outputs.at[i]->desc.shape))
            return false;
    return true;
}

/* It also refuses a node that is to be placed with a missing one. */
static tn_attr without_missing_nodes(tn_arena *arena, const tn_graph *graph, tn_attr classes)
{
    static const char prefix[] = "loc:@";
    size_t skipped = strlen(prefix);
    tn_string *kept = TN_ARRAY(arena, tn_string, classes.count);
    int count = 0;
    for (int i = 0; i < classes.count; i++) {
        tn_string entry = classes.strings[i];
        if (strncmp(entry.data, prefix, skipped) != 0 ||
            tn_lookup_node(graph, entry.data + skipped, entry.size - skipped))
            kept[count++] = entry;
    }
    return count == classes.count ? classes
                                  : (tn_attr){classes.name, TN_ATTR_STRING, true, count, {kept}};
}

/* Without the attribute, TensorFlow would take a loop to keep the shapes of its inputs. */
static tn_attr without_shapes(tn_arena *arena, tn_attr attr)
{
    tn_shape *shapes = TN_ARRAY(arena, tn_shape, attr.count);
    for (int i = 0; i < attr.count; i++)
        shapes[i] = tn_unknown_shape();
    return (tn_attr){attr.name, TN_ATTR_SHAPE, true, attr.count, {shapes}};
}

/* Brings the attribute up to date; false if nothing of it is to be written. */
static bool revise_attr(tn_arena *arena, const tn_node *node, tn_attr *attr)
{
    if (node->graph->model->shapes_stale && tn_is(node, TN_CONTROL) &&
        tn_streq(attr->name, "output_shapes"))
        *attr = without_shapes(arena, *attr);
    if (attr->name[0] != '_')
        return true;
    if (tn_streq(attr->name, "_output_shapes"))
        return recorded_shapes_hold(node, attr);
    if (tn_streq(attr->name, "_class") && attr->kind == TN_ATTR_STRING) {
        *attr = without_missing_nodes(arena, node->graph, *attr);
        return attr->count > 0;
    }
    return !tn_attr_is_private(attr);
}

static tn_status check_dtypes(const tn_attr *attr)
{
    for (int i = 0; attr->kind == TN_ATTR_DTYPE && i < attr->count; i++)
        if (tn_dtype_in((tn_dtype)attr->ints[i], TN_NARROW))
            return tn_fail(TN_UNSUPPORTED, "tenon has %s only in ONNX",
                           tn_dtype_name((tn_dtype)attr->ints[i]));
    return TN_OK;
}

/* A call of a function that was made for it has no attributes to hand on. */
static tn_status write_op(tn_tf_writer *w, const tn_node *node, TnTf__Node *message)
{
    message->op = (char *)node->op_name;
    if (tn_is_direct_call(node)) {
        tn_attr body = *tn_own_attr(node, TN_BODY);
        TN_TRY(tn_tf_refer_to_functions(w, node, &body));
        message->op = (char *)body.callees[0].name;
    }
    bool is_specialised = tn_map_get(&w->names.taken, message->op);
    message->n_attr = 0;
    message->attr = TN_ARRAY(w->serialiser->arena, TnTf__Attr *, node->attrs.count);
    for (int i = 0; i < node->attrs.count; i++) {
        tn_attr attr = node->attrs.at[i];
        if ((is_specialised && attr.name[0] != '_') ||
            !revise_attr(w->serialiser->arena, node, &attr))
            continue;
        if (attr.kind == TN_ATTR_GRAPH || attr.kind == TN_ATTR_FUNCTION)
            TN_TRY(tn_tf_refer_to_functions(w, node, &attr));
        TN_TRY(check_dtypes(&attr));
        message->attr[message->n_attr++] = tn_tf_write_attr(w->serialiser, &attr);
    }
    return TN_OK;
}

/* A first output is `node`, unless the file spelled it `node:0`. */
static const char *spelling_of(tn_arena *arena, const tn_node *node, int index)
{
    if (node->graph->owner)
        return tn_tf_spell_in_function(arena, tn_input(node, index));
    const TnTf__Node *origin = TN_ORIGIN(tn_tf__node, node->origin);
    const tn_value *value = tn_input(node, index);
    bool had_port =
        origin && (size_t)index < origin->n_input && tn_streq(origin->input[index], value->name);
    bool needs_port = value->index > 0 || strchr(value->node->name, ':');
    return needs_port || had_port ? value->name : value->node->name;
}

static tn_status write_inputs(tn_arena *arena, const tn_node *node, TnTf__Node *message)
{
    message->n_input = 0;
    message->input = TN_ARRAY(arena, char *, node->inputs.count + node->controls.count);
    for (int i = 0; i < node->inputs.count; i++) {
        if (!tn_input(node, i))
            return tn_fail(TN_INVALID, "input %d is left out", i);
        message->input[message->n_input++] = (char *)spelling_of(arena, node, i);
    }
    for (int i = 0; i < node->controls.count; i++)
        message->input[message->n_input++] =
            tn_format(arena, "^%s", node->controls.at[i]->value->node->name);
    return TN_OK;
}

static const char *fault_in_name(const char *name)
{
    return tn_string_fault(&tn_tf__node__descriptor,
                           (tn_bytes){(const uint8_t *)name, strlen(name)});
}

/* The text form and the API take names that a GraphDef does not. */
static tn_status check_names(const tn_node *node)
{
    if (*node->domain && !tn_is_direct_call(node))
        return tn_fail(TN_INVALID, "a GraphDef has no domain such as '%s'", node->domain);
    bool is_faulty = fault_in_name(node->name) || fault_in_name(node->op_name) ||
                     fault_in_name(node->device) || *node->name == '^';
    for (int i = 0; i < node->attrs.count; i++)
        is_faulty |= fault_in_name(node->attrs.at[i].name) != NULL;
    return is_faulty ? tn_fail(TN_INVALID, "names in a GraphDef must be UTF-8, and no node's may "
                                           "start with '^'")
                     : TN_OK;
}

static tn_status write_node(tn_tf_writer *w, const tn_node *node, TnTf__Node **written)
{
    if (tn_own_attr(node, TN_INITIAL_VALUE) && !w->has_loader)
        return tn_fail(TN_UNSUPPORTED, "a GraphDef has no room for a variable's value; the pass "
                                       "'freeze' turns it into a constant");
    const tn_attr *obstacle = tn_own_attr(node, TN_UNWRITABLE);
    if (tn_attr_is(obstacle, TN_ATTR_STRING, false) &&
        (!w->has_loader || node->kind == TN_VARIABLE))
        return tn_fail(TN_UNSUPPORTED, "it would not work in %s: %s",
                       w->has_loader ? "a new SavedModel" : "a GraphDef",
                       obstacle->strings[0].data);
    TN_TRY(node->origin ? TN_OK : check_names(node));
    TnTf__Node *message = *written = TN_MESSAGE(w->serialiser->arena, tn_tf__node, node->origin);
    if (!tn_streq(tn_or_empty(message->op), node->op_name))
        message->experimental_type = NULL;
    message->name = (char *)node->name;
    message->device = tn_string_field(message->device, node->device);
    TN_TRY(write_op(w, node, message));
    return write_inputs(w->serialiser->arena, node, message);
}

tn_status tn_tf_write_nodes(tn_tf_writer *w, const tn_graph *graph, TnTf__Node ***nodes,
                            size_t *count)
{
    TN_TRY(tn_check_connected(graph));
    *nodes = TN_ARRAY(w->serialiser->arena, TnTf__Node *, graph->node_count);
    *count = 0;
    TN_EACH_NODE (node, graph)
        if (node->kind != TN_UNCONNECTED && !(node->kind == TN_INPUT && graph->owner))
            TN_TRY_NODE(write_node(w, node, &(*nodes)[(*count)++]), node);
    return TN_OK;
}

tn_status tn_tf_write_graph(tn_serialiser *serialiser, const tn_model *model, TnTf__Graph **message)
{
    TnTf__Graph *graph = *message = TN_MESSAGE(serialiser->arena, tn_tf__graph, model->origin);
    bool would_be_empty = !model->graph->first && !graph->versions; /* As a failed download is. */
    if (would_be_empty || model->version != (graph->versions ? graph->versions->producer : 0)) {
        graph->versions = TN_MESSAGE(serialiser->arena, tn_tf__versions, graph->versions);
        TN_SET(graph->versions, producer, (int32_t)model->version);
    }
    tn_tf_writer writer = {serialiser};
    TN_TRY(tn_tf_write_nodes(&writer, model->graph, &graph->node, &graph->n_node));
    tn_tf_write_library(&writer, model, graph);
    return TN_OK;
}
