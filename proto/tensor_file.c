#include "proto/tensor_file.h"

#include "proto/onnx/onnx.h"
#include "proto/tensorflow/graphdef.h"
#include "proto/wire.h"

typedef enum tensor_format { NO_TENSOR, ONNX_TENSOR, TENSORFLOW_TENSOR } tensor_format;

enum { DIM_TAG = 2 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED };

/* Field 2 is the dtype in ONNX's, after the dims, and the shape in TensorFlow's, after the dtype.
 */
static tensor_format format_of(tn_bytes rest)
{
    tn_wire_field field = {1};
    bool follows_number = false;
    while (field.number == 1) {
        follows_number = field.start && field.type == PROTOBUF_C_WIRE_TYPE_VARINT;
        if (tn_take_field(&rest, &field))
            return NO_TENSOR;
    }
    if (field.number != 2)
        return NO_TENSOR;
    if (field.type == PROTOBUF_C_WIRE_TYPE_VARINT)
        return ONNX_TENSOR;
    bool is_shape = field.payload.size == 0 || *field.payload.data == DIM_TAG;
    return follows_number && is_shape ? TENSORFLOW_TENSOR : NO_TENSOR;
}

bool tn_is_tensor_proto(tn_bytes contents)
{
    return format_of(contents) != NO_TENSOR;
}

static tn_status decode_onnx(tn_arena *arena, const TnOnnx__Tensor *message, tn_named_tensor *array)
{
    if (message->segment) /* A SequenceProto and an OptionalProto have their tensors there. */
        return tn_fail(TN_UNSUPPORTED, "it holds a sequence, an optional or a tensor's segment");
    if (message->data_location == TN_ONNX__LOCATION__EXTERNAL)
        return tn_fail(TN_UNSUPPORTED, "its elements lie in another file; save them in this one");
    array->name = tn_or_empty(message->name);
    return tn_onnx_read_tensor(arena, message, &array->tensor);
}

tn_status tn_decode_tensor_proto(tn_arena *arena, tn_bytes contents, tn_named_tensor *array)
{
    bool is_onnx = format_of(contents) == ONNX_TENSOR;
    tn_message *message;
    TN_TRY_AT(tn_unpack(arena, is_onnx ? &tn_onnx__tensor__descriptor : &tn_tf__tensor__descriptor,
                        contents, &message),
              "not a valid TensorProto");
    *array = (tn_named_tensor){""};
    TN_TRY(is_onnx ? decode_onnx(arena, (const TnOnnx__Tensor *)message, array)
                   : tn_tf_read_tensor(arena, (const TnTf__Tensor *)message, &array->tensor));
    return array->tensor ? TN_OK
                         : tn_fail(TN_UNSUPPORTED, "tenon cannot compute with its tensor's dtype");
}
