/* Fourier transforms as products with their bases, and windows. */
#include <math.h>

#include "graph/params/signals.h"
#include "passes/library/lowering/lowering.h"

enum { LONGEST_TRANSFORM = 2048 };

/* From [..., samples, parts] to [..., results, parts]. A sample past the length counts for nothing,
 * and in half a spectrum one that has a mirror image counts twice. */
static tn_value *transform(tn_rewrite *rw, tn_value *x, const tn_fourier_params *p, tn_dim length)
{
    int rank = tn_rank_of(x);
    if (!x)
        return NULL;
    const tn_dim *from = x->desc.shape.dims + rank - 2;
    if (!tn_list_is_concrete(TN_LIST_OF(from[0], from[1], length)) ||
        tn_max(from[0], length) > LONGEST_TRANSFORM)
        return tn_give_up(rw, tn_format(rw->scratch, "only fixed lengths up to %d are spelled out",
                                        LONGEST_TRANSFORM));
    bool mirrors = p->halved && p->inverse;
    tn_list to = TN_LIST_OF(p->halved && !p->inverse ? length / 2 + 1 : length, mirrors ? 1 : 2);
    int64_t rows = from[0] * from[1], columns = to.at[0] * to.at[1];
    double *basis = TN_ARRAY(rw->scratch, double, rows *columns);
    for (int64_t i = 0; i < rows * columns; i++) {
        int64_t j = i / columns / from[1], k = i % columns / to.at[1],
                turns = i / columns % from[1] - i % to.at[1]; /* Of a quarter, between the parts. */
        double angle = (p->inverse ? 2 : -2) * M_PI * (double)(j * k % length) / (double)length;
        int times = mirrors ? (2 * j <= length) + (j > 0 && 2 * j < length) : j < length;
        double wave = turns ? (double)-turns * sin(angle) : cos(angle);
        wave = 4 * j * k % length == 0 ? rint(wave) : wave; /* sin(pi) is 0. */
        basis[i] = wave * times / (p->inverse ? (double)length : 1);
    }
    tn_value *outer = tn_emit_sizes(rw, x, tn_span(rw, 0, rank - 2)),
             *matrix = tn_emit_numbers(rw, x, TN_SHAPE_OF(rows, columns), basis);
    x = tn_emit_reshape(
        rw, x, tn_emit_concat(rw, 0, TN_INPUTS(outer, tn_emit_list(rw, TN_LIST_OF(rows)))));
    return tn_emit_reshape(rw, tn_emit_matmul(rw, x, matrix),
                           tn_emit_concat(rw, 0, TN_INPUTS(outer, tn_emit_list(rw, to))));
}

tn_match tn_lower_fourier(tn_rewrite *rw, tn_node *node)
{
    const tn_fourier_params *p = node->params;
    if (!p || !p->in_parts)
        return tn_decline_unresolved(rw);
    int place = tn_input_shape(node, 0).rank - 2;
    tn_value *x = tn_emit_swap(rw, tn_emit_widened(rw, tn_input(node, 0)), p->axis, place);
    return tn_replace_first(
        rw, node,
        TN_INPUTS(tn_emit_swap(rw, transform(rw, x, p, p->lengths.at[0]), p->axis, place)));
}

tn_match tn_lower_stft(tn_rewrite *rw, tn_node *node)
{
    const tn_frames_params *p = node->params;
    if (!p || !tn_dim_is_number(p->length))
        return tn_decline_unresolved(rw);
    tn_value *x = tn_emit_widened(rw, tn_input(node, 0)),
             *step = tn_emit_cast(rw, tn_input(node, 1), TN_INT64);
    x = tn_rank_of(x) == 2 ? tn_emit_unsqueeze(rw, x, TN_LIST_OF(2)) : x;
    tn_value *spare = tn_emit_with(rw, TN_SUB, tn_emit_size(rw, x, 1), (double)p->length),
             *frames = tn_emit_iota(
                 rw, tn_emit_with(rw, TN_ADD, tn_emit_binary(rw, TN_DIV, spare, step), 1)),
             *starts = tn_emit_along(rw, tn_emit_binary(rw, TN_MUL, frames, step), 0, 2),
             *within = tn_emit_iota(rw, tn_emit_list(rw, TN_LIST_OF(p->length)));
    x = tn_emit_gather(rw, x, 1, tn_emit_binary(rw, TN_ADD, starts, within));
    x = tn_emit_optional(rw, TN_MUL, x, tn_emit_along(rw, tn_input(node, 2), 0, 2));
    return tn_replace_first(
        rw, node,
        TN_INPUTS(transform(rw, x, &(tn_fourier_params){.halved = p->halved}, p->length)));
}

tn_match tn_lower_cosine_window(tn_rewrite *rw, tn_node *node)
{
    const tn_cosine_window_params *p = node->params;
    if (!p)
        return tn_decline_unresolved(rw);
    tn_value *size = tn_emit_reshape(rw, tn_emit_cast(rw, tn_input(node, 0), TN_INT64),
                                     tn_emit_list(rw, TN_LIST_OF(1))),
             *period = tn_emit_with(rw, TN_SUB, tn_emit_cast(rw, size, TN_FLOAT64), !p->periodic),
             *turns = tn_emit_binary(rw, TN_DIV,
                                     tn_emit_cast(rw, tn_emit_iota(rw, size), TN_FLOAT64), period),
             *y = tn_emit_scalar(rw, turns, p->terms[0]);
    for (int i = 1; i < TN_COUNT(p->terms) && (i == 1 || p->terms[i] != 0); i++) {
        tn_value *wave = tn_emit_unary(rw, TN_COS, tn_emit_with(rw, TN_MUL, turns, 2 * M_PI * i));
        y = tn_emit_binary(rw, i % 2 ? TN_SUB : TN_ADD, y,
                           tn_emit_with(rw, TN_MUL, wave, p->terms[i]));
    }
    return tn_replace_first(rw, node, &y, 1);
}
