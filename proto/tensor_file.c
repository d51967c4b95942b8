#include "proto/tensor_file.h"

#include <sys/stat.h>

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

static tn_status check_writable(tn_arena *arena, const char *path, const tn_tensor *tensor)
{
    if (!tn_dtype_code(TN_ONNX, tensor->dtype))
        return tn_fail(TN_INVALID, "ONNX's TensorProto cannot hold a %s tensor",
                       tn_dtype_label(tensor->dtype));
    tn_bytes old;
    if (!tn_is_stream(path) && tn_map_file(arena, path, &old) == TN_OK && old.size > 0 &&
        !tn_is_tensor_proto(old))
        return tn_fail(TN_INVALID, "the file that is there is no TensorProto, and would be lost");
    return TN_OK;
}

static tn_status write_tensor(tn_arena *arena, const char *path, tn_named_tensor array)
{
    tn_serialiser serialiser = {arena};
    TnOnnx__Tensor *message = tn_onnx_write_tensor(&serialiser, array.tensor);
    message->name = *array.name ? (char *)array.name : NULL;
    return tn_serialise_message(&serialiser, path, &message->base);
}

static tn_status write_folder(tn_arena *arena, const char *folder, const tn_named_tensor *arrays,
                              int count)
{
    const char **paths = TN_ARRAY(arena, const char *, count);
    for (int i = 0; i < count; i++) {
        paths[i] = tn_format(arena, "%soutput_%d.pb", folder, i);
        TN_TRY_AT(check_writable(arena, paths[i], arrays[i].tensor), "%s", basename(paths[i]));
    }
    if (mkdir(folder, ACCESSPERMS) != 0 && errno != EEXIST)
        return tn_fail_with_errno("create");
    for (int i = 0; i < count; i++)
        TN_TRY_AT(write_tensor(arena, paths[i], arrays[i]), "%s", basename(paths[i]));
    return TN_OK;
}

tn_status tn_write_tensor_protos(tn_arena *arena, const char *path, const tn_named_tensor *arrays,
                                 int count)
{
    if (tn_has_ending(path, "/"))
        return write_folder(arena, path, arrays, count);
    if (count > 1)
        return tn_fail(TN_INVALID, "a TensorProto is one tensor, not %d; use .npz, or a FOLDER/",
                       count);
    TN_TRY(check_writable(arena, path, arrays[0].tensor));
    return write_tensor(arena, path, arrays[0]);
}
