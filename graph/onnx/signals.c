/* Signal processing. */
#include "graph/params/signals.h"
#include "graph/onnx/ops.h"

static tn_status decode_dft(tn_call *call)
{
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_fourier_params) =
        (tn_fourier_params){.axis = tn_find_attr(node, "axis") ? tn_int(node, "axis")
                                    : tn_has_operand(call, 2)  ? tn_operand_scalar(call, 2)
                                                               : -2,
                            .axis_count = 1,
                            .inverse = tn_int(node, "inverse"),
                            .in_parts = true,
                            .halved = tn_int(node, "onesided"),
                            .has_lengths = tn_has_operand(call, 1),
                            .lengths = tn_operand_list(call, 1)};
    return TN_OK;
}

static tn_status decode_stft(tn_call *call)
{
    if (!tn_has_operand(call, 2) && !tn_has_operand(call, 3))
        return tn_fail(TN_INVALID, "it needs a window or a frame length");
    *TN_PARAMS(call, tn_frames_params) = (tn_frames_params){
        tn_operand_scalar(call, 3), tn_operand_scalar(call, 1), tn_int(call->node, "onesided")};
    return TN_OK;
}

static tn_status decode_dtype(tn_call *call)
{
    int64_t code = tn_int(call->node, "output_datatype");
    tn_dtype dtype = tn_dtype_from_code(TN_ONNX, code);
    tn_set_result_dtype(call, 0, dtype);
    return tn_dtype_in(dtype, TN_REALS)
               ? TN_OK
               : tn_fail(TN_UNSUPPORTED, "tenon has no output_datatype %" PRId64, code);
}

static tn_status decode_window(tn_call *call, double a, double b, double c)
{
    *TN_PARAMS(call, tn_cosine_window_params) =
        (tn_cosine_window_params){{a, b, c}, tn_int(call->node, "periodic")};
    return decode_dtype(call);
}

static tn_status decode_blackman(tn_call *call)
{
    return decode_window(call, 0.42, 0.5, 0.08);
}

static tn_status decode_hamming(tn_call *call)
{
    return decode_window(call, 25.0 / 46, 21.0 / 46, 0);
}

static tn_status decode_hamming_29(tn_call *call)
{
    return decode_window(call, tn_float(call->node, "alpha"), tn_float(call->node, "beta"), 0);
}

static tn_status decode_hann(tn_call *call)
{
    return decode_window(call, 0.5, 0.5, 0);
}

#define DFT "inverse: int = 0; onesided: int = 0; "
#define DTYPE "output_datatype: int = 1; "
#define WINDOW TN_COSINE_WINDOW, "size: T", "output: any", DTYPE "periodic: int = 1"

const tn_op_spec tn_onnx_signal_ops[] = {
    {"DFT", TN_FOURIER, "input: T; dft_length?: T2", "output: T", DFT "axis: int = 1", decode_dft,
     17},
    {"DFT", TN_FOURIER, "input: T; dft_length?: T2; axis?: int64", "output: T", DFT, decode_dft,
     20},
    {"STFT", TN_SHORT_TIME_FOURIER, "signal: T; frame_step: T2; window?: T; frame_length?: T2",
     "output: T", "onesided: int = 1", decode_stft, 17},

    {"BlackmanWindow", WINDOW, decode_blackman, 17},
    {"HammingWindow", WINDOW, decode_hamming, 17},
    {"HammingWindow", WINDOW "; alpha: float = 0.54; beta: float = 0.46", decode_hamming_29, 29},
    {"HannWindow", WINDOW, decode_hann, 17},
    {"MelWeightMatrix", TN_MEL_WEIGHTS,
     "num_mel_bins: T; dft_length: T; sample_rate: T; lower_edge_hertz: T2; upper_edge_hertz: T2",
     "output: any", DTYPE, decode_dtype, 17},
    {0},
};
