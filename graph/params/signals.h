/* Parameters of signal processing. */
#ifndef TN_GRAPH_PARAMS_SIGNALS_H
#define TN_GRAPH_PARAMS_SIGNALS_H

#include "graph/call.h"

/* TN_FOURIER, over `axis_count` axes from `axis` on. */
typedef struct tn_fourier_params {
    tn_dim axis;
    int axis_count;
    bool inverse;
    bool in_parts; /* The tensors are real, and a last axis holds each number's one or two parts. */
    bool halved;   /* The spectrum has only the frequencies from 0 up, on the last of the axes. */
    bool has_lengths;
    tn_list lengths; /* Resolved. The input is cut or padded with zeros to fit them. */
} tn_fourier_params;

/* TN_SHORT_TIME_FOURIER: a signal [batch, time, parts], and optionally a window as operand 2.
 * TN_SPECTROGRAM: a signal [time, channels], under a Hann window padded to a power of two. */
typedef struct tn_frames_params {
    tn_dim length, step; /* The length is resolved. */
    bool halved, squared;
    tn_dim padded; /* Resolved. */
} tn_frames_params;

/* terms[0] - terms[1] * cos(t) + terms[2] * cos(2 * t), as t goes once around the circle. */
typedef struct tn_cosine_window_params {
    double terms[3];
    bool periodic; /* It stops one step short. */
} tn_cosine_window_params;

/* A spectrogram of squared magnitudes, and its sample rate. */
typedef struct tn_cepstrum_params {
    float lowest, highest; /* In hertz. */
    int64_t bands, coefficients;
} tn_cepstrum_params;

#endif
