/* Padding that merges with other padding, is cut off again, or goes into a pool. */
#include "passes/library/pads.h"

#include <math.h>

bool tn_pads_with(const tn_node *pad, double fill)
{
    const tn_pad_params *p = pad->params;
    return p->mode == TN_PAD_CONSTANT &&
           (tn_input(pad, 2) ? tn_is_all(tn_input(pad, 2), fill) : p->fill == fill);
}

tn_value *tn_make_pad(tn_rewrite *rw, tn_value *x, const tn_node *like, const tn_dim *before,
                      const tn_dim *after)
{
    bool pads = false;
    for (int i = 0; i < x->desc.shape.rank; i++) {
        if (!tn_dim_is_number(before[i]) || !tn_dim_is_number(after[i]))
            return NULL;
        pads |= before[i] || after[i];
    }
    tn_pad_params p = *(const tn_pad_params *)like->params;
    p.before = before;
    p.after = after;
    return pads ? tn_build(&rw->builder, TN_PAD, &p, TN_INPUTS(x, tn_input(like, 2))) : x;
}

bool tn_widen(tn_window *window, int index, tn_dim before, tn_dim after)
{
    tn_window_axis *axis = &window->axes[index];
    axis->before = tn_dim_add(axis->before, before);
    axis->after = tn_dim_add(axis->after, after);
    window->padding = TN_PADDING_EXPLICIT;
    const tn_dim all[] = {before, after, axis->before, axis->after};
    return tn_list_is_concrete((tn_list){TN_COUNT(all), all}) && before >= 0 && after >= 0 &&
           tn_max(axis->before, axis->after) <= TN_LARGEST_WINDOW;
}

const char *tn_add_to_window(tn_window *window, const tn_node *pad)
{
    const tn_pad_params *extra = pad->params;
    int channels = tn_channel_axis(window);
    if (tn_input_shape(pad, 0).rank != window->rank + 2 || extra->before[0] || extra->after[0] ||
        extra->before[channels] || extra->after[channels])
        return "it pads the batch or the channels";
    for (int i = 0; i < window->rank; i++) {
        int axis = tn_spatial_axis(window, i);
        if (!tn_widen(window, i, extra->before[axis], extra->after[axis]))
            return "a padding is negative or huge, or depends on a dynamic size";
    }
    return NULL;
}

static bool fill_alike(const tn_node *a, const tn_node *b)
{
    const tn_pad_params *p = a->params, *q = b->params;
    const tn_tensor *first = tn_constant_input(a, 2), *second = tn_constant_input(b, 2);
    if (p->mode != q->mode)
        return false;
    return p->mode != TN_PAD_CONSTANT || (tn_pads_with(a, 0) && tn_pads_with(b, 0)) ||
           (tn_input(a, 2) == tn_input(b, 2) && p->fill == q->fill) ||
           (first && second && tn_tensor_identical(first, second));
}

static bool only_adds(const tn_pad_params *p, int axis)
{
    return tn_dim_at_most(0, p->before[axis]) && tn_dim_at_most(0, p->after[axis]);
}

/* A mirror image of a margin is no wider margin, so those merge only across axes. */
static tn_match merge_pads(tn_rewrite *rw, tn_node *outer)
{
    const tn_node *inner = tn_made_by(tn_input(outer, 0), TN_PAD);
    if (!inner || !outer->understood)
        return TN_NO_MATCH;
    if (!fill_alike(inner, outer))
        return tn_decline(rw, "they fill in different ways");
    const tn_pad_params *p = inner->params, *q = outer->params;
    tn_dim before[TN_MAX_RANK] = {0}, after[TN_MAX_RANK] = {0};
    for (int i = 0; i < tn_output_shape(outer).rank; i++) {
        bool is_shared = (p->before[i] || p->after[i]) && (q->before[i] || q->after[i]);
        if (is_shared && !(p->mode == TN_PAD_CONSTANT && only_adds(p, i) && only_adds(q, i)))
            return tn_decline(rw, "one mirrors or crops an axis that the other pads");
        before[i] = tn_dim_add(p->before[i], q->before[i]);
        after[i] = tn_dim_add(p->after[i], q->after[i]);
    }
    tn_value *merged = tn_make_pad(rw, tn_input(inner, 0), inner, before, after);
    return merged ? tn_bypass(rw, outer, merged) : tn_decline(rw, "a margin is dynamic");
}

static tn_match trim_margins(tn_rewrite *rw, tn_node *slice)
{
    const tn_node *pad = tn_made_by(tn_input(slice, 0), TN_PAD);
    if (!pad || !tn_keeps_axes(slice))
        return TN_NO_MATCH;
    const tn_pad_params *p = pad->params;
    tn_shape padded = tn_output_shape(pad);
    tn_dim before[TN_MAX_RANK] = {0}, after[TN_MAX_RANK] = {0};
    for (int i = 0; i < padded.rank; i++) {
        tn_slice_axis taken = ((const tn_slice_params *)slice->params)->taken[i];
        tn_dim left = tn_dim_sub(padded.dims[i], tn_dim_add(taken.start, taken.size));
        before[i] = tn_dim_sub(p->before[i], taken.start);
        after[i] = tn_dim_sub(p->after[i], left);
        if (taken.step != 1 || !tn_dim_at_most(0, before[i]) || !tn_dim_at_most(0, after[i]))
            return tn_decline(rw, "it may cut off more than the margins");
    }
    tn_value *result = tn_make_pad(rw, tn_input(pad, 0), pad, before, after);
    return result ? tn_bypass(rw, slice, result) : tn_decline(rw, "a margin is dynamic");
}

static bool is_never_negative(const tn_value *value)
{
    const tn_unary_params *f = tn_function_of(value->node);
    return f && (f->kind == TN_RELU || f->kind == TN_SIGMOID ||
                 (f->kind == TN_CLAMP && f->alpha >= 0 && f->beta >= 0));
}

/* A pool's own padding takes no part in a maximum, and counts in an average only on request. */
static const char *match_fill(const tn_node *pool, const tn_node *pad, tn_pool_params *p)
{
    if (pool->kind == TN_MAX_POOL)
        return tn_pads_with(pad, 0) && is_never_negative(tn_input(pad, 0))
                   ? NULL
                   : "the fill could be the maximum";
    for (int i = 0; i < p->window.rank; i++)
        if (!p->counts_padding && (p->window.axes[i].before || p->window.axes[i].after))
            return "the pool has padding that it does not count";
    p->counts_padding = true;
    return tn_pads_with(pad, 0) ? NULL : "the fill is not a constant 0";
}

static bool every_window_reaches_in(const tn_window *window, tn_shape x)
{
    for (int i = 0; i < window->rank; i++) {
        tn_window_axis axis = window->axes[i];
        if (axis.dilation != 1 || tn_max(axis.before, axis.after) >= axis.size ||
            !tn_dim_at_most(axis.size, x.dims[tn_spatial_axis(window, i)]))
            return false;
    }
    return !window->rounds_up;
}

static tn_match pad_into_pool(tn_rewrite *rw, tn_node *pool)
{
    const tn_node *pad = tn_made_only_for(tn_input(pool, 0), TN_PAD);
    if (!pad || !pool->understood || pool->kind == TN_LP_POOL || pool->outputs.count != 1 ||
        tn_value_dtype(tn_input(pad, 0)) != TN_FLOAT32)
        return TN_NO_MATCH;
    tn_pool_params p = *(const tn_pool_params *)pool->params;
    const char *obstacle = match_fill(pool, pad, &p);
    obstacle = obstacle ? obstacle : tn_add_to_window(&p.window, pad);
    if (obstacle)
        return tn_decline(rw, "%s", obstacle);
    if (!every_window_reaches_in(&p.window, tn_input_shape(pad, 0)))
        return tn_decline(rw, "a window might hold nothing but padding");
    tn_value *result = tn_build(&rw->builder, pool->kind, &p, TN_INPUTS(tn_input(pad, 0)));
    return result ? tn_replace(rw, pool, result)
                  : tn_decline(rw, "the file's version has no such pool");
}

const tn_pass_spec tn_pads_pass = {
    "pads",
    "Merges padding with other padding, with slices and with pools",
    (const tn_rule[]){
        {"merge-pads", TN_PAD, merge_pads, "Two in a row that fill alike"},
        {"trim-margins", TN_SLICE, trim_margins, "A slice that cuts off nothing but padding"},
        {"pad-into-pool", TN_POOL, pad_into_pool,
         "Zeros before an average, or before a maximum of what is never negative"},
        {0},
    },
};
