/* Signal processing. */
#include "graph/params/signals.h"
#include "graph/tensorflow/ops.h"

/* The name says it all: [I][R]FFT[2D|3D]. */
static tn_status decode_fourier(tn_call *call)
{
    const char *name = call->node->op_name, *digit = strpbrk(name, "23");
    int axes = digit ? *digit - '0' : 1;
    bool real = strchr(name, 'R');
    *TN_PARAMS(call, tn_fourier_params) = (tn_fourier_params){.axis = -axes,
                                                              .axis_count = axes,
                                                              .inverse = *name == 'I',
                                                              .halved = real,
                                                              .has_lengths = real,
                                                              .lengths = tn_operand_list(call, 1)};
    return TN_OK;
}

static tn_status decode_spectrogram(tn_call *call)
{
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_frames_params) =
        (tn_frames_params){tn_int(node, "window_size"), tn_int(node, "stride"), true,
                           tn_int(node, "magnitude_squared")};
    return TN_OK;
}

static tn_status decode_mfcc(tn_call *call)
{
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_cepstrum_params) = (tn_cepstrum_params){
        tn_float(node, "lower_frequency_limit"), tn_float(node, "upper_frequency_limit"),
        tn_int(node, "filterbank_channel_count"), tn_int(node, "dct_coefficient_count")};
    return TN_OK;
}

#define COMPLEX "Tcomplex: type = DT_COMPLEX64; "
#define REAL COMPLEX "Treal: type = DT_FLOAT"
#define FFT TN_FOURIER, "input: Tcomplex", "output: Tcomplex", COMPLEX, decode_fourier
#define RFFT TN_FOURIER, "input: Treal; fft_length: int32", "output: Tcomplex", REAL, decode_fourier
#define IRFFT \
    TN_FOURIER, "input: Tcomplex; fft_length: int32", "output: Treal", REAL, decode_fourier

const tn_op_spec tn_tf_signal_ops[] = {
    {"FFT", FFT},
    {"FFT2D", FFT},
    {"FFT3D", FFT},
    {"IFFT", FFT},
    {"IFFT2D", FFT},
    {"IFFT3D", FFT},
    {"RFFT", RFFT},
    {"RFFT2D", RFFT},
    {"RFFT3D", RFFT},
    {"IRFFT", IRFFT},
    {"IRFFT2D", IRFFT},
    {"IRFFT3D", IRFFT},

    {"AudioSpectrogram", TN_SPECTROGRAM, "input: float", "spectrogram: float",
     "window_size: int >= 2; stride: int >= 1; magnitude_squared: bool = false",
     decode_spectrogram},
    {"Mfcc", TN_MEL_CEPSTRUM, "spectrogram: float; sample_rate: int32", "output: float",
     "upper_frequency_limit: float = 4000; lower_frequency_limit: float = 20; "
     "filterbank_channel_count: int >= 1 = 40; dct_coefficient_count: int >= 1 = 13",
     decode_mfcc},
    {0},
};
