/* Which tensors go into the data file, and where. */
#include "proto/onnx/onnx.h"

enum {
    SMALLEST_EXTERNAL = 1024,
    ALIGNMENT = 64,
    PAGE = 4096, /* Runtimes can map a large tensor that starts on one. */
    LARGE = 1 << 20,
};

typedef struct placer {
    tn_arena *arena;
    tn_data_layout layout;
    size_t largest_sizes; /* In bytes: what may be sizes stays inside up to this. */
} placer;

static TnOnnx__Entry *new_entry(tn_arena *arena, const char *key, size_t number)
{
    TnOnnx__Entry *entry = TN_MESSAGE(arena, tn_onnx__entry, NULL);
    entry->key = (char *)key;
    entry->value = tn_format(arena, "%zu", number);
    return entry;
}

/* Floats in a list lie in memory just as raw data would. */
static ProtobufCBinaryData bytes_of(const TnOnnx__Tensor *t)
{
    if (t->n_float_data && !t->raw_data.len)
        return (ProtobufCBinaryData){t->n_float_data * sizeof(float), (uint8_t *)t->float_data};
    return t->raw_data;
}

/* Shape inference reads sizes, axes and indices as a model loads, and looks in no other file. They
 * may reach their op through a body, a function or a folded node, so this goes by the type. */
static bool may_be_sizes(const TnOnnx__Tensor *tensor)
{
    tn_dtype dtype = tn_dtype_from_code(TN_ONNX, tensor->data_type);
    return dtype == TN_INT64 || (dtype == TN_INT32 && tensor->n_dims <= 1);
}

static void move_out(placer *p, TnOnnx__Tensor *tensor)
{
    tn_data_layout *l = &p->layout;
    ProtobufCBinaryData bytes = bytes_of(tensor);
    if (bytes.len < SMALLEST_EXTERNAL || (may_be_sizes(tensor) && bytes.len <= p->largest_sizes))
        return;
    size_t padding = -l->size % (bytes.len < LARGE ? ALIGNMENT : PAGE);
    TN_PUSH(p->arena, l->pieces, (tn_placed_bytes){padding, bytes});
    TN_APPEND(p->arena, tensor, external_data, l->location);
    TN_APPEND(p->arena, tensor, external_data, new_entry(p->arena, "offset", l->size + padding));
    TN_APPEND(p->arena, tensor, external_data, new_entry(p->arena, "length", bytes.len));
    TN_SET(tensor, data_location, TN_ONNX__LOCATION__EXTERNAL);
    tensor->has_raw_data = false;
    tensor->n_float_data = 0;
    l->size += padding + bytes.len;
}

/* Runtimes follow only initialisers and Constants: no sparse tensor, and no other attribute. */
static tn_status move_weights_out(void *context, tn_message *message)
{
    const TnOnnx__Graph *graph = TN_ORIGIN(tn_onnx__graph, message);
    const TnOnnx__Node *node = TN_ORIGIN(tn_onnx__node, message);
    for (size_t i = 0; graph && i < graph->n_initializer; i++)
        move_out(context, graph->initializer[i]);
    if (node && tn_streq(tn_or_empty(node->op_type), "Constant") && node->n_attribute == 1 &&
        node->attribute[0]->t)
        move_out(context, node->attribute[0]->t);
    return TN_OK;
}

static tn_status move_in(void *context, tn_message *message)
{
    TnOnnx__Tensor *tensor = (TnOnnx__Tensor *)TN_ORIGIN(tn_onnx__tensor, message);
    if (tensor) {
        tensor->n_external_data = 0;
        tensor->has_data_location = false;
    }
    return TN_OK;
}

static tn_data_layout lay_out(tn_arena *arena, const TnOnnx__Model *message, bool has_data_file,
                              size_t largest_sizes)
{
    TnOnnx__Model *copy = tn_message_copy(arena, &message->base);
    placer p = {arena, {&copy->base, new_entry(arena, "location", 0)}, largest_sizes};
    (void)tn_visit_messages(&copy->base, move_in, NULL);
    if (has_data_file)
        (void)tn_visit_messages(&copy->graph->base, move_weights_out, &p);
    for (size_t i = 0; has_data_file && i < copy->n_functions; i++)
        (void)tn_visit_messages(&copy->functions[i]->base, move_weights_out, &p);
    return p.layout;
}

tn_data_layout tn_onnx_lay_out(const tn_serialiser *serialiser, const TnOnnx__Model *message,
                               bool has_data_file)
{
    static const size_t limits[] = {SIZE_MAX, LARGE, 0};
    tn_data_layout layout;
    for (int i = 0; i < TN_COUNT(limits); i++) {
        layout = lay_out(serialiser->arena, message, has_data_file, limits[i]);
        if (!has_data_file || tn_check_message_size(serialiser, layout.message) == TN_OK)
            break;
    }
    return layout;
}

void tn_onnx_produce_data(const void *layout, ProtobufCBuffer *sink)
{
    static const uint8_t zeros[PAGE];
    const tn_data_layout *l = layout;
    for (int i = 0; i < l->pieces.count; i++) {
        tn_placed_bytes piece = l->pieces.at[i];
        sink->append(sink, piece.padding, zeros);
        sink->append(sink, piece.bytes.len, piece.bytes.data);
    }
}
