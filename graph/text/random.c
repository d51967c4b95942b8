/* Seeded constants: `random f32[4,3]` and `random(0.5, 2, seed=7) f32[4]`. What a seed draws is
 * part of the stored format. */
#include "graph/text/syntax.h"

#include <math.h>

enum { MOST_ELEMENTS = 1 << 28 };

/* Uniform in [low, high), and rounded down for integers. */
typedef struct tn_draw {
    double low, high;
    uint64_t seed;
} tn_draw;

/* 32-bit FNV-1a. */
static uint64_t seed_of(const char *name)
{
    uint32_t hash = 0x811c9dc5;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 0x01000193U;
    return hash;
}

static tn_draw default_draw(tn_dtype dtype, const char *name)
{
    if (tn_dtype_in(dtype, TN_FLOATS | TN_NARROW_FLOATS))
        return (tn_draw){-1, 1, seed_of(name)};
    if (tn_dtype_in(dtype, TN_NARROW_INTEGERS)) /* These wrap, to all values alike. */
        return (tn_draw){0, 16, seed_of(name)};
    return (tn_draw){tn_dtype_in(dtype, TN_SIGNED) ? -8 : 0, dtype == TN_BOOL ? 2 : 8,
                     seed_of(name)};
}

bool tn_is_random_constant(const tn_tensor *tensor)
{
    return tensor->draw != NULL;
}

static tn_status read_range(tn_scanner *s, tn_draw *draw)
{
    tn_scanner start = *s;
    TN_TRY(tn_scan_real(s, &draw->low));
    TN_TRY(tn_scan_expect(s, ","));
    TN_TRY(tn_scan_real(s, &draw->high));
    return isfinite(draw->high - draw->low) && draw->low < draw->high
               ? TN_OK
               : tn_scan_fail(&start, "a range is two finite numbers, the lower one first");
}

static tn_status read_settings(tn_scanner *s, tn_draw *draw)
{
    if (!tn_scan_accept(s, "("))
        return TN_OK;
    bool has_range = tn_scan_peek(s) != 's';
    if (has_range)
        TN_TRY(read_range(s, draw));
    if (!has_range || tn_scan_accept(s, ",")) {
        TN_TRY(tn_scan_expect(s, "seed"));
        TN_TRY(tn_scan_expect(s, "="));
        TN_TRY(tn_scan_unsigned(s, &draw->seed));
    }
    return tn_scan_expect(s, ")");
}

static const tn_tensor *draw_tensor(tn_arena *arena, const tn_desc *type, tn_draw draw)
{
    tn_tensor *tensor = tn_tensor_new(arena, type->dtype, type->shape);
    size_t size = tn_dtype_size(type->dtype);
    for (int64_t i = 0; i < tensor->count; i++) {
        double value = draw.low + (draw.high - draw.low) * tn_uniform(draw.seed, (uint64_t)i);
        value = tn_dtype_in(type->dtype, TN_FLOATS | TN_NARROW_FLOATS) ? value : floor(value);
        tn_convert(type->dtype, (char *)tensor->data + (size_t)i * size, TN_FLOAT64, &value, 1);
    }
    tensor->draw = TN_DUP(arena, tn_draw, &draw, 1);
    return tensor;
}

tn_status tn_read_random(tn_reader *r, const char *name, const tn_tensor **tensor)
{
    tn_draw given = {.seed = seed_of(name)};
    TN_TRY(read_settings(r->s, &given));
    tn_scanner start = *r->s;
    tn_desc type;
    int64_t count;
    TN_TRY(tn_read_type(r, &type));
    if (!tn_dtype_in(type.dtype, TN_REALS | TN_NARROW) || (type.dtype & TN_REF))
        return tn_scan_fail(&start, "only floats, integers and bools can be random");
    if (!tn_shape_is_concrete(type.shape))
        return tn_scan_fail(&start, "the dims of a constant must be numbers");
    if (tn_count_elements(type.dtype, type.shape, &count) != TN_OK || count > MOST_ELEMENTS)
        return tn_scan_fail(&start, "a random constant has at most %d elements", MOST_ELEMENTS);

    tn_draw draw = given.low < given.high ? given : default_draw(type.dtype, name);
    draw.seed = given.seed;
    *tensor = draw_tensor(r->model->arena, &type, draw);
    return TN_OK;
}

void tn_write_random(tn_text *out, const char *name, const tn_tensor *tensor)
{
    tn_draw draw = *tensor->draw, usual = default_draw(tensor->dtype, name);
    bool has_range = draw.low != usual.low || draw.high != usual.high;
    bool has_seed = draw.seed != usual.seed;
    tn_text_add(out, has_range || has_seed ? "random(" : "random");
    if (has_range) {
        tn_text_real(out, draw.low, false);
        tn_text_add(out, ", ");
        tn_text_real(out, draw.high, false);
    }
    if (has_seed)
        tn_text_printf(out, "%sseed=%" PRIu64, has_range ? ", " : "", draw.seed);
    tn_text_add(out, has_range || has_seed ? ") " : " ");
    tn_text_type(out, tensor->dtype, tensor->shape);
}
