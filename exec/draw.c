/* The elements of drawn inputs. */
#include <math.h>

#include "exec/inputs.h"

/* PERIOD is that of elements that repeat. It is prime, so that no axis lines up with it. */
enum { CHUNK = 256, PERIOD = 2053, MOST_MARKS = 64, MOST_COUNTS = 4 };

typedef enum distribution {
    UNIFORM,
    MOSTLY_SMALL,
    LOGARITHMIC, /* Of either sign. */
    WHOLE_NUMBERS,
    MASK,
    MARKS,
} distribution;

typedef struct source {
    distribution distribution;
    double low, high;
    int count;
    const double *marks;
} source;

static source whole_numbers(double low, double high)
{
    return (source){WHOLE_NUMBERS, low, high};
}

static void add_mark(double *marks, int *count, double mark)
{
    if (*count + 2 <= MOST_MARKS && fabs(mark) < 1e4) {
        marks[(*count)++] = mark;
        marks[(*count)++] = 2 * mark;
    }
}

/* Where a comparison, a rounding or a bound may change sides. */
static source ties_of(const tn_graph *graph, double *marks)
{
    static const double usual[] = {0, 0.5, -0.5, 1.5, -1.5, 2.5, -2.5};
    int count = 0;
    for (int i = 0; i < TN_COUNT(usual); i++)
        add_mark(marks, &count, usual[i]);
    TN_EACH_NODE (node, graph) {
        const tn_tensor *constant =
            node->kind == TN_CONST ? tn_output(node, 0)->desc.constant : NULL;
        if (constant && constant->count == 1 && tn_dtype_in(constant->dtype, TN_REALS))
            add_mark(marks, &count, tn_tensor_real(constant, 0));
        for (int i = 0; i < node->attrs.count; i++)
            if (tn_attr_is(&node->attrs.at[i], TN_ATTR_FLOAT, false))
                add_mark(marks, &count, node->attrs.at[i].floats[0]);
    }
    return (source){MARKS, .count = count, marks};
}

static source float_source(tn_style style)
{
    static const double non_finite[] = {NAN, INFINITY, -INFINITY, 0, 1.25, -0.75};
    static const source sources[] = {
        [TN_DRAW_USUAL] = {UNIFORM, -1, 1},
        [TN_DRAW_POSITIVE] = {UNIFORM, 0.125, 1},
        [TN_DRAW_WIDE] = {MOSTLY_SMALL, -8, 8},
        [TN_DRAW_TINY] = {UNIFORM, -0x1p-9, 0x1p-9},
        [TN_DRAW_LARGE] = {LOGARITHMIC, 8, 1024},
        [TN_DRAW_HUGE_INTEGERS] = {MOSTLY_SMALL, -8, 8},
        [TN_DRAW_NON_FINITE] = {MARKS, .count = TN_COUNT(non_finite), non_finite},
    };
    return sources[style];
}

/* Bytes are taken for pixels, single integers for counts, and the rest for masks. */
static source integer_source(tn_style style, const tn_tensor *tensor)
{
    int bits = 8 * (int)tn_dtype_size(tensor->dtype);
    if (style == TN_DRAW_POSITIVE)
        return whole_numbers(1, 1);
    if (tensor->dtype == TN_BOOL)
        return style == TN_DRAW_USUAL ? (source){MASK} : whole_numbers(0, 1);
    if (bits == 8)
        return whole_numbers(0, UINT8_MAX);
    if (style == TN_DRAW_HUGE_INTEGERS)
        return (source){LOGARITHMIC, 8, ldexp(1, (int)tn_min(bits - 2, 40))};
    if (style != TN_DRAW_USUAL)
        return whole_numbers(tn_dtype_in(tensor->dtype, TN_SIGNED) ? -8 : 0, 8);
    return tensor->count == 1 ? whole_numbers(2, 4) : (source){MASK};
}

/* The second round takes the side that the first, or the default, did not. */
static source flag_source(const tn_drawing *how, const tn_value *input, const tn_role *role)
{
    const tn_tensor *given = tn_value_constant(tn_input(input->node, 0));
    bool is_swapped = given && given->count == 1 && tn_tensor_real(given, 0) != role->sides[0];
    if (how->round > 1)
        return (source){MARKS, .count = 2, role->sides};
    return (source){MARKS, .count = 1, &role->sides[how->round != is_swapped]};
}

bool tn_is_count(tn_role role, const tn_tensor *tensor)
{
    return role.is_read && !role.is_flag && !role.is_index &&
           tn_dtype_in(tensor->dtype, TN_INTEGERS) &&
           (tensor->count <= MOST_COUNTS || role.bound != INT64_MAX);
}

static source source_for(const tn_drawing *how, const tn_value *input, const tn_role *role,
                         const tn_tensor *tensor, double *marks)
{
    tn_dtype dtype = tensor->dtype;
    bool is_real = tn_dtype_in(dtype, TN_FLOATS | TN_COMPLEX);
    for (int i = how->options->range_count - 1; i >= 0; i--) {
        const tn_input_range *range = &how->options->ranges[i];
        if (tn_lookup_value(input->node->graph, range->name) == input)
            return is_real ? (source){UNIFORM, range->low, range->high}
                           : whole_numbers(ceil(range->low), floor(range->high));
    }
    if (role->is_flag)
        return flag_source(how, input, role);
    if (how->style == TN_DRAW_COUNT && tn_is_count(*role, tensor))
        return tensor->count <= MOST_COUNTS ? whole_numbers(how->count, how->count)
                                            : (source){MASK};
    if (how->style == TN_DRAW_ONE_NEGATIVE && is_real && role->bound == INT64_MAX)
        return input == how->negative ? (source){UNIFORM, -1, -0.5} : (source){UNIFORM, 0.5, 1};
    bool is_usual = how->style == TN_DRAW_COUNT || how->style == TN_DRAW_ONE_NEGATIVE;
    tn_style style = is_usual ? TN_DRAW_USUAL : how->style;
    bool is_mask = tensor->count > 1 && strcasestr(input->name, "mask");
    if (role->bound != INT64_MAX && dtype != TN_BOOL && (role->is_index || !is_mask)) {
        /* The retry stays low, for an index to which the graph adds an offset. */
        int64_t last = (role->bound - 1) / (style == TN_DRAW_POSITIVE ? 2 : 1);
        size_t size = tn_dtype_size(dtype);
        return whole_numbers(0, (double)tn_min(last, size == 1   ? INT8_MAX
                                                     : size == 2 ? 1 << 8
                                                                 : 1 << 24));
    }
    if (is_mask && (style == TN_DRAW_USUAL || role->bound != INT64_MAX))
        return (source){MASK};
    if (style == TN_DRAW_TIES && dtype != TN_BOOL)
        return ties_of(input->node->graph, marks);
    return is_real ? float_source(style) : integer_source(style, tensor);
}

/* A mask lets the first of each row through, since attention to nothing has no meaning. */
static double draw_element(const source *s, double uniform, bool starts_row)
{
    double centred = 2 * uniform - 1;
    switch (s->distribution) {
    case MOSTLY_SMALL:
        return s->high * centred * centred * centred;
    case LOGARITHMIC:
        return copysign(s->low * exp2(fabs(centred) * log2(s->high / s->low)), centred);
    case WHOLE_NUMBERS:
        return s->low + floor(uniform * (s->high - s->low + 1));
    case MASK:
        return starts_row || uniform > 0.25;
    case MARKS:
        return s->marks[(int)(uniform * s->count)];
    default:
        return s->low + uniform * (s->high - s->low);
    }
}

static void store(tn_tensor *tensor, int64_t first, const double *elements, int64_t count)
{
    for (int64_t i = 0; tensor->dtype == TN_FLOAT32 && i < count; i++)
        ((float *)tensor->data)[first + i] = (float)elements[i];
    if (tensor->dtype != TN_FLOAT32)
        tn_convert(tensor->dtype, (char *)tensor->data + first * tn_dtype_info(tensor->dtype)->size,
                   TN_FLOAT64, elements, count);
}

void tn_draw_elements(const tn_drawing *how, const tn_value *input, tn_role role, tn_tensor *tensor)
{
    double marks[MOST_MARKS], chunk[CHUNK];
    source from = source_for(how, input, &role, tensor, marks);
    uint64_t seed = tn_hash(how->options->seed + 0x9e3779b9U * (uint64_t)how->round, input->name,
                            strlen(input->name));
    int64_t row = tensor->shape.rank ? tensor->shape.dims[tensor->shape.rank - 1] : 1,
            fresh = how->repeats ? tn_min(tensor->count, PERIOD) : tensor->count,
            size = tn_dtype_info(tensor->dtype)->size;
    for (int64_t done = 0; done < fresh; done += CHUNK) {
        int64_t count = tn_min(CHUNK, fresh - done);
        for (int64_t i = 0; i < count; i++)
            chunk[i] = draw_element(&from, tn_uniform(seed, (uint64_t)(done + i)),
                                    from.distribution == MASK && row > 1 && (done + i) % row == 0);
        store(tensor, done, chunk, count);
    }
    for (int64_t done = fresh; done < tensor->count; done += fresh)
        memcpy((char *)tensor->data + done * size, tensor->data,
               (size_t)(tn_min(fresh, tensor->count - done) * size));
}
