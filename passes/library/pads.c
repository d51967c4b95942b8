/* Padding that merges with other padding, is cut off again, or goes into a pool. */
#include "passes/library/pads.h"

tn_margins tn_margins_of(const tn_node *node)
{
    tn_shape before = tn_param(node, "pads_before").list, after = tn_param(node, "pads_after").list;
    tn_margins m = {before.rank};
    for (int i = 0; i < m.count; i++) {
        m.before[i] = before.dims[i];
        m.after[i] = after.dims[i];
    }
    return m;
}

bool tn_pads_with_zeros(const tn_node *pad)
{
    tn_datum fill = tn_param(pad, "value");
    return tn_param_is(pad, "mode", "constant") &&
           (fill.type == TN_VALUE ? tn_is_all(fill.value, 0) : fill.number == 0);
}

tn_value *tn_make_pad(tn_rewrite *rw, tn_value *x, const tn_node *like, const tn_margins *m)
{
    for (int i = 0; i < m->count; i++)
        if (m->before[i] || m->after[i])
            return tn_remake(rw, like, TN_ARGUMENTS(TN_MARGINS(*m)), &x, 1);
    return x;
}

static bool is_margin(tn_dim size)
{
    return tn_dim_is_number(size) && size >= 0 && size <= TN_LARGEST_WINDOW;
}

bool tn_widen(tn_margins *m, int index, tn_dim before, tn_dim after)
{
    m->before[index] = tn_dim_add(m->before[index], before);
    m->after[index] = tn_dim_add(m->after[index], after);
    return is_margin(before) && is_margin(after) && is_margin(m->before[index]) &&
           is_margin(m->after[index]);
}

const char *tn_widen_by_pad(tn_margins *m, const tn_node *layer, const tn_node *pad)
{
    tn_margins extra = tn_margins_of(pad);
    int first = tn_first_spatial_axis(layer), channels = first == 1 ? m->count + 1 : 1;
    if (extra.count != m->count + 2 || extra.before[0] || extra.after[0] ||
        extra.before[channels] || extra.after[channels])
        return "it pads the batch or the channels";
    for (int i = 0; i < m->count; i++)
        if (!tn_widen(m, i, extra.before[first + i], extra.after[first + i]))
            return "a padding is negative or huge, or depends on a dynamic size";
    return NULL;
}

bool tn_read_crops(const tn_node *slice, tn_margins *crops)
{
    tn_shape offsets = tn_param(slice, "offsets").list, x = tn_input_shape(slice, 0);
    crops->count = x.rank;
    for (int i = 0; i < x.rank; i++) {
        crops->before[i] = offsets.dims[i];
        crops->after[i] =
            tn_dim_sub(x.dims[i], tn_dim_add(offsets.dims[i], tn_output_shape(slice).dims[i]));
    }
    return tn_param_is_all(slice, "steps", 1);
}

static bool fill_alike(const tn_node *a, const tn_node *b)
{
    tn_datum p = tn_param(a, "value"), q = tn_param(b, "value");
    if (!tn_param_is(a, "mode", tn_param(b, "mode").word))
        return false;
    if (!tn_param_is(a, "mode", "constant") || (tn_pads_with_zeros(a) && tn_pads_with_zeros(b)))
        return true;
    return p.type == q.type &&
           (p.type == TN_VALUE ? tn_is_same(p.value, q.value) : p.number == q.number);
}

static bool only_adds(const tn_margins *m, int axis)
{
    return tn_dim_at_most(0, m->before[axis]) && tn_dim_at_most(0, m->after[axis]);
}

/* A mirror image of a margin is no wider margin, so those merge only across axes. */
static tn_match merge_pads(tn_rewrite *rw, tn_node *outer)
{
    const tn_node *inner = tn_made_by(tn_input(outer, 0), TN_PAD);
    if (!inner || !tn_node_is_understood(outer))
        return TN_NO_MATCH;
    if (!fill_alike(inner, outer))
        return tn_decline(rw, "they fill in different ways");
    tn_margins p = tn_margins_of(inner), q = tn_margins_of(outer);
    for (int i = 0; i < p.count; i++) {
        if ((p.before[i] || p.after[i]) && (q.before[i] || q.after[i]) &&
            !(tn_param_is(inner, "mode", "constant") && only_adds(&p, i) && only_adds(&q, i)))
            return tn_decline(rw, "one mirrors or crops an axis that the other pads");
        p.before[i] = tn_dim_add(p.before[i], q.before[i]);
        p.after[i] = tn_dim_add(p.after[i], q.after[i]);
    }
    tn_value *merged = tn_make_pad(rw, tn_input(inner, 0), inner, &p);
    return merged ? tn_bypass(rw, outer, merged) : tn_decline(rw, "a margin is dynamic");
}

static tn_match trim_margins(tn_rewrite *rw, tn_node *slice)
{
    const tn_node *pad = tn_made_by(tn_input(slice, 0), TN_PAD);
    if (!pad || !tn_param(slice, "keeps_axes").integer)
        return TN_NO_MATCH;
    tn_margins m = tn_margins_of(pad), crops = {0};
    bool fits = tn_read_crops(slice, &crops);
    for (int i = 0; fits && i < m.count; i++) {
        m.before[i] = tn_dim_sub(m.before[i], crops.before[i]);
        m.after[i] = tn_dim_sub(m.after[i], crops.after[i]);
        fits = only_adds(&m, i);
    }
    if (!fits)
        return tn_decline(rw, "it may cut off more than the margins");
    tn_value *result = tn_make_pad(rw, tn_input(pad, 0), pad, &m);
    return result ? tn_bypass(rw, slice, result) : tn_decline(rw, "a margin is dynamic");
}

/* Of a pool with those margins on `x`. */
static bool every_window_reaches_in(const tn_node *pool, const tn_margins *m, tn_shape x)
{
    const tn_dim *kernel = tn_param(pool, "kernel_shape").list.dims;
    for (int i = 0; i < m->count; i++)
        if (tn_dim_max(m->before[i], m->after[i]) >= kernel[i] ||
            !tn_dim_at_most(kernel[i], x.dims[tn_first_spatial_axis(pool) + i]))
            return false;
    return tn_param_is_all(pool, "dilations", 1) && !tn_param(pool, "ceil_mode").integer;
}

/* A pool's own padding takes no part in a maximum, and counts in an average only on request. */
static tn_match pad_into_pool(tn_rewrite *rw, tn_node *pool)
{
    const tn_node *pad = tn_made_only_for(tn_input(pool, 0), TN_PAD);
    tn_value *x = pad ? tn_input(pad, 0) : NULL;
    if (!x || !tn_node_is_understood(pool) || tn_is(pool, TN_LP_POOL) ||
        tn_output_count(pool) != 1 || tn_value_dtype(x) != TN_FLOAT32)
        return TN_NO_MATCH;
    bool averages = tn_is(pool, TN_AVERAGE_POOL);
    if (averages && tn_is_padded(pool) && !tn_param(pool, "count_include_pad").integer)
        return tn_decline(rw, "the pool has padding that it does not count");
    if (!tn_pads_with_zeros(pad) || !(averages || tn_is_never_negative(x)))
        return tn_decline(rw, averages ? "the fill is not a constant 0"
                                       : "the fill could be the maximum");
    tn_margins m = tn_margins_of(pool);
    const char *obstacle = tn_widen_by_pad(&m, pool, pad);
    if (obstacle || !every_window_reaches_in(pool, &m, tn_value_shape(x)))
        return tn_decline(rw, "%s",
                          obstacle ? obstacle : "a window might hold nothing but padding");
    tn_value *result = tn_remake(
        rw, pool, TN_ARGUMENTS(TN_MARGINS(m), {"count_include_pad", tn_integer(averages)}), &x, 1);
    return result ? tn_replace(rw, pool, result)
                  : tn_decline(rw, "the file's version has no such pool");
}

const tn_pass_spec tn_pads_pass = {
    "pads",
    "Merges padding with other padding, with slices and with pools",
    (const tn_rule[]){
        {"merge-pads", TN_PAD, merge_pads, "Pad(Pad(x, p), q) -> Pad(x, p + q)"},
        {"trim-margins", TN_SLICE, trim_margins, "Pad(x, p)[c:-c] -> Pad(x, p - c), if c <= p"},
        {"pad-into-pool", TN_POOL, pad_into_pool,
         "Pool(Pad(x, p), pads=q) -> Pool(x, pads=p + q); for a maximum, if x >= 0"},
        {0},
    },
};
