/* Numbers that are packed into bits. */
#include "graph/params/packing.h"
#include "graph/onnx/ops.h"

static tn_status decode_digits(tn_call *call)
{
    const tn_node *node = call->node;
    int64_t bits = tn_int(node, "bits"), radix = tn_int(node, "radix"),
            group = tn_int(node, "group_size");
    if (bits ? bits < 1 || bits > 8 || radix || group : radix < 2 || radix > 256 || group < 1)
        return tn_fail(TN_INVALID, "it needs 1 to 8 bits, or a radix up to 256 and a group_size");
    tn_digits_params *p = TN_PARAMS(call, tn_digits_params);
    *p = (tn_digits_params){tn_int(node, "axis"), bits ? 1 << bits : radix, bits ? 1 : group,
                            .limit = 1, tn_operand_scalar(call, 1)};
    for (int64_t i = 0; i < p->group; i++, p->limit *= (uint64_t)p->radix)
        if (p->limit > (uint64_t)(INT64_MAX / p->radix))
            return tn_fail(TN_INVALID, "a group has more than 63 bits");
    p->width = 64 - __builtin_clzll(p->limit - 1);
    return tn_onnx_dtype_attr(node, "output_type", &call->out[0].dtype);
}

static tn_status decode_blocks(tn_call *call)
{
#define NAME(name, elements, bytes) "gguf:" #name,
#define SIZES(name, elements, bytes) {0, elements, bytes},
    static const char *const names[] = {TN_BLOCK_FORMATS(NAME)};
    static const tn_block_format_params formats[] = {TN_BLOCK_FORMATS(SIZES)};
    int format;
    TN_TRY(tn_choice(call->node, "format", names, TN_COUNT(names), &format));
    *TN_PARAMS(call, tn_block_format_params) = (tn_block_format_params){
        format, formats[format].elements, formats[format].bytes, tn_ints(call->node, "shape")};
    return tn_onnx_dtype_attr(call->node, "output_dtype", &call->out[0].dtype);
}

#define DIGITS "axis: int = -1; bits?: int; radix?: int; group_size?: int; "

const tn_op_spec tn_onnx_packing_ops[] = {
    {"Pack", TN_PACK_DIGITS, "X: uint8", "Y: any", DIGITS "output_type: int >= 1 = 2",
     decode_digits, 29},
    {"Unpack", TN_UNPACK_DIGITS, "X: T; count: int64", "Y: uint8", DIGITS, decode_digits, 29},
    {"DequantizePacked", TN_DEQUANTISE_BLOCKS, "x: uint8", "y: any",
     "format: string; shape: list(int) >= 1; output_dtype: int >= 1 = 1", decode_blocks, 29},
    {0},
};
