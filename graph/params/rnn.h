/* Parameters of GRU, LSTM and RNN. */
#ifndef TN_GRAPH_PARAMS_RNN_H
#define TN_GRAPH_PARAMS_RNN_H

#include "graph/params/elementwise.h"

/* The operands and results of the TN_RECURRENT family. */
enum {
    TN_RNN_INPUT,
    TN_RNN_WEIGHTS,
    TN_RNN_RECURRENCE,
    TN_RNN_BIASES,
    TN_RNN_LENGTHS,
    TN_RNN_HIDDEN,
    TN_RNN_CELL,
    TN_RNN_PEEPHOLES,
    /* A TN_QUANTISED_LSTM has its two matrices transposed, as codes. For each there follow scales
     * and then zero points, by direction and perhaps by column. */
    TN_RNN_WEIGHT_SCALES,
    TN_RNN_RECURRENCE_SCALES = TN_RNN_WEIGHT_SCALES + 2,
};
enum { TN_RNN_ALL_HIDDEN, TN_RNN_LAST_HIDDEN, TN_RNN_LAST_CELL };

/* A GRU's gates are update, reset, candidate; an LSTM's input, output, forget, candidate. */
typedef struct tn_recurrent_params {
    int gates, directions; /* The second direction runs backwards. */
    bool backwards;        /* So does the first. */
    bool batch_first;
    tn_dim hidden;                   /* TN_UNKNOWN until resolved, if the shapes are to tell. */
    float clip;                      /* Bounds what enters a gate's function, unless it is 0. */
    tn_unary_params functions[2][3]; /* By direction: of gates, candidate and cell. */
    bool resets_product;             /* A GRU resets after the recurrence, not before. */
    bool couples_gates;              /* An LSTM forgets as much as it lets in. */
} tn_recurrent_params;

#endif
