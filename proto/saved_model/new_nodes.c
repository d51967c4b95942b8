/* The names and the nodes that a writer makes. */
#include "proto/saved_model/writer.h"

char *tn_claim_saved_name(tn_saved_writer *w, const char *stem, bool may_be_reserved)
{
    char *name = (char *)stem;
    for (int number = 1; tn_map_get(&w->taken, name) ||
                         (tn_map_get(&w->reserved, name) && (name != stem || !may_be_reserved));
         number++)
        name = tn_format(w->arena, "%s_%d", stem, number);
    return *tn_map_slot(w->arena, &w->taken, name) = name;
}

char *tn_saved_name(tn_saved_writer *w, const char *stem)
{
    return tn_claim_saved_name(w, stem, false);
}

TnTf__Node *tn_saved_node(tn_saved_writer *w, char *name, const char *op, ...)
{
    TnTf__Node *node = TN_MESSAGE(w->arena, tn_tf__node, NULL);
    node->name = name;
    node->op = (char *)op;
    va_list inputs;
    va_start(inputs, op);
    for (char *input; (input = va_arg(inputs, char *));)
        TN_APPEND(w->arena, node, input, input);
    va_end(inputs);
    TN_APPEND(w->arena, w->message->graph_def, node, node);
    return node;
}

TnTf__Node *tn_saved_constant(tn_saved_writer *w, const char *stem, const tn_tensor *tensor)
{
    TnTf__Node *node = tn_saved_node(w, tn_saved_name(w, stem), "Const", NULL);
    tn_add_raw_dtype(w->arena, node, "dtype", tn_dtype_code(TN_TENSORFLOW, tensor->dtype));
    tn_add_raw_attr(w->arena, node, "value", TN_TF__VALUE__VALUE_TENSOR)->tensor =
        tn_tf_write_tensor(w->functions.serialiser, tensor);
    return node;
}

TnTf__Node *tn_saved_word(tn_saved_writer *w, const char *stem, const char *word)
{
    tn_tensor *tensor = tn_tensor_new(w->arena, TN_STRING, tn_scalar_shape());
    *(tn_string *)tensor->data = (tn_string){word, strlen(word)};
    return tn_saved_constant(w, stem, tensor);
}
