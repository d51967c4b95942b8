/* Packing the right operand of a GEMM for the micro-kernel, into panels: strips of columns that are
 * stored row by row. */
#ifndef TN_KERNELS_CPU_GEMM_PACK_H
#define TN_KERNELS_CPU_GEMM_PACK_H

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/simd.h"

/* Where the elements of `count` matrices [taps * depth, columns] lie. Either the rows are dense, or
 * the columns are, and then they are stored as [depth][taps]. */
typedef struct tn_matrix_layout {
    int64_t count, taps, depth, columns;
    int64_t matrix_stride, row_stride, column_stride;
} tn_matrix_layout;

/* Matrices that stay packed: between runs if their source lasts, else until the job ends. */
typedef struct tn_packed {
    const tn_tensor *source; /* If it lasts. */
    tn_matrix_layout layout;
    bool is_filled;
    tn_winograd_form form;
    int64_t stride; /* Between the matrices' panels. */
    float *panels;
    uint32_t *column_sums; /* Of bytes. */
    int64_t uses;          /* These two are tn_narrow_weights'. */
    tn_lines narrow;
    tn_arena *arena;
} tn_packed;

#define TN_PACKED_SLOTS 6

/* Whether what is packed from it would serve again. */
bool tn_stays_packed(const tn_job *job, const tn_tensor *source);
/* One of the places in the kernel's state, emptied unless it holds `source` and that lasts. */
tn_packed *tn_packed_slot(tn_job *job, int slot, const tn_tensor *source);
bool tn_is_packed(const tn_packed *packed, const tn_matrix_layout *layout, tn_winograd_form form);
/* Room for four-byte elements, which lasts as long as the panels do. */
void *tn_room_beside_panels(tn_job *job, const tn_packed *packed, int64_t count);
/* Does nothing if that is done. A form of Winograd's turns the taps into its points, and makes the
 * last panel tight. */
void tn_pack(tn_job *job, tn_packed *packed, const tn_matrix_layout *layout,
             const tn_unaligned_float *b, tn_winograd_form form);
/* The same for one matrix of float16, whose panels stay in that dtype. */
void tn_pack_halves(tn_job *job, tn_packed *packed, const tn_matrix_layout *layout,
                    const tn_lines *b);

/* Where each thread starts on a product's panels. It is only ever prefetched, so it may be stale.
 */
typedef struct tn_forecast {
    const float *first;
    int64_t stride; /* From one thread to the next. */
} tn_forecast;

/* Tells the product that ran before this one what follows it, and returns what followed this one
 * the last time. So weights can come from memory while the product before is still at work. */
tn_forecast tn_exchange_forecast(tn_job *job, tn_forecast own);

/* Whether the lines of such a matrix are its columns. */
static inline bool tn_lies_by_columns(const tn_matrix_layout *m)
{
    return m->column_stride != 1;
}

tn_lines tn_lines_of_floats(const tn_matrix_layout *m, const tn_unaligned_float *b);
/* The panel that starts at that row and column. Past the last column's vector it is left as it is.
 */
void tn_pack_panel(float *panel, const tn_matrix_layout *m, const tn_lines *b, int64_t row,
                   int64_t rows, int64_t column);

#endif
