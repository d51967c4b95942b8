/* Tensors. Their elements are brought into memory only when a kernel needs them there. */
#ifndef TN_GRAPH_TENSOR_H
#define TN_GRAPH_TENSOR_H

#include "base/file.h"
#include "graph/dtype.h"

#define TN_MAX_TENSOR_BYTES ((int64_t)1 << 36)

/* Element i of `source`, times factors[i / run % count]. */
typedef struct tn_scaling {
    const tn_tensor *source;
    const float *factors;
    int64_t count, run;
} tn_scaling;

/* A run of a tensor's elements that lies in place. */
typedef struct tn_piece {
    const char *elements;
    int64_t end; /* The index in the whole at which the next piece starts. */
} tn_piece;

typedef TN_VEC(tn_piece) tn_pieces;

/* Zeros, but for the `values`, each at its index in the whole. */
typedef struct tn_sparse {
    const tn_tensor *values;
    const int64_t *indices; /* Ascending. */
} tn_sparse;

/* A kernel's result that is computed only when, and where, it is read. */
typedef struct tn_deferred {
    void (*read)(const struct tn_deferred *self, int64_t first, int64_t count, void *elements);
} tn_deferred;

struct tn_tensor {
    tn_dtype dtype;
    tn_shape shape;
    int64_t count;
    void *data; /* Aligned and complete; while it is NULL, one of the next seven serves. */

    struct { /* As a file has them: unaligned, and if too few, the last repeats. None is zeros. */
        const void *elements;
        int64_t count;
        bool is_packed; /* All of them, several to a byte. */
    } stored;
    const tn_sparse *sparse;
    const tn_scaling *scaling;
    const tn_tensor *transposed; /* The matrix that this is the transpose of. */
    const tn_pieces *pieces;
    const tn_deferred *deferred;
    const tn_tensor *base; /* Has the same elements, in another shape. */

    const struct tn_draw *draw;   /* Of a `random` constant, which the text form writes as such. */
    struct tn_resource *resource; /* What a handle stands for. */

    tn_arena *arena; /* NULL for a tensor in a run's pool. */
    bool lasting;    /* A constant or a view of one: what a kernel derives from it stays valid. */
    bool is_absent;  /* Its file is. Only its dtype and shape may be used. */
};

static inline const tn_tensor *tn_tensor_root(const tn_tensor *tensor)
{
    return tensor->base ? tensor->base : tensor;
}

/* Counts the elements of a concrete shape, and refuses one past the limits. */
tn_status tn_count_elements(tn_dtype dtype, tn_shape shape, int64_t *count);

/* The shape must have passed tn_count_elements. This one has no elements yet: it reads as zeros. */
tn_tensor *tn_tensor_header(tn_arena *arena, tn_dtype dtype, tn_shape shape);
/* With `data` to fill in. */
tn_tensor *tn_tensor_new(tn_arena *arena, tn_dtype dtype, tn_shape shape);
/* Converts `elements`, which are of the dtype `given`. */
tn_tensor *tn_tensor_from(tn_arena *arena, tn_dtype dtype, tn_shape shape, tn_dtype given,
                          const void *elements);
tn_tensor *tn_tensor_copy(tn_arena *arena, const tn_tensor *tensor);
tn_tensor *tn_tensor_reshaped(tn_arena *arena, const tn_tensor *tensor, tn_shape shape);
/* Element i times factors[i / run % count], of floats. Float32 is computed only when read. */
tn_tensor *tn_tensor_scaled(tn_arena *arena, const tn_tensor *tensor, const double *factors,
                            int64_t count, int64_t run);
/* A matrix's transpose, computed only when read. NULL unless it holds reals, in place. */
tn_tensor *tn_tensor_transposed(tn_arena *arena, const tn_tensor *matrix);
/* A run of the elements, from `first` on, without a copy. NULL unless they are in place. */
tn_tensor *tn_tensor_part(tn_arena *arena, const tn_tensor *whole, int64_t first, tn_shape shape);
/* The parts' elements one after another, without a copy. NULL unless each part is in place, or
 * itself joined. */
tn_tensor *tn_tensor_joined(tn_arena *arena, const tn_tensor *const *parts, int count,
                            tn_shape shape);
/* The bytes that reading all of it would read. NULL if they are not in one piece. */
tn_bytes tn_tensor_source_bytes(const tn_tensor *tensor);

/* tn_tensor_read, and then tn_convert. */
void tn_tensor_read_as(const tn_tensor *tensor, int64_t first, int64_t count, tn_dtype dtype,
                       void *elements);
/* All the elements, converted, in the arena. */
void *tn_tensor_converted(tn_arena *arena, const tn_tensor *tensor, tn_dtype dtype);
/* All the elements if they lie somewhere in one piece, perhaps unaligned; else NULL. */
const void *tn_tensor_in_place(const tn_tensor *tensor);
/* The same, but brings them into memory if need be. */
const void *tn_tensor_unaligned(const tn_tensor *tensor);
/* All the elements of a type under a byte, as a file has them; there, if it has. */
tn_bytes tn_tensor_packed(tn_arena *arena, const tn_tensor *tensor);

/* A string, or a number as it lies in memory. Its `data` is never NULL. */
tn_string tn_element_bytes(const tn_tensor *tensor, int64_t index);

int64_t tn_tensor_bytes(const tn_tensor *tensor);
/* Less, if the last element repeats. */
int64_t tn_tensor_stored_bytes(const tn_tensor *tensor);

/* The largest magnitude among float32 elements; a NaN if there is one. */
float tn_tensor_largest(const tn_tensor *tensor);

/* The same dtype, shape and bits. The hash looks at only a sample of a large tensor. */
bool tn_tensor_identical(const tn_tensor *a, const tn_tensor *b);
uint64_t tn_tensor_hash(const tn_tensor *tensor);
/* Of all the elements. */
uint64_t tn_tensor_whole_hash(const tn_tensor *tensor);

static inline tn_shape tn_scalar_shape(void)
{
    return (tn_shape){0, NULL};
}

static inline tn_shape tn_unknown_shape(void)
{
    return (tn_shape){TN_UNKNOWN_RANK, NULL};
}

#define TN_SHAPE_OF(...) \
    ((tn_shape){sizeof((tn_dim[]){__VA_ARGS__}) / sizeof(tn_dim), (tn_dim[]){__VA_ARGS__}})

tn_shape tn_shape_copy(tn_arena *arena, tn_shape shape);

#endif
