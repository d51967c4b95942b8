/* Quantisation by a range. */
#include "graph/params/quantised.h"

#include "graph/tensorflow/ops.h"

static tn_status decode_range(tn_call *call)
{
    static const char *const modes[] = {
        [TN_MIN_COMBINED] = "MIN_COMBINED", [TN_MIN_FIRST] = "MIN_FIRST", [TN_SCALED] = "SCALED"};
    const tn_node *node = call->node;
    if (tn_int(node, "axis") != -1)
        return tn_fail(TN_UNSUPPORTED, "tenon has no range for each slice along an axis");
    int mode;
    TN_TRY(tn_choice(node, "mode", modes, TN_COUNT(modes), &mode));
    *TN_PARAMS(call, tn_range_params) =
        (tn_range_params){(tn_range_mode)mode, tn_int(node, "narrow_range"),
                          tn_streq(tn_word(node, "round_mode"), "HALF_TO_EVEN"),
                          .least_width = tn_float(node, "ensure_minimum_range")};
    return TN_OK;
}

static tn_status decode_fake(tn_call *call)
{
    const tn_node *node = call->node;
    int64_t bits = tn_int(node, "num_bits");
    if (bits < 2 || bits > 16)
        return tn_fail(TN_INVALID, "'num_bits' must be from 2 to 16");
    *TN_PARAMS(call, tn_range_params) =
        (tn_range_params){.narrow = tn_int(node, "narrow_range"),
                          .divides = tn_streq(node->op_name, "FakeQuantWithMinMaxVars"),
                          .bits = (int)bits,
                          .axis = -1,
                          .low = tn_float(node, "min"),
                          .high = tn_float(node, "max")};
    return TN_OK;
}

static tn_status decode_fake_scaled(tn_call *call)
{
    const tn_node *node = call->node;
    tn_dim bits = tn_has_operand(call, 3) ? tn_operand_scalar(call, 3) : tn_int(node, "num_bits");
    if (tn_dim_is_number(bits) && (bits < 1 || bits > 61))
        return tn_fail(TN_INVALID, "'num_bits' must be from 1 to 61");
    *TN_PARAMS(call, tn_range_params) =
        (tn_range_params){TN_SCALED,
                          tn_int(node, "narrow_range"),
                          !tn_streq(tn_word(node, "round_mode"), "HALF_UP"),
                          .bits = tn_dim_is_number(bits) ? (int)bits : 0,
                          .axis = tn_int(node, "axis"),
                          .is_signed = tn_int(node, "signed_input"),
                          .finds_range = !tn_int(node, "range_given")};
    return TN_OK;
}

/* QuantizedRelu is Relu on codes, and so on. */
static tn_status decode_coded(tn_call *call)
{
    int range = call->in_count - (call->node->kind == TN_QUANTISED_PRODUCT ? 4 : 2);
    return tn_decode_coded(call, call->node->op_name + strlen("Quantized"),
                           (tn_coded_params){.second = range - 1, .range = range});
}

#define RANGE "min_range: float; max_range: float"
#define MODE "mode: string = 'MIN_COMBINED'; narrow_range: bool = false; axis: int = -1; "
#define OUTPUT_RANGE "output_min: float; output_max: float"
#define KEPT .flags = TN_NEVER_FOLD /* Converters read the ranges of weights from such nodes. */
#define BITS "num_bits: int = 8; narrow_range: bool = false"
#define FAKE_VARS "inputs: float; min: float; max: float", "outputs: float", BITS, decode_fake, KEPT
#define FAKE_SCALED "input: T; input_min: T; input_max: T"
#define SIGNED "signed_input: bool = true; axis: int = -1; "
#define ROUNDING                                                            \
    SIGNED BITS "; range_given: bool = false; "                             \
                "round_mode: {'HALF_TO_EVEN', 'HALF_UP'} = 'HALF_TO_EVEN'", \
        decode_fake_scaled, KEPT
#define ACTIVATION                                                               \
    "features: Tinput; min_features: float; max_features: float",                \
        "activations: out_type; min_activations: float; max_activations: float", \
        "out_type: type = DT_QUINT8", decode_coded
#define WIDE "input: Tinput; input_min: float; input_max: float"

const tn_op_spec tn_tf_quantised_ops[] = {
    {"Dequantize", TN_RANGED_DEQUANTISE, "input: T; " RANGE, "output: dtype",
     MODE "dtype: type = DT_FLOAT", decode_range, .flags = TN_NEVER_FOLD},
    {"QuantizeV2", TN_RANGED_QUANTISE, "input: float; " RANGE, "output: T; " OUTPUT_RANGE,
     MODE "T: type; round_mode: string = 'HALF_AWAY_FROM_ZERO'; ensure_minimum_range: float = 0.01",
     decode_range},
    {"RequantizationRange", TN_REQUANTISATION_RANGE, WIDE, OUTPUT_RANGE},
    {"Requantize", TN_REQUANTISE, WIDE "; requested_output_min: float; requested_output_max: float",
     "output: out_type; " OUTPUT_RANGE, "out_type: type"},

    {"FakeQuantWithMinMaxArgs", TN_FAKE_QUANTISE, "inputs: float", "outputs: float",
     "min: float = -6; max: float = 6; " BITS, decode_fake, KEPT},
    {"FakeQuantWithMinMaxVars", TN_FAKE_QUANTISE, FAKE_VARS},
    {"FakeQuantWithMinMaxVarsPerChannel", TN_FAKE_QUANTISE, FAKE_VARS},
    {"QuantizeAndDequantizeV2", TN_FAKE_QUANTISE, FAKE_SCALED, "output: T", ROUNDING},
    {"QuantizeAndDequantizeV3", TN_FAKE_QUANTISE, FAKE_SCALED "; num_bits: int32", "output: T",
     SIGNED "range_given: bool = true; narrow_range: bool = false", decode_fake_scaled, KEPT},
    {"QuantizeAndDequantizeV4", TN_FAKE_QUANTISE, FAKE_SCALED, "output: T", ROUNDING},

    {"QuantizedConv2D", TN_QUANTISED_PRODUCT,
     "input: Tinput; filter: Tfilter; min_input: float; max_input: float; min_filter: float; "
     "max_filter: float",
     "output: out_type; min_output: float; max_output: float",
     "out_type: type = DT_QINT32; strides: list(int); padding: {'SAME', 'VALID'}; "
     "dilations: list(int) = [1, 1, 1, 1]; data_format: {'NHWC'} = 'NHWC'",
     decode_coded},
    {"QuantizedMatMul", TN_QUANTISED_PRODUCT,
     "a: T1; b: T2; min_a: float; max_a: float; min_b: float; max_b: float",
     "out: Toutput; min_out: float; max_out: float",
     "Toutput: type = DT_QINT32; transpose_a: bool = false; transpose_b: bool = false",
     decode_coded},
    {"QuantizedRelu", TN_RANGED_OP, ACTIVATION},
    {"QuantizedRelu6", TN_RANGED_OP, ACTIVATION},
    {"QuantizedReshape", TN_RANGED_OP,
     "tensor: T; shape: Tshape; input_min: float; input_max: float", "output: T; " OUTPUT_RANGE, "",
     decode_coded},
    {0},
};
