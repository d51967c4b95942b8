/* The distributions that random inputs are drawn from. */
#include <math.h>

#include "verify/inputs.h"

/* PERIOD is that of elements that repeat. It is prime, so that no axis lines up with it. */
enum { CHUNK = 256, PERIOD = 2053, MOST_CHOICES = 64, MOST_COUNTS = 4 };
enum { MOST_NODES_SEEN = 1024, LAST_POSITION = 31 };

typedef enum distribution {
    UNIFORM,
    MOSTLY_SMALL,
    LOGARITHMIC, /* Of either sign. */
    WHOLE_NUMBERS,
    MASK,
    LENGTHS, /* Whole numbers, of which the first is the highest. */
    CHOICE,
} distribution;

typedef struct source {
    distribution distribution;
    double low, high;
    int count;
    const double *choices;
} source;

static source whole_numbers(double low, double high)
{
    return (source){WHOLE_NUMBERS, low, high};
}

static void add_choice(double *choices, int *count, double choice)
{
    if (*count + 2 <= MOST_CHOICES && fabs(choice) < 1e4) {
        choices[(*count)++] = choice;
        choices[(*count)++] = 2 * choice;
    }
}

/* Where a comparison, a rounding or a bound may change sides. */
static source ties_of(const tn_graph *graph, double *choices)
{
    static const double usual[] = {0, 0.5, -0.5, 1.5, -1.5, 2.5, -2.5};
    int count = 0;
    for (int i = 0; i < TN_COUNT(usual); i++)
        add_choice(choices, &count, usual[i]);
    int seen = 0;
    for (const tn_node *node = graph->first; node && seen++ < MOST_NODES_SEEN; node = node->next) {
        const tn_tensor *constant =
            node->kind == TN_CONST ? tn_output(node, 0)->desc.constant : NULL;
        if (constant && constant->count == 1 && tn_dtype_in(constant->dtype, TN_REALS))
            add_choice(choices, &count, tn_tensor_real(constant, 0));
        for (int i = 0; i < node->attrs.count; i++)
            if (tn_attr_is(&node->attrs.at[i], TN_ATTR_FLOAT, false))
                add_choice(choices, &count, node->attrs.at[i].floats[0]);
    }
    return (source){CHOICE, .count = count, choices};
}

static source float_source(tn_input_mode mode)
{
    static const double non_finite[] = {NAN, INFINITY, -INFINITY, 0, 1.25, -0.75};
    static const source sources[] = {
        [TN_INPUTS_USUAL] = {UNIFORM, -1, 1},
        [TN_INPUTS_POSITIVE] = {UNIFORM, 0.125, 1},
        [TN_INPUTS_WIDE] = {MOSTLY_SMALL, -8, 8},
        [TN_INPUTS_TINY] = {UNIFORM, -0x1p-9, 0x1p-9},
        [TN_INPUTS_LARGE] = {LOGARITHMIC, 8, 1024},
        [TN_INPUTS_HUGE_INTEGERS] = {MOSTLY_SMALL, -8, 8},
        [TN_INPUTS_NON_FINITE] = {CHOICE, .count = TN_COUNT(non_finite), non_finite},
    };
    return sources[mode];
}

/* Bytes are taken for pixels, single integers for counts, and the rest for masks. */
static source integer_source(tn_input_mode mode, const tn_tensor *tensor)
{
    int bits = 8 * (int)tn_dtype_size(tensor->dtype);
    if (mode == TN_INPUTS_POSITIVE)
        return whole_numbers(1, 1);
    if (tensor->dtype == TN_BOOL)
        return mode == TN_INPUTS_USUAL ? (source){MASK} : whole_numbers(0, 1);
    if (bits == 8)
        return whole_numbers(0, UINT8_MAX);
    if (mode == TN_INPUTS_HUGE_INTEGERS)
        return (source){LOGARITHMIC, 8, ldexp(1, (int)tn_min(bits - 2, 40))};
    if (mode != TN_INPUTS_USUAL)
        return whole_numbers(tn_dtype_in(tensor->dtype, TN_SIGNED) ? -8 : 0, 8);
    return tensor->count == 1 ? whole_numbers(2, 4) : (source){MASK};
}

/* The second round takes the side that the first, or the default, did not. */
static source flag_source(const tn_input_spec *spec, const tn_value *input,
                          const tn_input_usage *usage)
{
    const tn_tensor *given = tn_value_constant(tn_input(input->node, 0));
    bool is_swapped = given && given->count == 1 && tn_tensor_real(given, 0) != usage->sides[0];
    if (spec->round > 1)
        return (source){CHOICE, .count = 2, usage->sides};
    return (source){CHOICE, .count = 1, &usage->sides[spec->round != is_swapped]};
}

bool tn_is_count(tn_input_usage usage, const tn_tensor *tensor)
{
    return usage.is_read && !usage.is_flag && !usage.is_index &&
           tn_dtype_in(tensor->dtype, TN_INTEGERS) &&
           (tensor->count <= MOST_COUNTS || usage.bound != INT64_MAX);
}

static source source_for(const tn_input_spec *spec, const tn_value *input,
                         const tn_input_usage *usage, const tn_tensor *tensor, double *choices)
{
    tn_dtype dtype = tensor->dtype;
    bool is_real = tn_dtype_in(dtype, TN_FLOATS | TN_NARROW_FLOATS | TN_COMPLEX);
    for (int i = spec->options->range_count - 1; i >= 0; i--) {
        const tn_input_range *range = &spec->options->ranges[i];
        if (tn_lookup_value(input->node->graph, range->name) == input)
            return is_real ? (source){UNIFORM, range->low, range->high}
                           : whole_numbers(ceil(range->low), floor(range->high));
    }
    if (usage->is_flag)
        return flag_source(spec, input, usage);
    if (spec->mode == TN_INPUTS_COUNT && tn_is_count(*usage, tensor))
        return tensor->count <= MOST_COUNTS ? whole_numbers(spec->count, spec->count)
                                            : (source){MASK};
    if (spec->mode == TN_INPUTS_ONE_NEGATIVE && is_real && usage->bound == INT64_MAX)
        return input == spec->negative ? (source){UNIFORM, -1, -0.5} : (source){UNIFORM, 0.5, 1};
    bool is_usual = spec->mode == TN_INPUTS_COUNT || spec->mode == TN_INPUTS_ONE_NEGATIVE;
    tn_input_mode mode = is_usual ? TN_INPUTS_USUAL : spec->mode;
    bool is_mask = tensor->count > 1 && usage->is_mask;
    if (usage->longest && !usage->is_index && mode <= TN_INPUTS_POSITIVE)
        return (source){LENGTHS,
                        mode == TN_INPUTS_USUAL && !usage->is_unpadded ? 1 : (double)usage->longest,
                        (double)usage->longest};
    if (usage->bound != INT64_MAX && dtype != TN_BOOL && (usage->is_index || !is_mask)) {
        /* The retry stays low, for an index to which the graph adds an offset. */
        int64_t last = (usage->bound - 1) / (mode == TN_INPUTS_POSITIVE ? 2 : 1);
        size_t size = tn_dtype_size(dtype);
        return whole_numbers(0, (double)tn_min(last, size == 1   ? INT8_MAX
                                                     : size == 2 ? 1 << 8
                                                                 : 1 << 24));
    }
    if (is_mask && (mode == TN_INPUTS_USUAL || usage->bound != INT64_MAX))
        return (source){MASK};
    if (mode == TN_INPUTS_USUAL && tn_dtype_in(dtype, TN_INDICES) &&
        strcasestr(input->name, "position"))
        return whole_numbers(0, LAST_POSITION);
    if (mode == TN_INPUTS_TIES && dtype != TN_BOOL)
        return ties_of(input->node->graph, choices);
    return is_real ? float_source(mode) : integer_source(mode, tensor);
}

/* A mask lets the first of each row through, since attention to nothing has no meaning. A batch is
 * padded to its longest sequence. */
static double random_element(const source *s, double uniform, int64_t index, int64_t row)
{
    double centred = 2 * uniform - 1;
    switch (s->distribution) {
    case MOSTLY_SMALL:
        return s->high * centred * centred * centred;
    case LOGARITHMIC:
        return copysign(s->low * exp2(fabs(centred) * log2(s->high / s->low)), centred);
    case WHOLE_NUMBERS:
    case LENGTHS:
        if (s->distribution == LENGTHS && index == 0)
            return s->high;
        return s->low + floor(uniform * (s->high - s->low + 1));
    case MASK:
        return (row > 1 && index % row == 0) || uniform > 0.25;
    case CHOICE:
        return s->choices[(int)(uniform * s->count)];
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

uint64_t tn_seed_for(const tn_input_spec *spec, const tn_value *input)
{
    return tn_hash(spec->options->seed + 0x9e3779b9U * (uint64_t)spec->round, input->name,
                   strlen(input->name));
}

void tn_fill_random(const tn_input_spec *spec, const tn_value *input, tn_input_usage usage,
                    tn_tensor *tensor)
{
    double choices[MOST_CHOICES], chunk[CHUNK];
    source from = source_for(spec, input, &usage, tensor, choices);
    uint64_t seed = tn_seed_for(spec, input);
    int64_t row = tensor->shape.rank ? tensor->shape.dims[tensor->shape.rank - 1] : 1,
            fresh = spec->repeats ? tn_min(tensor->count, PERIOD) : tensor->count,
            size = tn_dtype_info(tensor->dtype)->size;
    for (int64_t done = 0; done < fresh; done += CHUNK) {
        int64_t count = tn_min(CHUNK, fresh - done);
        for (int64_t i = 0; i < count; i++)
            chunk[i] = random_element(&from, tn_uniform(seed, (uint64_t)(done + i)), done + i, row);
        store(tensor, done, chunk, count);
    }
    for (int64_t done = fresh; done < tensor->count; done += fresh)
        memcpy((char *)tensor->data + done * size, tensor->data,
               (size_t)(tn_min(fresh, tensor->count - done) * size));
}
