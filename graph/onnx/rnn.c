/* GRU, LSTM and RNN. */
#include <strings.h>

#include "graph/onnx/ops.h"
#include "graph/params/rnn.h"

/* Each takes its first `coefficients` of alpha and beta from the node's lists, if they last. */
static const struct activation {
    const char *name;
    tn_unary_params defaults;
    int coefficients;
} activations[] = {
    {"Sigmoid", {TN_SIGMOID}},
    {"Tanh", {TN_TANH}},
    {"Relu", {TN_RELU}},
    {"Softplus", {TN_SOFTPLUS}},
    {"Softsign", {TN_SOFTSIGN}},
    {"Elu", {TN_ELU, 1}, 1},
    {"LeakyRelu", {TN_LEAKY_RELU, 0.01F}, 1},
    {"ThresholdedRelu", {TN_THRESHOLDED_RELU, 1}, 1},
    {"HardSigmoid", {TN_HARD_SIGMOID, 0.2F, 0.5F}, 2},
    {"Affine", {TN_AFFINE, 1, 0}, 2},
    {"ScaledTanh", {TN_SCALED_TANH, 1, 1}, 2},
};

typedef struct coefficient_lists {
    const tn_attr *lists[2];
    int used[2];
} coefficient_lists;

static tn_status read_function(const char *name, coefficient_lists *c, tn_unary_params *f)
{
    const struct activation *row = activations, *end = row + TN_COUNT(activations);
    while (row < end && strcasecmp(row->name, name) != 0)
        row++;
    if (row == end)
        return tn_fail(TN_UNSUPPORTED, "tenon has no activation '%s'", name);

    *f = row->defaults;
    for (int i = 0; i < TN_COUNT(c->lists); i++)
        if (i < row->coefficients && c->lists[i] && c->used[i] < c->lists[i]->count)
            *(i == 0 ? &f->alpha : &f->beta) = c->lists[i]->floats[c->used[i]++];
    return TN_OK;
}

static tn_status read_functions(const tn_node *node, int count, tn_recurrent_params *p)
{
    const tn_attr *names = tn_find_attr(node, "activations");
    coefficient_lists c = {
        {tn_find_attr(node, "activation_alpha"), tn_find_attr(node, "activation_beta")}};
    bool named = names && names->count > 0;
    if (named && names->count < count * p->directions)
        return tn_fail(TN_INVALID, "it needs %d activations", count * p->directions);
    for (int i = 0; i < count * p->directions; i++) {
        const char *usual = count > 1 && i % count == 0 ? "Sigmoid" : "Tanh";
        TN_TRY(read_function(named ? names->strings[i].data : usual, &c,
                             &p->functions[i / count][i % count]));
    }
    return TN_OK;
}

static tn_status decode_recurrent(tn_call *call)
{
    const tn_node *node = call->node;
    int gates = node->kind == TN_RNN ? 1 : node->kind == TN_GRU ? 3 : 4;
    tn_recurrent_params *p = TN_PARAMS(call, tn_recurrent_params);
    *p = (tn_recurrent_params){
        .gates = gates,
        .directions = tn_streq(tn_word(node, "direction"), "bidirectional") ? 2 : 1,
        .backwards = tn_streq(tn_word(node, "direction"), "reverse"),
        .batch_first = tn_int(node, "layout"),
        .hidden = tn_int(node, "hidden_size") > 0 ? tn_int(node, "hidden_size") : TN_UNKNOWN,
        .clip = tn_float(node, "clip"),
        .resets_product = tn_int(node, "linear_before_reset"),
        .couples_gates = tn_int(node, "input_forget")};
    return read_functions(node, gates > 1 ? gates - 1 : 1, p);
}

#define INPUTS "X: T; W: T; R: T; B?: T; sequence_lens?: int32; initial_h?: T"
#define OUTPUTS "Y?: T; Y_h?: T"
#define RECURRENT                                                                                 \
    "activation_alpha?: list(float); activation_beta?: list(float); activations?: list(string); " \
    "clip?: float; direction: {'forward', 'reverse', 'bidirectional'} = 'forward'; "              \
    "hidden_size?: int; layout: int = 0; "

const tn_op_spec tn_onnx_rnn_ops[] = {
    {"GRU", TN_GRU, INPUTS, OUTPUTS, RECURRENT "linear_before_reset: int = 0", decode_recurrent, 7},
    {"LSTM", TN_LSTM, INPUTS "; initial_c?: T; P?: T", OUTPUTS "; Y_c?: T",
     RECURRENT "input_forget: int = 0", decode_recurrent, 7},
    {"RNN", TN_RNN, INPUTS, OUTPUTS, RECURRENT, decode_recurrent, 7},
    {"DynamicQuantizeLSTM", TN_QUANTISED_LSTM,
     "X: T; W: Q; R: Q; B?: T; sequence_lens?: int32; initial_h?: T; initial_c?: T; P?: T; "
     "W_scale: T; W_zero_point: Q; R_scale: T; R_zero_point: Q",
     OUTPUTS "; Y_c?: T", RECURRENT "input_forget: int = 0", decode_recurrent,
     .domain = TN_ORT_DOMAIN},
    {0},
};
