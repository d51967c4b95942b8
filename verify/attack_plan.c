#include "verify/attack_plan.h"

#include <math.h>

enum { MOST_DIMS = 6, MOST_SIZES = 8, MOST_SIGNS = 8, LARGE_SIZE = 64 };

#define AIMED_FLOATS (TN_IS_AIMED | TN_READS_FLOATS | TN_HAS_WIDE_FLOATS)
#define LARGE_FLOATS (AIMED_FLOATS | TN_HAS_FIXED_SIZES | TN_KEEPS_NON_FINITE)
#define LARGE_INTEGERS (TN_IS_AIMED | TN_READS_INTEGERS | TN_HAS_FIXED_SIZES)

static const tn_attack mild[] = {
    {"the least sizes", TN_INPUTS_WIDE, TN_HAS_SYMBOLS, .has_own_sizes = true, {{1, 1, 1}}},
    {"inputs up to 8", TN_INPUTS_WIDE, TN_READS_INPUTS},
    {"negative inputs", TN_INPUTS_NEGATIVE, TN_IS_AIMED | TN_READS_INPUTS},
    {"positive inputs", TN_INPUTS_POSITIVE, TN_IS_AIMED | TN_READS_INPUTS},
    {"ties among the inputs", TN_INPUTS_TIES, TN_IS_AIMED | TN_READS_INPUTS},
    {"tiny inputs", TN_INPUTS_SCALED, AIMED_FLOATS, 0x1p-9},
    {"large inputs", TN_INPUTS_LARGE, LARGE_FLOATS},
    {"every setting of the flags", TN_INPUTS_WIDE, TN_IS_AIMED | TN_HAS_FLAGS},
    {"other values for the inputs that have defaults", TN_INPUTS_USUAL, TN_HAS_DEFAULTS},
};

static const tn_attack harsh[] = {
    {"unlike inputs", TN_INPUTS_MIXED, TN_IS_AIMED | TN_READS_SEVERAL, .rounds = 6},
    {"very tiny inputs", TN_INPUTS_SCALED, AIMED_FLOATS | TN_HAS_FIXED_SIZES, 0x1p-19},
    {"very large inputs", TN_INPUTS_SCALED, LARGE_FLOATS, 0x1p20},
    {"large integers", TN_INPUTS_HUGE_INTEGERS, LARGE_INTEGERS},
    {"the ends of the integer types", TN_INPUTS_INTEGER_ENDS, LARGE_INTEGERS},
    {"NaN and Inf among the inputs", TN_INPUTS_NON_FINITE,
     TN_READS_FLOATS | TN_HAS_FIXED_SIZES | TN_IS_POINTWISE | TN_KEEPS_NON_FINITE},
};

static const tn_attack fillers[] = {
    {"inputs up to 8", TN_INPUTS_WIDE, TN_READS_INPUTS},
    {"positive inputs", TN_INPUTS_POSITIVE, TN_READS_INPUTS},
    {"large inputs", TN_INPUTS_LARGE, TN_READS_FLOATS},
    {"ties among the inputs", TN_INPUTS_TIES, TN_READS_INPUTS},
    {"other sizes", TN_INPUTS_USUAL, TN_HAS_SYMBOLS, .has_own_sizes = true, {{40, 40, 8}}},
    {"other sizes", TN_INPUTS_USUAL, TN_HAS_SYMBOLS, .has_own_sizes = true, {{256, 256, 1}}},
};

const tn_size_hint tn_small_sizes = {{[TN_IN_FRONT] = 2, [TN_IN_MIDDLE] = 3, [TN_AT_END] = 5}};

typedef struct planner {
    tn_arena *arena;
    const tn_critical *critical;
    tn_attacks plan;
} planner;

static void add_all(planner *p, const tn_attack *more, int count)
{
    for (int i = 0; i < count; i++)
        TN_PUSH(p->arena, p->plan, more[i]);
}

static void add_size(planner *p, tn_dim dim, int64_t size)
{
    tn_attack a = {"unusual sizes", TN_INPUTS_WIDE, TN_IS_AIMED | TN_HAS_SYMBOLS,
                   .has_own_sizes = true, tn_small_sizes};
    for (int i = 0; size > LARGE_SIZE && i < TN_POSITIONS; i++)
        a.hint.by_position[i] = 1;
    if (!tn_pin_size(&a.hint, dim, size))
        return;
    for (int i = 0; i < p->plan.count; i++)
        if (p->plan.at[i].hint.pinned == a.hint.pinned &&
            p->plan.at[i].hint.pinned_size == a.hint.pinned_size)
            return;
    TN_PUSH(p->arena, p->plan, a);
}

/* Each dynamic dim in turn is small, on each side of a critical size, and empty. */
static void plan_sizes(planner *p)
{
    const tn_numbers *sizes = &p->critical->sizes;
    int dims = (int)tn_min(p->critical->dim_count, MOST_DIMS);
    for (int d = 0; d < dims; d++)
        for (int64_t size = 1; size <= 4 && !p->critical->are_sizes_proved; size++)
            add_size(p, p->critical->dims[d], size);
    for (int i = 0; i < tn_min(sizes->count, MOST_SIZES) && !p->critical->are_sizes_proved; i++) {
        int64_t size = (int64_t)sizes->at[i], near[] = {size, size + 1, size + 2, 2 * size + 1};
        for (int j = 0; j < TN_COUNT(near) * dims; j++)
            add_size(p, p->critical->dims[j % dims], near[j / dims]);
    }
    for (int d = 0; d < dims; d++)
        add_size(p, p->critical->dims[d], 0);
}

/* One number throughout gives every tie, repeated indices, and rows that are wholly masked. */
static void plan_fills(planner *p)
{
    tn_numbers numbers = {3, {0, 1, -1}};
    for (int i = 0; i < p->critical->elements.count; i++)
        tn_add_number(&numbers, p->critical->elements.at[i]);
    for (int i = 0; i < numbers.count; i++)
        TN_PUSH(p->arena, p->plan,
                (tn_attack){"one number throughout", TN_INPUTS_FILLED,
                            TN_IS_AIMED | TN_READS_INPUTS, numbers.at[i]});
    static const double non_finite[] = {NAN, INFINITY, -INFINITY};
    for (int i = 0; p->critical->tests_finiteness && i < TN_COUNT(non_finite); i++)
        TN_PUSH(p->arena, p->plan,
                (tn_attack){"one number throughout", TN_INPUTS_FILLED,
                            TN_READS_FLOATS | TN_HAS_FIXED_SIZES | TN_KEEPS_NON_FINITE,
                            non_finite[i]});
}

/* Each float input in turn is below all the others, as a threshold may need to be. */
static void plan_signs(planner *p, const tn_nodes *inputs, int needs)
{
    for (int i = 0, planned = 0; i < inputs->count && planned < MOST_SIGNS; i++) {
        const tn_value *input = tn_output(inputs->at[i], 0);
        if (tn_dtype_in(input->desc.dtype, TN_FLOATS) && ++planned)
            TN_PUSH(p->arena, p->plan,
                    (tn_attack){"one input below zero", TN_INPUTS_ONE_NEGATIVE, needs,
                                .negative = input});
    }
}

tn_attacks tn_plan_attacks(tn_arena *arena, const tn_critical *critical, const tn_nodes *inputs)
{
    planner p = {arena, critical};
    add_all(&p, mild, TN_COUNT(mild));
    plan_fills(&p);
    plan_signs(&p, inputs, TN_IS_AIMED | TN_READS_SEVERAL);
    plan_sizes(&p);
    add_all(&p, harsh, TN_COUNT(harsh));
    return p.plan;
}

tn_attacks tn_plan_fillers(tn_arena *arena, const tn_nodes *inputs)
{
    planner p = {arena};
    plan_signs(&p, inputs, TN_READS_FLOATS);
    add_all(&p, fillers, TN_COUNT(fillers));
    return p.plan;
}
