/* Ball arithmetic: a coefficient in float64, with how far folding it in the graph's dtype could
 * move it. A constant of the graph is exact, and so is any result that the dtype holds exactly. */
#ifndef TN_VERIFY_PROOF_BALL_H
#define TN_VERIFY_PROOF_BALL_H

#include <float.h>
#include <math.h>

#include "graph/dtype.h"

typedef struct tn_ball {
    double mid, radius;
    bool is_weight; /* An element of a tensor went into it, which may be tiny by chance. */
} tn_ball;

typedef struct tn_precision {
    double epsilon;    /* Infinite for integers, which may not round. */
    uint64_t low_bits; /* Those of a float64 that the dtype lacks. */
} tn_precision;

static inline tn_precision tn_precision_of(tn_dtype dtype)
{
    double epsilon = tn_dtype_info(dtype)->epsilon;
    return epsilon > 0 ? (tn_precision){epsilon, (uint64_t)(epsilon / DBL_EPSILON) - 1}
                       : (tn_precision){INFINITY};
}

static inline uint64_t tn_bits_of(double x)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* One rounding more, of terms that large, unless float64 and the dtype both hold it exactly. */
static inline tn_ball tn_ball_round(tn_precision precision, tn_ball x, double terms, bool is_exact)
{
    if (!is_exact || tn_bits_of(x.mid) & precision.low_bits)
        x.radius += precision.epsilon * terms;
    return x;
}

static inline bool tn_ball_is(tn_ball x, double number)
{
    return x.mid == number && x.radius == 0;
}

static inline bool tn_balls_meet(tn_ball x, tn_ball y)
{
    return fabs(x.mid - y.mid) <= x.radius + y.radius;
}

static inline tn_ball tn_ball_negated(tn_ball x)
{
    return (tn_ball){-x.mid, x.radius, x.is_weight};
}

static inline tn_ball tn_ball_product(tn_precision precision, tn_ball x, tn_ball y)
{
    tn_ball z = {x.mid * y.mid, (fabs(x.mid) + x.radius) * y.radius + fabs(y.mid) * x.radius,
                 x.is_weight || y.is_weight};
    if (fabs(x.mid) == 1 || fabs(y.mid) == 1)
        return z;
    bool is_exact = !(tn_bits_of(z.mid) & precision.low_bits) && fma(x.mid, y.mid, -z.mid) == 0;
    return tn_ball_round(precision, z, fabs(z.mid), is_exact);
}

/* The ball of `y` must not hold 0. */
static inline tn_ball tn_ball_quotient(tn_precision precision, tn_ball x, tn_ball y)
{
    double mid = x.mid / y.mid;
    tn_ball z = {mid, (x.radius + fabs(mid) * y.radius) / (fabs(y.mid) - y.radius),
                 x.is_weight || y.is_weight};
    return fabs(y.mid) == 1 ? z
                            : tn_ball_round(precision, z, fabs(mid), fma(mid, y.mid, -x.mid) == 0);
}

#endif
