/* The distributions that random inputs are drawn from. */
#include <math.h>

#include "verify/inputs.h"

/* PERIOD is that of elements that repeat. It is prime, so that no axis lines up with it. */
enum { CHUNK = 256, PERIOD = 2053, MOST_CHOICES = 64, MOST_COUNTS = 4 };
enum { LAST_POSITION = 31 };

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

static bool is_real(tn_dtype dtype)
{
    return tn_dtype_in(dtype, TN_FLOATS | TN_NARROW_FLOATS | TN_COMPLEX);
}

/* Where a comparison, a rounding or a bound may change sides, as far as `within` reaches. */
static source ties_of(const tn_input_spec *spec, source within, double *choices)
{
    static const double usual[] = {0, 1, -1, 0.5, -0.5, 2, -2, 1.5, -1.5, 3, -3, 2.5, -2.5, 5, -5};
    const tn_numbers *own = &spec->critical->elements;
    int count = spec->mode == TN_INPUTS_FILLED ? 1 : TN_COUNT(usual) + own->count;
    for (int i = 0; i < count; i++) {
        double choice = spec->mode == TN_INPUTS_FILLED ? spec->number
                        : i < own->count               ? own->at[i]
                                                       : usual[i - own->count];
        choices[i] = isinf(within.low) ? choice : fmin(fmax(choice, within.low), within.high);
    }
    return (source){CHOICE, .count = count, choices};
}

static bool aims_at_ties(const tn_input_spec *spec)
{
    return spec->mode == TN_INPUTS_TIES || spec->mode == TN_INPUTS_FILLED;
}

static source float_source(tn_input_mode mode, double scale)
{
    static const double non_finite[] = {NAN, INFINITY, -INFINITY, 0, 1.25, -0.75};
    static const source sources[] = {
        [TN_INPUTS_USUAL] = {UNIFORM, -1, 1},
        [TN_INPUTS_POSITIVE] = {UNIFORM, 0.125, 1},
        [TN_INPUTS_WIDE] = {MOSTLY_SMALL, -8, 8},
        [TN_INPUTS_NEGATIVE] = {UNIFORM, -8, -0.125},
        [TN_INPUTS_LARGE] = {LOGARITHMIC, 8, 1024},
        [TN_INPUTS_HUGE_INTEGERS] = {MOSTLY_SMALL, -8, 8},
        [TN_INPUTS_INTEGER_ENDS] = {MOSTLY_SMALL, -8, 8},
        [TN_INPUTS_NON_FINITE] = {CHOICE, .count = TN_COUNT(non_finite), non_finite},
    };
    return mode == TN_INPUTS_SCALED ? (source){UNIFORM, -scale, scale} : sources[mode];
}

/* A double rounds the largest, and the conversion saturates. */
static source ends_of(tn_dtype dtype, double *choices)
{
    bool is_signed = tn_dtype_in(dtype, TN_SIGNED);
    double end = ldexp(1, 8 * (int)tn_dtype_size(dtype) - is_signed),
           ends[] = {end - 1, is_signed ? -end : 0, end / 2 + 1, is_signed ? -end / 2 - 1 : 2, 1};
    return (source){CHOICE, .count = TN_COUNT(ends), memcpy(choices, ends, sizeof ends)};
}

/* Bytes are taken for pixels, single integers for counts, and the rest for masks. */
static source integer_source(tn_input_mode mode, const tn_tensor *tensor, double *choices)
{
    int bits = 8 * (int)tn_dtype_size(tensor->dtype);
    if (mode == TN_INPUTS_POSITIVE)
        return whole_numbers(1, 1);
    if (tensor->dtype == TN_BOOL)
        return mode == TN_INPUTS_USUAL ? (source){MASK} : whole_numbers(0, 1);
    if (mode == TN_INPUTS_INTEGER_ENDS)
        return ends_of(tensor->dtype, choices);
    if (mode == TN_INPUTS_NEGATIVE && tn_dtype_in(tensor->dtype, TN_SIGNED))
        return whole_numbers(-8, -1);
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
    int side =
        spec->round > 1 ? spec->round >> spec->earlier_flags % TN_MOST_FLAGS & 1 : spec->round;
    return (source){CHOICE, .count = 1, &usage->sides[side != is_swapped]};
}

bool tn_is_count(tn_input_usage usage, const tn_tensor *tensor)
{
    return usage.is_read && !usage.is_flag && !usage.is_index &&
           tn_dtype_in(tensor->dtype, TN_INTEGERS) &&
           (tensor->count <= MOST_COUNTS || usage.bound != INT64_MAX);
}

/* The retry with positive numbers stays low, for an index to which the graph adds an offset. */
static source index_source(const tn_input_spec *spec, tn_input_mode mode, int64_t bound,
                           tn_dtype dtype, double *choices)
{
    size_t size = tn_dtype_size(dtype);
    double last =
        (double)tn_min((bound - 1) / (mode == TN_INPUTS_POSITIVE ? 2 : 1), size == 1   ? INT8_MAX
                                                                           : size == 2 ? 1 << 8
                                                                                       : 1 << 24);
    if (mode == TN_INPUTS_NEGATIVE && tn_dtype_in(dtype, TN_SIGNED))
        return whole_numbers(-last - 1, -1);
    if (mode == TN_INPUTS_INTEGER_ENDS)
        return (source){CHOICE, .count = 2, memcpy(choices, (double[]){0, last}, 2 * sizeof last)};
    return aims_at_ties(spec)
               ? ties_of(spec, whole_numbers(mode == TN_INPUTS_FILLED ? -last - 1 : 0, last),
                         choices)
               : whole_numbers(0, last);
}

static source source_for(const tn_input_spec *spec, const tn_value *input,
                         const tn_input_usage *usage, const tn_tensor *tensor, double *choices)
{
    tn_dtype dtype = tensor->dtype;
    for (int i = spec->options->range_count - 1; i >= 0; i--) {
        const tn_input_range *range = &spec->options->ranges[i];
        if (tn_lookup_value(input->node->graph, range->name) != input)
            continue;
        source within = is_real(dtype) ? (source){UNIFORM, range->low, range->high}
                                       : whole_numbers(ceil(range->low), floor(range->high));
        return aims_at_ties(spec) ? ties_of(spec, within, choices) : within;
    }
    if (usage->is_flag && (spec->mode != TN_INPUTS_FILLED || dtype == TN_BOOL))
        return flag_source(spec, input, usage);
    if (spec->mode == TN_INPUTS_COUNT && tn_is_count(*usage, tensor))
        return tensor->count <= MOST_COUNTS ? whole_numbers(spec->count, spec->count)
                                            : (source){MASK};
    if (spec->mode == TN_INPUTS_ONE_NEGATIVE && is_real(dtype) && usage->bound == INT64_MAX)
        return input == spec->negative ? (source){UNIFORM, -1, -0.5} : (source){UNIFORM, 0.5, 1};
    bool is_usual = spec->mode == TN_INPUTS_COUNT || spec->mode == TN_INPUTS_ONE_NEGATIVE;
    tn_input_mode mode = is_usual ? TN_INPUTS_USUAL : spec->mode;
    bool is_mask = tensor->count > 1 && usage->is_mask;
    if (usage->longest && !usage->is_index && mode <= TN_INPUTS_POSITIVE)
        return (source){LENGTHS,
                        mode == TN_INPUTS_USUAL && !usage->is_unpadded ? 1 : (double)usage->longest,
                        (double)usage->longest};
    if (usage->bound != INT64_MAX && dtype != TN_BOOL && (usage->is_index || !is_mask))
        return index_source(spec, mode, usage->bound, dtype, choices);
    if (is_mask && mode == TN_INPUTS_FILLED)
        return ties_of(spec, whole_numbers(0, 1), choices);
    if (is_mask && (mode == TN_INPUTS_USUAL || usage->bound != INT64_MAX))
        return (source){MASK};
    if (mode == TN_INPUTS_USUAL && tn_dtype_in(dtype, TN_INDICES) &&
        strcasestr(input->name, "position"))
        return whole_numbers(0, LAST_POSITION);
    if (aims_at_ties(spec) && (dtype != TN_BOOL || mode == TN_INPUTS_FILLED))
        return ties_of(spec,
                       is_real(dtype) || isfinite(spec->number)
                           ? (source){.low = -INFINITY, INFINITY}
                           : whole_numbers(0, 1),
                       choices);
    return is_real(dtype) ? float_source(mode, spec->number)
                          : integer_source(mode, tensor, choices);
}

/* One of the plainer modes, or one number throughout. */
static tn_input_spec mixed_spec(tn_input_spec spec, uint64_t seed)
{
    static const tn_input_mode modes[] = {TN_INPUTS_FILLED, TN_INPUTS_FILLED, TN_INPUTS_WIDE,
                                          TN_INPUTS_WIDE,   TN_INPUTS_TIES,   TN_INPUTS_NEGATIVE};
    const tn_numbers *own = &spec.critical->elements;
    int pick = (int)(tn_mix(seed + 1) % (uint64_t)(own->count + 2));
    spec.mode = modes[tn_mix(seed) % TN_COUNT(modes)];
    spec.number = pick < 2 ? pick : own->at[pick - 2];
    return spec;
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
    for (int64_t i = 0; tensor->dtype == TN_INT64 && i < count; i++) /* Bits that a double lacks. */
        ((int64_t *)tensor->data)[first + i] |= elements[i] > 0x1p53;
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
    uint64_t seed = tn_seed_for(spec, input);
    tn_input_spec own = spec->mode == TN_INPUTS_MIXED ? mixed_spec(*spec, seed) : *spec;
    source from = source_for(&own, input, &usage, tensor, choices);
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
