#include "kernels/cpu/gemm_pack.h"

#include "base/transpose.h"

void tn_pack_panel(float *panel, const tn_matrix_layout *m, const tn_unaligned_float *b,
                   int64_t depth, int columns)
{
    int64_t width = tn_simd()->panel_width;
    if (m->column_stride == 1) {
        tn_simd()->pack_rows(panel, b, m->row_stride, m->taps * depth, columns);
        return;
    }
    if (columns < width)
        memset(panel, 0, (size_t)(m->taps * depth * width) * sizeof *panel);
    if (m->taps == 1)
        tn_transpose_words(panel, width, b, m->column_stride, depth, columns);
    for (int64_t k = 0; m->taps > 1 && k < depth; k++)
        tn_transpose_words(panel + k * width, depth * width, b + k * m->taps, m->column_stride,
                           m->taps, columns);
}

typedef struct packing {
    const tn_packed *packed;
    const tn_unaligned_float *b;
    int64_t panels, panel_size; /* Of one matrix. */
} packing;

static void pack_panels(const void *argument, int64_t begin, int64_t end, int thread)
{
    const packing *k = argument;
    const tn_matrix_layout *m = &k->packed->layout;
    for (int64_t i = begin, width = tn_simd()->panel_width; i < end; i++) {
        int64_t column = i % k->panels * width;
        float *panel = k->packed->panels + i * k->panel_size;
        const tn_unaligned_float *b =
            k->b + i / k->panels * m->matrix_stride + column * m->column_stride;
        tn_pack_panel(panel, m, b, m->depth, (int)tn_min(width, m->columns - column));
        if (k->packed->is_winograd)
            tn_simd()->winograd_filter(panel, m->depth);
    }
}

static bool pays_to_keep(const tn_kernel *kernel)
{
    const tn_node *node = kernel->node;
    bool may_repeat = node->guarded || tn_is(node, TN_RECURRENT);
    for (const tn_node *owner = node->graph->owner; owner; owner = owner->graph->owner)
        may_repeat |= owner->kind != TN_CALL || owner->guarded;
    return may_repeat || !kernel->runtime->is_brief;
}

tn_packed *tn_packed_slot(tn_job *job, int slot, const tn_tensor *source)
{
    tn_packed *slots = tn_kernel_state(job->kernel, TN_PACKED_SLOTS * sizeof *slots),
              *packed = &slots[slot];
    source = pays_to_keep(job->kernel) ? tn_lasting_source(source) : NULL;
    packed->is_filled &= source && source == packed->source;
    packed->source = source;
    return packed;
}

void *tn_room_beside_panels(tn_job *job, const tn_packed *packed, int64_t count)
{
    return packed->source ? tn_alloc_data(packed->arena, (size_t)count * sizeof(float))
                          : tn_temporary(job, TN_FLOAT32, count);
}

bool tn_is_packed(const tn_packed *packed, const tn_matrix_layout *layout, bool for_winograd)
{
    return packed->is_filled && packed->is_winograd == for_winograd &&
           memcmp(&packed->layout, layout, sizeof *layout) == 0;
}

void tn_pack(tn_job *job, tn_packed *packed, const tn_matrix_layout *layout,
             const tn_unaligned_float *b, bool for_winograd)
{
    if (tn_is_packed(packed, layout, for_winograd))
        return;
    int64_t width = tn_simd()->panel_width, taps = for_winograd ? TN_WINOGRAD_POINTS : layout->taps;
    packing k = {packed, b, tn_ceil_div(layout->columns, width), taps * layout->depth * width};
    packed->is_filled = false;
    packed->is_winograd = for_winograd;
    packed->layout = *layout;
    packed->stride = k.panels * k.panel_size;
    if (packed->arena)
        tn_arena_clear(packed->arena);
    else if (packed->source)
        packed->arena = tn_arena_new(job->kernel->runtime->arena);
    packed->panels = tn_room_beside_panels(job, packed, layout->count * packed->stride);
    tn_parallel(job, layout->count * k.panels, k.panel_size, pack_panels, &k);
    packed->is_filled = true;
}
