/* Signal processing. */
#include "graph/params/signals.h"
#include "infer/shape_rules.h"

/* Transforms take room for several times their length. */
enum { LONGEST_TRANSFORM = 1 << 28 };

static tn_dim half_spectrum(tn_dim length)
{
    return tn_dim_add(tn_dim_div(length, 2), 1);
}

static tn_status check_length(tn_dim length)
{
    if (tn_dim_below(length, 0) || tn_dim_below(LONGEST_TRANSFORM, length))
        return tn_fail(TN_INVALID, "a transform's length must be from 0 to %d", LONGEST_TRANSFORM);
    return TN_OK;
}

static tn_status demand_parts(tn_call *call, tn_dim parts)
{
    TN_TRY(tn_demand_at_most(call, 1, parts));
    return tn_demand_at_most(call, parts, 2);
}

tn_status tn_infer_fourier(tn_call *call)
{
    tn_fourier_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (!tn_dim_is_number(p->axis) || (p->has_lengths && p->lengths.count < 0))
        return tn_only_rank(call, x.rank);
    TN_TRY(tn_resolve_axis(&p->axis, x.rank));
    if (p->axis + p->axis_count > x.rank - p->in_parts)
        return tn_fail(TN_INVALID, "the last axis holds the parts, and cannot be transformed");
    bool gives_reals = p->halved && p->inverse;
    if (!p->has_lengths) {
        tn_dim *lengths = TN_DUP(call->arena, tn_dim, x.dims + p->axis, p->axis_count),
               *last = &lengths[p->axis_count - 1];
        *last = gives_reals ? tn_dim_mul(2, tn_dim_sub(*last, 1)) : *last;
        p->lengths = (tn_list){p->axis_count, lengths};
    }
    if (p->lengths.count != p->axis_count)
        return tn_fail(TN_INVALID, "there must be %d lengths", p->axis_count);

    tn_dim *dims = tn_result_like_operand(call, 0), *last = &dims[p->axis + p->axis_count - 1];
    for (int i = 0; i < p->axis_count; i++)
        TN_TRY(check_length(dims[p->axis + i] = p->lengths.at[i]));
    if (p->halved && !p->inverse) { /* No samples give no frequencies. */
        tn_dim half = half_spectrum(*last);
        *last = p->in_parts ? half : tn_dim_min(half, *last);
    }
    if (!p->in_parts)
        return TN_OK;
    dims[x.rank - 1] = gives_reals ? 1 : 2;
    TN_TRY(tn_demand_at_most(call, 1, p->lengths.at[0]));
    return demand_parts(call, x.dims[x.rank - 1]);
}

static tn_dim frames_in(const tn_frames_params *p, tn_dim samples)
{
    return tn_dim_add(tn_dim_div(tn_dim_sub(samples, p->length), p->step), 1);
}

tn_status tn_infer_stft(tn_call *call)
{
    tn_frames_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (x.rank != 2) { /* Exporters leave out the parts of a real signal. */
        TN_TRY(tn_operand_with_rank(call, 0, 3, &x));
        TN_TRY(demand_parts(call, x.dims[2]));
    }
    TN_TRY_AT(tn_demand_vector(call, 2, &p->length), "window");
    TN_TRY(check_length(p->padded = p->length));
    TN_TRY(tn_demand_at_most(call, 1, p->step));
    TN_TRY(tn_demand_at_most(call, 1, p->length));
    TN_TRY(tn_demand_at_most(call, p->length, x.dims[1]));
    tn_set_result_shape(call, 0,
                        TN_SHAPE_OF(x.dims[0], frames_in(p, x.dims[1]),
                                    p->halved ? half_spectrum(p->length) : p->length, 2));
    return TN_OK;
}

tn_status tn_infer_spectrogram(tn_call *call)
{
    tn_frames_params *p = call->params;
    tn_shape x;
    TN_TRY(tn_operand_with_rank(call, 0, 2, &x));
    TN_TRY(check_length(p->length));
    for (p->padded = 1; p->padded < p->length;)
        p->padded *= 2;
    tn_set_result_shape(
        call, 0,
        TN_SHAPE_OF(x.dims[1], tn_dim_max(frames_in(p, x.dims[0]), 0), half_spectrum(p->padded)));
    return TN_OK;
}

tn_status tn_infer_cosine_window(tn_call *call)
{
    tn_set_result_shape(call, 0, TN_SHAPE_OF(tn_operand_scalar(call, 0)));
    return TN_OK;
}

tn_status tn_infer_mel_weights(tn_call *call)
{
    tn_set_result_shape(
        call, 0,
        TN_SHAPE_OF(half_spectrum(tn_operand_scalar(call, 1)), tn_operand_scalar(call, 0)));
    for (int i = 0; i < call->in_count; i++)
        TN_TRY(tn_demand_single(call, i));
    return TN_OK;
}

tn_status tn_infer_mfcc(tn_call *call)
{
    const tn_cepstrum_params *p = call->params;
    tn_shape x;
    TN_TRY(tn_operand_with_rank(call, 0, 3, &x));
    if (p->coefficients > p->bands || !(p->lowest >= 0 && p->highest > p->lowest))
        return tn_fail(TN_INVALID, "it needs rising frequencies, and a band for each coefficient");
    TN_TRY(tn_demand_at_most(call, 2, x.dims[2]));
    tn_set_result_shape(call, 0, TN_SHAPE_OF(x.dims[0], x.dims[1], p->coefficients));
    return tn_demand_single(call, 1);
}
