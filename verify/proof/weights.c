/* Holds a product's constant weights against those seen before, element by element. */
#include "verify/proof/prover.h"

/* A folded weight may be off by that many units in the last place, and so may its row's factor. */
enum { WEIGHT_ULPS = 1, FACTOR_ULPS = 2, CHUNK = 1024 };

typedef struct tn_known_weights {
    tn_weights weights;
    int64_t *pivots; /* By channel: the place in its row of a weight that is not tiny; -1 if all are
                        0. */
} known_weights;

static int64_t depth_of(tn_weights w)
{
    return w.tensor->count / w.channels;
}

static double weight_at(tn_weights w, int64_t channel, int64_t place)
{
    return tn_tensor_real(w.tensor, (place / w.run * w.channels + channel) * w.run + place % w.run);
}

/* The least positive number of the dtype. */
static double least_of(tn_dtype dtype)
{
    return dtype == TN_FLOAT16    ? 0x1p-24
           : dtype == TN_BFLOAT16 ? 0x1p-133
           : dtype == TN_FLOAT32  ? 0x1p-149
                                  : 0;
}

static int64_t find_pivot(tn_weights w, int64_t channel)
{
    double enough = w.tensor->dtype == TN_FLOAT16 ? 0x1p-8 : 0x1p-40, largest = 0;
    int64_t pivot = -1;
    for (int64_t place = 0, depth = depth_of(w); place < depth && largest < enough; place++) {
        double size = fabs(weight_at(w, channel, place));
        pivot = size <= largest ? pivot : place;
        largest = size <= largest ? largest : size;
    }
    return pivot;
}

/* y = factor * x, within slope * |x| + least, by channel. */
typedef struct proportions {
    double *factors, *slopes, least;
} proportions;

static bool run_fits(const proportions *p, const double *x, const double *y, int64_t count,
                     int64_t channel, bool changes_channel)
{
    const double *factors = p->factors + channel, *slopes = p->slopes + channel;
    double misses = 0;
    for (int64_t i = 0; changes_channel && i < count; i++)
        misses = fabs(y[i] - factors[i] * x[i]) <= slopes[i] * fabs(x[i]) + p->least ? misses : 1;
    for (int64_t i = 0; !changes_channel && i < count; i++)
        misses = fabs(y[i] - *factors * x[i]) <= *slopes * fabs(x[i]) + p->least ? misses : 1;
    return misses == 0;
}

static bool all_fit(const proportions *p, tn_weights w, const tn_tensor *other)
{
    for (int64_t first = 0; first < other->count; first += CHUNK) {
        double x[CHUNK], y[CHUNK];
        int64_t count = tn_min(CHUNK, other->count - first);
        tn_tensor_read_as(w.tensor, first, count, TN_FLOAT64, x);
        tn_tensor_read_as(other, first, count, TN_FLOAT64, y);
        for (int64_t done = 0, n; done < count; done += n) {
            int64_t at = first + done, channel = at / w.run % w.channels;
            n = tn_min(count - done, w.run == 1 ? w.channels - channel : w.run - at % w.run);
            if (!run_fits(p, x + done, y + done, n, channel, w.run == 1))
                return false;
        }
    }
    return true;
}

/* A matrix with its rows the other way round; NULL if that is not the layout wanted. */
static const tn_tensor *in_layout(tn_arena *arena, tn_weights w, int64_t run)
{
    int64_t depth = depth_of(w);
    if (w.run == run || w.channels == 1)
        return w.tensor;
    if (w.run * run != depth || (w.run != 1 && run != 1))
        return NULL;
    tn_shape shape = run == 1 ? TN_SHAPE_OF(w.channels, depth) : TN_SHAPE_OF(depth, w.channels);
    tn_tensor *matrix = tn_tensor_reshaped(arena, w.tensor, shape);
    return tn_tensor_transposed(arena, tn_tensor_in_place(matrix) ? matrix
                                                                  : tn_tensor_copy(arena, matrix));
}

/* A row that was not scaled must not have changed at all. */
static bool find_factors(tn_arena *arena, const known_weights *known, tn_weights w,
                         tn_ball *factors)
{
    tn_dtype dtype = w.tensor->dtype;
    double epsilon = tn_dtype_info(dtype)->epsilon;
    proportions p = {TN_ARRAY(arena, double, w.channels), TN_ARRAY(arena, double, w.channels),
                     least_of(dtype)};
    for (int64_t c = 0; c < w.channels; c++) {
        int64_t pivot = known->pivots[c];
        double x = pivot < 0 ? INFINITY : weight_at(known->weights, c, pivot);
        double factor = pivot < 0 ? 0 : weight_at(w, c, pivot) / x,
               radius = FACTOR_ULPS * epsilon * fabs(factor) + p.least / fabs(x);
        bool is_scaled = fabs(factor - 1) > FACTOR_ULPS * epsilon || p.least > epsilon * fabs(x);
        factors[c] = is_scaled ? (tn_ball){factor, radius, true} : (tn_ball){1, 0, true};
        p.factors[c] = factors[c].mid;
        p.slopes[c] = is_scaled ? radius + WEIGHT_ULPS * epsilon * fabs(factor) : 0;
    }
    const tn_tensor *other = in_layout(arena, w, known->weights.run);
    return other && all_fit(&p, known->weights, other);
}

static void know(tn_prover *p, tn_weights w)
{
    known_weights known = {w, TN_ARRAY(p->algebra.arena, int64_t, w.channels)};
    for (int64_t c = 0; c < w.channels; c++)
        known.pivots[c] = find_pivot(w, c);
    TN_PUSH(p->algebra.arena, p->weights, TN_DUP(p->algebra.arena, known_weights, &known, 1));
}

static int match(tn_prover *p, tn_weights w, tn_ball *factors)
{
    for (int number = 0;; number++) {
        if (number == p->weights.count)
            know(p, w);
        const known_weights *known = p->weights.at[number];
        const tn_tensor *tensor = known->weights.tensor;
        if (tensor->count != w.tensor->count || tensor->dtype != w.tensor->dtype ||
            known->weights.channels != w.channels)
            continue;
        if (known->weights.run == w.run &&
            (tensor == w.tensor || tn_same_elements(tensor, w.tensor))) {
            for (int64_t c = 0; c < w.channels; c++)
                factors[c] = (tn_ball){known->pivots[c] >= 0, 0, true};
            return number;
        }
        if (tn_spend(&p->algebra, w.channels) && find_factors(p->algebra.arena, known, w, factors))
            return number;
    }
}

/* Weights that are scaled as they are read have their factors at hand, unless they overflow. */
static const tn_scaling *scaling_by_channel(tn_weights w)
{
    const tn_scaling *s = tn_tensor_root(w.tensor)->scaling;
    if (!s || (s->count > 1 && (s->count != w.channels || s->run != w.run)))
        return NULL;
    double largest = 0;
    for (int64_t i = 0; i < s->count; i++)
        largest = fmax(largest, fabsf(s->factors[i]));
    return largest <= 1 || largest * tn_tensor_largest(s->source) < FLT_MAX ? s : NULL;
}

const tn_ball *tn_match_weights(tn_prover *p, tn_weights weights, int *number)
{
    const tn_scaling *s = scaling_by_channel(weights);
    tn_ball *factors = TN_ARRAY(p->algebra.arena, tn_ball, weights.channels);
    weights.tensor = s ? s->source : weights.tensor;
    *number = match(p, weights, factors);
    for (int64_t c = 0; s && c < weights.channels; c++) {
        double factor = s->factors[c % s->count];
        factors[c] = tn_ball_product(p->algebra.precision, factors[c],
                                     (tn_ball){factor, FLT_EPSILON * fabs(factor) + FLT_TRUE_MIN});
    }
    return factors;
}
