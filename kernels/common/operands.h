/* How the kernels of every device see their operands. */
#ifndef TN_KERNELS_COMMON_OPERANDS_H
#define TN_KERNELS_COMMON_OPERANDS_H

#include "graph/params/movement.h"
#include "graph/params/nn.h"
#include "kernels/common/walk.h"

/* The first element of an optional input. */
static inline double tn_scalar_or(const tn_job *job, int index, double otherwise)
{
    const tn_tensor *given = tn_job_input(job, index);
    return given && given->count > 0 && tn_dtype_in(given->dtype, TN_REALS)
               ? tn_tensor_real(given, 0)
               : otherwise;
}

/* The shape in which a vector broadcasts along that axis of `whole`. */
static inline tn_shape tn_shape_along(tn_shape whole, int64_t axis, tn_dim dims[TN_MAX_RANK])
{
    tn_shape shape = {whole.rank - (int)axis, dims};
    for (int i = 0; i < shape.rank; i++)
        dims[i] = i ? 1 : whole.dims[axis];
    return shape;
}

/* A tensor seen as [outer, length, inner] around the axes from `first` up to `end`. */
typedef struct tn_fibres {
    int64_t outer, length, inner;
} tn_fibres;

static inline tn_fibres tn_fibres_of(tn_shape shape, int64_t first, int64_t end)
{
    return (tn_fibres){tn_shape_span(shape, 0, (int)first),
                       tn_shape_span(shape, (int)first, (int)end),
                       tn_shape_span(shape, (int)end, shape.rank)};
}

/* There are outer * inner fibres. The elements of one are `inner` apart. */
static inline int64_t tn_fibre_start(tn_fibres f, int64_t fibre)
{
    return fibre / f.inner * f.length * f.inner + fibre % f.inner;
}

tn_fibres tn_softmax_fibres(const tn_job *job);
/* The length of these is the channels. */
tn_fibres tn_batch_norm_fibres(const tn_job *job);
/* Outside training, a batch norm's later results are the mean and variance that it was given. */
void tn_forward_statistics(tn_job *job);
/* Over the result of a TN_SELECT, with its operands as the arrays from 1 on. */
void tn_walk_selection(const tn_job *job, tn_walk *walk);

/* One of the TN_REDUCE family. Each element goes through `prepare`, and each total through
 * `finish`. */
typedef struct tn_reduce_recipe {
    tn_kind combine;
    double start;
    tn_kind prepare, finish;
} tn_reduce_recipe;

extern const tn_reduce_recipe tn_reduce_recipes[TN_KIND_COUNT];

#endif
