/* Products of a row or two, as in decoding. Their time is that of reading b, so that is read once,
 * in the order and the encoding in which it is stored. */
#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/gemm_tiled.h"

/* In elements. A block of b stays in the first-level cache while each row passes by. */
enum { MOST_ROWS = 3, SHORTEST_LINE = 32, MOST_COLUMNS = 2048, BLOCK = 4096, BITS_AHEAD = 8 << 11 };

typedef struct schedule {
    const tn_tiled *product;
    int64_t part_columns, parts;
} schedule;

bool tn_has_few_rows(int64_t rows, const tn_matrix_layout *b)
{
    return rows <= MOST_ROWS && (tn_lies_by_columns(b) ? b->depth : b->columns) >= SHORTEST_LINE;
}

static void multiply_part(const tn_tiled *p, tn_tiled_item item, int64_t column, int64_t columns)
{
    const tn_simd_table *simd = tn_simd();
    tn_lines b = tn_lines_of_b(p, &item);
    bool by_columns = tn_lies_by_columns(&p->b);
    tn_region r = by_columns ? (tn_region){column, columns, 0, p->b.depth}
                             : (tn_region){0, p->b.depth, column, columns};
    for (int64_t row = 0; !by_columns && row < p->rows; row++)
        memset(item.c + row * p->c_stride + column, 0, (size_t)columns * sizeof(float));

    int64_t end = r.first_line + r.lines,
            step = p->rows > 1 ? tn_share(BLOCK / r.count, 1, TN_LINES_TOGETHER) : r.lines;
    r.ahead = b.stride *
              (p->rows > 1 ? step : tn_ceil_div(BITS_AHEAD, r.count * tn_encoded_bits(b.encoding)));
    for (; r.first_line < end; r.first_line += step) {
        r.lines = tn_min(step, end - r.first_line);
        for (int64_t row = 0; row < p->rows; row++) {
            const tn_unaligned_float *a = item.a + row * p->a_stride;
            float *c = item.c + row * p->c_stride;
            if (by_columns)
                simd->dot_lines(c + r.first_line, a, &b, &r);
            else
                simd->combine_lines(c + column, a + r.first_line, &b, &r);
        }
    }
}

static void multiply_parts(const void *argument, int64_t begin, int64_t end, int thread)
{
    const schedule *s = argument;
    const tn_tiled *p = s->product;
    for (int64_t task = begin; task < end; task++) {
        tn_tiled_item item = p->item(p->argument, task / s->parts);
        int64_t column = task % s->parts * s->part_columns,
                columns = tn_min(s->part_columns, p->b.columns - column);
        multiply_part(p, item, column, columns);
        for (int64_t row = 0; row < p->rows; row++) {
            float *c = item.c + row * p->c_stride + column;
            if (item.bias)
                tn_simd()->binary[TN_ADD](c, c, 1, item.bias + column, 1, columns);
            tn_activate(&p->activation, c, columns);
        }
    }
}

void tn_multiply_few_rows(tn_job *job, const tn_tiled *p)
{
    int64_t threads = tn_ceil_div(tn_job_threads(job), p->batch),
            parts = tn_ceil_div(p->b.columns, MOST_COLUMNS * threads) * threads;
    schedule s = {p, tn_share(p->b.columns, parts, SHORTEST_LINE)};
    s.parts = tn_ceil_div(p->b.columns, s.part_columns);
    tn_parallel(job, p->batch * s.parts, p->rows * p->b.depth * s.part_columns / 4, multiply_parts,
                &s);
}
