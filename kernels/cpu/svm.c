#include "kernels/cpu/svm.h"

#include <math.h>

static double similarity(const tn_svm *svm, const double *x, const double *v, int64_t features)
{
    double sum = 0;
    for (int64_t i = 0; i < features; i++)
        sum += svm->kernel == TN_RADIAL_KERNEL ? (x[i] - v[i]) * (x[i] - v[i]) : x[i] * v[i];
    return svm->kernel == TN_RADIAL_KERNEL       ? exp(-svm->gamma * sum)
           : svm->kernel == TN_POLYNOMIAL_KERNEL ? pow(svm->gamma * sum + svm->offset, svm->degree)
           : svm->kernel == TN_SIGMOID_KERNEL    ? tanh(svm->gamma * sum + svm->offset)
                                                 : sum;
}

/* Of `count` support vectors from `first` on, with that row of coefficients. */
static double weighted_sum(const tn_svm *svm, const double *similarities, int64_t row,
                           int64_t first, int64_t count)
{
    double sum = 0;
    for (int64_t i = first; i < first + count; i++)
        sum += svm->coefficients.at[row * svm->count + i] * similarities[i];
    return sum;
}

/* Gives the margin of each pair i < j, which is positive where i wins. */
static int64_t hold_contests(const tn_svm *svm, const double *similarities, double *margins,
                             double *wins)
{
    const int64_t *sizes = svm->per_class.at;
    int classes = svm->per_class.count, best = 0;
    memset(wins, 0, (size_t)classes * sizeof *wins);
    for (int64_t i = 0, own = 0, k = 0; i < classes; own += sizes[i++])
        for (int64_t j = i + 1, other = own + sizes[i]; j < classes; other += sizes[j++], k++) {
            margins[k] = weighted_sum(svm, similarities, j - 1, own, sizes[i]) +
                         weighted_sum(svm, similarities, i, other, sizes[j]) +
                         svm->intercepts.at[k];
            wins[margins[k] > 0 ? i : j]++;
        }
    for (int i = 1; i < classes; i++)
        best = wins[i] > wins[best] ? i : best;
    return best;
}

/* Wu, Lin and Weng (2004): with r[i][j] the chance that i beats j, the probabilities minimise
 * p'Qp = sum over i < j of (r[j][i] p[i] - r[i][j] p[j])^2. */
static void set_up_coupling(const tn_svm *svm, const double *margins, double *q)
{
    const double least = 1e-7;
    int64_t n = svm->per_class.count;
    memset(q, 0, (size_t)(n * n) * sizeof *q);
    for (int64_t i = 0, k = 0; i < n; i++)
        for (int64_t j = i + 1; j < n; j++, k++) {
            double r = 1 / (1 + exp(svm->slopes.at[k] * margins[k] + svm->shifts.at[k]));
            r = r < least ? least : r > 1 - least ? 1 - least : r;
            q[i * n + i] += (1 - r) * (1 - r);
            q[j * n + j] += r * r;
            q[i * n + j] = q[j * n + i] = -r * (1 - r);
        }
}

/* Sets qp = Qp, and returns p'Qp. */
static double quadratic_form(const double *q, const double *p, double *qp, int64_t n)
{
    double value = 0;
    for (int64_t i = 0; i < n; i++) {
        qp[i] = 0;
        for (int64_t j = 0; j < n; j++)
            qp[i] += q[i * n + j] * p[j];
        value += p[i] * qp[i];
    }
    return value;
}

/* Coordinate descent, until Qp is level. It stops where libsvm does, which shows in the result. */
static void couple(const double *q, double *p, double *qp, int64_t n)
{
    enum { MOST_ROUNDS = 100 };
    for (int64_t i = 0; i < n; i++)
        p[i] = 1 / (double)n;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        double value = quadratic_form(q, p, qp, n), unevenness = 0;
        for (int64_t i = 0; i < n; i++)
            unevenness = fmax(unevenness, fabs(qp[i] - value));
        if (unevenness < 0.005 / (double)n)
            return;
        for (int64_t i = 0; i < n; i++) {
            double step = (value - qp[i]) / q[i * n + i], sum = 1 + step;
            value = (value + step * (step * q[i * n + i] + 2 * qp[i])) / (sum * sum);
            p[i] += step;
            for (int64_t j = 0; j < n; j++) {
                qp[j] = (qp[j] + step * q[i * n + j]) / sum;
                p[j] /= sum;
            }
        }
    }
}

int64_t tn_svm_room(const tn_svm *svm)
{
    int64_t n = tn_max(svm->per_class.count, 0);
    return svm->count + n + 2 * n * n;
}

int64_t tn_svm_scores(const tn_predictor *p, const double *x, double *scores, double *scratch)
{
    const tn_svm *svm = &p->svm;
    int64_t n = tn_max(svm->per_class.count, 0);
    double *similarities = scratch, *by_class = scratch + svm->count, *margins = by_class + n,
           *q = margins + n * n;
    for (int64_t i = 0; i < svm->count; i++)
        similarities[i] = similarity(svm, x, svm->vectors.at + i * p->features, p->features);
    if (n == 0) {
        scores[0] = weighted_sum(svm, similarities, 0, 0, svm->count) + svm->intercepts.at[0];
        return 0;
    }
    if (svm->slopes.count == 0)
        return hold_contests(svm, similarities, scores, by_class);
    int64_t best = hold_contests(svm, similarities, margins, by_class);
    set_up_coupling(svm, margins, q);
    couple(q, scores, by_class, n);
    return best;
}
