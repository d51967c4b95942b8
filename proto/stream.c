/* A model in memory: for a runtime that loads it from there, or for the caller. */
#include "proto/onnx/onnx.h"
#include "proto/proto.h"
#include "proto/tensorflow/graphdef.h"

struct tn_encoded_model {
    tn_serialiser serialiser;
    tn_data_layout layout;
};

typedef struct stream {
    ProtobufCBuffer base;
    FILE *file;
} stream;

static void append_plain(ProtobufCBuffer *base, size_t size, const uint8_t *bytes)
{
    if (size > 0)
        fwrite_unlocked(bytes, size, 1, ((stream *)base)->file);
}

static void pack(const void *layout, ProtobufCBuffer *sink)
{
    protobuf_c_message_pack_to_buffer(((const tn_data_layout *)layout)->message, sink);
}

static tn_status lay_out(tn_encoded_model *e, const char *data_name)
{
    if (tn_model_format(e->serialiser.model) != TN_ONNX)
        return tn_tf_write_graph(&e->serialiser, e->serialiser.model,
                                 (TnTf__Graph **)&e->layout.message);
    TnOnnx__Model *message;
    TN_TRY(tn_onnx_write_model(&e->serialiser, e->serialiser.model, &message));
    bool fits = tn_check_message_size(&e->serialiser, &message->base) == TN_OK;
    e->layout = tn_onnx_lay_out(&e->serialiser, message, !fits);
    e->layout.location->value = (char *)data_name;
    return TN_OK;
}

tn_status tn_encode_model(tn_arena *arena, const tn_model *model, const char *data_name,
                          const tn_encoded_model **encoded, size_t sizes[TN_MODEL_PARTS])
{
    tn_encoded_model *e = TN_NEW(arena, tn_encoded_model);
    e->serialiser = (tn_serialiser){arena, model};
    TN_TRY(lay_out(e, data_name));
    sizes[TN_MESSAGE_PART] = protobuf_c_message_get_packed_size(e->layout.message);
    sizes[TN_DATA_PART] = e->layout.size;
    *encoded = e;
    return tn_check_message_size(&e->serialiser, e->layout.message);
}

void tn_stream_model(const tn_encoded_model *encoded, tn_model_part part, FILE *file)
{
    tn_produce(&encoded->serialiser, part == TN_MESSAGE_PART ? pack : tn_onnx_produce_data,
               &encoded->layout, &(stream){{append_plain}, file}.base, &(int){0});
}

static tn_status pack_into(tn_buffers buffers, const tn_serialiser *serialiser,
                           const tn_message *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    ProtobufCBufferSimple sink = {
        {protobuf_c_buffer_simple_append}, size, .data = buffers.allocate(buffers.allocator, size)};
    if (!sink.data)
        return tn_fail(TN_NO_MEMORY, "out of memory: there is no room for the model's bytes");
    tn_produce(serialiser, pack, &(tn_data_layout){(tn_message *)message}, &sink.base, &(int){0});
    return TN_OK;
}

/* A merge appends to lists. So the later messages hold only further initialisers, or a GraphDef's
 * nodes. */
tn_status tn_pack_model(const tn_encoded_model *encoded, tn_buffers buffers)
{
    const tn_serialiser *serialiser = &encoded->serialiser;
    const tn_message *whole = encoded->layout.message;
    tn_message *part = tn_message_like(serialiser->arena, whole->descriptor, whole), *graph = part;
    TnOnnx__Model *model = (TnOnnx__Model *)TN_ORIGIN(tn_onnx__model, part);
    if (model)
        graph = TN_MESSAGE(serialiser->arena, tn_onnx__graph, model->graph);
    const tn_proto_field *list = tn_field_named(graph, model ? "initializer" : "node");
    const tn_items all = tn_field_items(graph, list);
    const tn_message **items = all.at;
    if (all.count == 0 || protobuf_c_message_get_packed_size(whole) <= buffers.size)
        return pack_into(buffers, serialiser, whole);
    for (size_t first = 0, end = 0;; first = end) {
        if (model)
            model->graph = (TnOnnx__Graph *)graph;
        for (size_t size = 0; end < all.count && (size < buffers.size || end == first);)
            size += protobuf_c_message_get_packed_size(items[end++]);
        tn_field_set(graph, list, items + first, end - first);
        TN_TRY(pack_into(buffers, serialiser, part));
        if (end == all.count)
            return TN_OK;
        protobuf_c_message_init(graph->descriptor, graph);
        protobuf_c_message_init(part->descriptor, part);
    }
}

bool tn_lost_an_output(const tn_model *model)
{
    const TnOnnx__Graph *origin = TN_ORIGIN(tn_onnx__graph, model->graph->origin);
    for (size_t i = 0; origin && i < origin->n_output; i++) {
        const tn_value *value = tn_lookup_value(model->graph, tn_or_empty(origin->output[i]->name));
        if (value && value->output_count == 0)
            return true;
    }
    return false;
}
