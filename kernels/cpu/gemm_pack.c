#include "kernels/cpu/gemm_pack.h"

#include "kernels/common/matmul.h"

tn_lines tn_lines_of_floats(const tn_matrix_layout *m, const tn_unaligned_float *b)
{
    int64_t stride = tn_lies_by_columns(m) ? m->column_stride : m->row_stride;
    return (tn_lines){TN_SINGLES, b, stride * (int64_t)sizeof(float)};
}

void tn_pack_panel(float *panel, const tn_matrix_layout *m, const tn_lines *b, int64_t row,
                   int64_t rows, int64_t column)
{
    const tn_simd_table *simd = tn_simd();
    int64_t width = simd->panel_width, columns = tn_min(width, m->columns - column);
    if (tn_lies_by_columns(m))
        simd->turn_lines(panel, width, b,
                         &(tn_region){column, columns, row, rows, simd->lanes * b->stride});
    else
        simd->decode_lines(
            panel, width, b,
            &(tn_region){row, rows, column, columns, 2 * width * tn_encoded_bits(b->encoding) / 8});
}

/* Columns that are stored as [depth][taps] are turned as they are, and then each row is moved. */
static void pack_filter_panel(float *panel, const tn_matrix_layout *m, const tn_lines *b,
                              int64_t column)
{
    enum { ROWS = 96 };
    _Alignas(64) float turned[ROWS * TN_WIDEST_PANEL];
    const tn_simd_table *simd = tn_simd();
    int64_t width = simd->panel_width, rows = m->taps * m->depth,
            columns = tn_min(width, m->columns - column);
    for (int64_t row = 0, k = 0, tap = 0; row < rows; row++) {
        if (row % ROWS == 0)
            tn_pack_panel(turned, m, b, row, tn_min(ROWS, rows - row), column);
        memcpy(panel + (tap * m->depth + k) * width, turned + row % ROWS * width,
               (size_t)columns * sizeof *panel);
        tap = tap + 1 < m->taps ? tap + 1 : 0;
        k += tap == 0;
    }
}

static void transform_panel(float *panel, const tn_packed *packed, int64_t columns)
{
    const tn_simd_table *simd = tn_simd();
    const tn_matrix_layout *m = &packed->layout;
    int64_t tight = tn_ceil_div(columns, simd->lanes) * simd->lanes;
    if (tight < simd->panel_width)
        simd->copy_rows(panel, tight, panel, simd->panel_width, m->taps * m->depth, tight, 1);
    simd->winograd_filter(packed->form, panel, m->depth * tight);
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
        const tn_unaligned_float *b = k->b + i / k->panels * m->matrix_stride;
        tn_lines lines = tn_lines_of_floats(m, b);
        if (column + width > m->columns)
            memset(panel, 0, (size_t)k->panel_size * sizeof *panel);
        if (m->taps > 1 && tn_lies_by_columns(m))
            pack_filter_panel(panel, m, &lines, column);
        else
            tn_pack_panel(panel, m, &lines, 0, m->taps * m->depth, column);
        if (k->packed->form)
            transform_panel(panel, k->packed, tn_min(width, m->columns - column));
    }
}

bool tn_stays_packed(const tn_job *job, const tn_tensor *source)
{
    return tn_lasting_source(source) && tn_runs_often(job);
}

tn_packed *tn_packed_slot(tn_job *job, int slot, const tn_tensor *source)
{
    tn_packed *slots = tn_kernel_state(job->kernel, TN_PACKED_SLOTS * sizeof *slots),
              *packed = &slots[slot];
    source = tn_stays_packed(job, source) ? tn_lasting_source(source) : NULL;
    packed->is_filled &= source && source == packed->source;
    packed->source = source;
    return packed;
}

void *tn_room_beside_panels(tn_job *job, const tn_packed *packed, int64_t count)
{
    return packed->source ? tn_alloc_data(packed->arena, (size_t)count * sizeof(float))
                          : tn_temporary(job, TN_FLOAT32, count);
}

tn_forecast tn_exchange_forecast(tn_job *job, tn_forecast own)
{
    tn_kernel *kernel = job->kernel;
    tn_runtime *runtime = kernel->runtime;
    if (runtime->latest_forecast && runtime->latest_forecast != kernel->forecast)
        *runtime->latest_forecast = own;
    if (!kernel->forecast)
        kernel->forecast = TN_NEW(runtime->arena, tn_forecast);
    runtime->latest_forecast = kernel->forecast;
    return *kernel->forecast;
}

bool tn_is_packed(const tn_packed *packed, const tn_matrix_layout *layout, tn_winograd_form form)
{
    return packed->is_filled && packed->form == form &&
           memcmp(&packed->layout, layout, sizeof *layout) == 0;
}

static void renew(tn_job *job, tn_packed *packed, const tn_matrix_layout *layout,
                  tn_winograd_form form, int64_t stride)
{
    packed->is_filled = false;
    packed->form = form;
    packed->layout = *layout;
    packed->stride = stride;
    if (packed->arena)
        tn_arena_clear(packed->arena);
    else if (packed->source)
        packed->arena = tn_arena_new(job->kernel->runtime->arena);
    packed->panels = tn_room_beside_panels(job, packed, layout->count * stride);
}

void tn_pack(tn_job *job, tn_packed *packed, const tn_matrix_layout *layout,
             const tn_unaligned_float *b, tn_winograd_form form)
{
    if (tn_is_packed(packed, layout, form))
        return;
    int64_t width = tn_simd()->panel_width, taps = form ? tn_winograd_points(form) : layout->taps;
    packing k = {packed, b, tn_ceil_div(layout->columns, width), taps * layout->depth * width};
    renew(job, packed, layout, form, k.panels * k.panel_size);
    tn_parallel(job, layout->count * k.panels, k.panel_size, pack_panels, &k);
    packed->is_filled = true;
}

typedef struct half_packing {
    const tn_packed *packed;
    const tn_lines *b;
} half_packing;

static void pack_half_panels(const void *argument, int64_t begin, int64_t end, int thread)
{
    enum { ROWS = 96 };
    const half_packing *k = argument;
    const tn_matrix_layout *m = &k->packed->layout;
    _Alignas(64) float wide[ROWS * TN_WIDEST_PANEL] = {0};
    for (int64_t i = begin, width = tn_simd()->panel_width; i < end; i++) {
        for (int64_t row = 0; row < m->depth; row += ROWS) {
            int64_t rows = tn_min(ROWS, m->depth - row);
            tn_pack_panel(wide, m, k->b, row, rows, i * width);
            tn_convert(TN_FLOAT16, (uint16_t *)k->packed->panels + (i * m->depth + row) * width,
                       TN_FLOAT32, wide, rows * width);
        }
    }
}

void tn_pack_halves(tn_job *job, tn_packed *packed, const tn_matrix_layout *layout,
                    const tn_lines *b)
{
    if (tn_is_packed(packed, layout, TN_PLAIN_SUM))
        return;
    int64_t width = tn_simd()->panel_width, panels = tn_ceil_div(layout->columns, width);
    renew(job, packed, layout, TN_PLAIN_SUM, panels * layout->depth * width / 2);
    tn_parallel(job, panels, layout->depth * width, pack_half_panels, &(half_packing){packed, b});
    packed->is_filled = true;
}
