/* Tensors whose elements are another's, or follow from them, and reading any tensor. */
#include <math.h>

#include "base/transpose.h"
#include "graph/narrow.h"
#include "graph/tensor.h"

tn_tensor *tn_tensor_reshaped(tn_arena *arena, const tn_tensor *tensor, tn_shape shape)
{
    tn_tensor *view = tn_tensor_header(arena, tensor->dtype, shape);
    view->base = tn_tensor_root(tensor);
    return view;
}

static tn_tensor *scaled_now(tn_arena *arena, const tn_tensor *tensor, const double *factors,
                             int64_t count, int64_t run)
{
    tn_arena *scratch = tn_arena_new(arena);
    double *elements = tn_tensor_converted(scratch, tensor, TN_FLOAT64);
    for (int64_t i = 0; i < tensor->count; i++)
        elements[i] *= factors[i / run % count];
    tn_tensor *scaled = tn_tensor_from(arena, tensor->dtype, tensor->shape, TN_FLOAT64, elements);
    tn_arena_free(scratch);
    return scaled;
}

/* Two factors together may leave the range of a float though the scaled elements do not. */
static bool can_merge(const tn_scaling *earlier, const double *factors, int64_t count, int64_t run)
{
    bool can = earlier->count == count && earlier->run == run;
    for (int64_t i = 0; can && i < count; i++) {
        double both = factors[i] * earlier->factors[i];
        can = both == 0 || isnormal((float)both);
    }
    return can;
}

tn_tensor *tn_tensor_scaled(tn_arena *arena, const tn_tensor *tensor, const double *factors,
                            int64_t count, int64_t run)
{
    if (tensor->dtype != TN_FLOAT32)
        return scaled_now(arena, tensor, factors, count, run);
    /* Reading recurses once per scaling, so they merge, and only a few are stacked. */
    const tn_scaling *earlier = tn_tensor_root(tensor)->scaling;
    if (earlier && !can_merge(earlier, factors, count, run)) {
        tensor = tn_tensor_root(earlier->source)->scaling ? tn_tensor_copy(arena, tensor) : tensor;
        earlier = NULL;
    }

    float *narrow = TN_ARRAY(arena, float, count);
    for (int64_t i = 0; i < count; i++)
        narrow[i] = (float)(earlier ? factors[i] * earlier->factors[i] : factors[i]);
    tn_scaling scaling = {earlier ? earlier->source : tensor, narrow, count, run};
    tn_tensor *scaled = tn_tensor_header(arena, tensor->dtype, tensor->shape);
    scaled->scaling = TN_DUP(arena, tn_scaling, &scaling, 1);
    return scaled;
}

tn_tensor *tn_tensor_transposed(tn_arena *arena, const tn_tensor *matrix)
{
    if (matrix->shape.rank != 2 || !tn_dtype_in(matrix->dtype, TN_REALS) ||
        !tn_tensor_in_place(matrix))
        return NULL;
    const tn_dim *dims = matrix->shape.dims;
    tn_tensor *turned = tn_tensor_header(arena, matrix->dtype, TN_SHAPE_OF(dims[1], dims[0]));
    turned->transposed = matrix;
    return turned;
}

tn_tensor *tn_tensor_part(tn_arena *arena, const tn_tensor *whole, int64_t first, tn_shape shape)
{
    const char *elements = tn_tensor_in_place(whole);
    if (!elements)
        return NULL;
    tn_tensor *part = tn_tensor_header(arena, whole->dtype, shape);
    part->stored.elements = elements + first * tn_dtype_info(whole->dtype)->size;
    part->stored.count = part->count;
    return part;
}

tn_tensor *tn_tensor_joined(tn_arena *arena, const tn_tensor *const *parts, int count,
                            tn_shape shape)
{
    for (int i = 0; i < count; i++)
        if (!tn_tensor_in_place(parts[i]) && !tn_tensor_root(parts[i])->pieces)
            return NULL;
    tn_pieces *all = TN_NEW(arena, tn_pieces);
    int64_t start = 0;
    for (int i = 0; i < count; start += parts[i++]->count) {
        tn_piece only = {tn_tensor_in_place(parts[i]), parts[i]->count};
        tn_pieces own = only.elements ? (tn_pieces){&only, 1} : *tn_tensor_root(parts[i])->pieces;
        for (int k = 0; k < own.count; k++)
            TN_PUSH(arena, *all, (tn_piece){own.at[k].elements, start + own.at[k].end});
    }
    tn_tensor *joined = tn_tensor_header(arena, parts[0]->dtype, shape);
    joined->pieces = all;
    return joined;
}

tn_bytes tn_tensor_source_bytes(const tn_tensor *tensor)
{
    const tn_tensor *root = tn_tensor_root(tensor);
    if (root->data || !(root->scaling || root->transposed))
        return (tn_bytes){tn_tensor_in_place(root), (size_t)tn_tensor_bytes(root)};
    return tn_tensor_source_bytes(root->scaling ? root->scaling->source : root->transposed);
}

/* Whole rows, with perhaps a part of one before and after them. */
static void read_transposed(const tn_tensor *matrix, int64_t first, int64_t count, char *elements)
{
    const char *source = tn_tensor_in_place(matrix);
    int64_t width = matrix->shape.dims[0], height = matrix->shape.dims[1],
            size = tn_dtype_info(matrix->dtype)->size;
    for (int64_t done = 0, rows, columns; done < count; done += rows * columns) {
        int64_t row = (first + done) / width, column = (first + done) % width;
        columns = tn_min(width - column, count - done);
        rows = columns == width ? (count - done) / width : 1;
        tn_transpose(size, elements + done * size, width, source + (column * height + row) * size,
                     height, rows, columns);
    }
}

typedef float loose_float __attribute__((aligned(1), may_alias));

static void scale_run(float *to, const loose_float *from, int64_t count,
                      const float *restrict factors, bool each_has_one)
{
    for (int64_t i = 0; each_has_one && i < count; i++)
        to[i] = from[i] * factors[i];
    for (int64_t i = 0; !each_has_one && i < count; i++)
        to[i] = from[i] * *factors;
}

static void read_scaled(const tn_scaling *s, int64_t first, int64_t count, float *elements)
{
    const loose_float *source = tn_tensor_in_place(s->source);
    if (!source)
        tn_tensor_read(s->source, first, count, elements);
    source = source ? source + first : elements;
    int64_t run = s->count == 1 ? INT64_MAX : s->run, channel = first / run % s->count;
    /* Each stretch has one factor, or else a row of them. Only the first may start midway. */
    int64_t stretch = run == 1 ? s->count : run, n = stretch - first % stretch;
    for (int64_t done = 0; done < count; done += n, n = stretch) {
        n = tn_min(n, count - done);
        scale_run(elements + done, source + done, n, s->factors + channel, run == 1);
        channel = run == 1 || channel + 1 == s->count ? 0 : channel + 1;
    }
}

static const tn_piece *piece_with(const tn_pieces *pieces, int64_t index)
{
    int low = 0, high = pieces->count - 1;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (pieces->at[middle].end > index)
            high = middle;
        else
            low = middle + 1;
    }
    return &pieces->at[low];
}

static void read_pieces(const tn_tensor *tensor, int64_t first, int64_t count, char *elements)
{
    int64_t size = tn_dtype_info(tensor->dtype)->size;
    for (int64_t done = 0, n; done < count; done += n) {
        const tn_piece *piece = piece_with(tensor->pieces, first + done);
        int64_t start = piece == tensor->pieces->at ? 0 : piece[-1].end;
        n = tn_min(count - done, piece->end - first - done);
        memcpy(elements + done * size, piece->elements + (first + done - start) * size,
               (size_t)(n * size));
    }
}

static void read_stored(const tn_tensor *tensor, int64_t first, int64_t count, char *elements)
{
    int64_t size = tn_dtype_info(tensor->dtype)->size;
    int64_t present = tn_clamp(tensor->stored.count - first, 0, count);
    const char *stored = tensor->stored.elements;
    if (!stored || tensor->stored.count == 0) {
        memset(elements, 0, (size_t)(count * size));
        return;
    }
    if (present)
        memcpy(elements, stored + first * size, (size_t)(present * size));
    for (int64_t i = present; i < count; i++)
        memcpy(elements + i * size, stored + (tensor->stored.count - 1) * size, (size_t)size);
}

static void read_sparse(const tn_sparse *sparse, int64_t first, int64_t count, char *elements)
{
    int64_t size = tn_dtype_info(sparse->values->dtype)->size, stored = sparse->values->count;
    int64_t low = 0;
    for (int64_t high = stored; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (sparse->indices[middle] < first)
            low = middle + 1;
        else
            high = middle;
    }
    memset(elements, 0, (size_t)(count * size));
    for (int64_t i = low; i < stored && sparse->indices[i] < first + count; i++)
        tn_tensor_read(sparse->values, i, 1, elements + (sparse->indices[i] - first) * size);
}

void tn_tensor_read(const tn_tensor *tensor, int64_t first, int64_t count, void *elements)
{
    const tn_tensor *root = tn_tensor_root(tensor);
    int64_t size = tn_dtype_info(tensor->dtype)->size;
    if (count == 0)
        return;
    if (root->data)
        memcpy(elements, (const char *)root->data + first * size, (size_t)(count * size));
    else if (root->scaling)
        read_scaled(root->scaling, first, count, elements);
    else if (root->transposed)
        read_transposed(root->transposed, first, count, elements);
    else if (root->pieces)
        read_pieces(root, first, count, elements);
    else if (root->deferred)
        root->deferred->read(root->deferred, first, count, elements);
    else if (root->sparse)
        read_sparse(root->sparse, first, count, elements);
    else if (root->stored.is_packed)
        tn_unpack_narrow(root->dtype, elements, root->stored.elements, first, count);
    else
        read_stored(root, first, count, elements);
}

const void *tn_tensor_in_place(const tn_tensor *tensor)
{
    const tn_tensor *root = tn_tensor_root(tensor);
    if (root->data)
        return root->data;
    return root->stored.count >= root->count && !root->stored.is_packed ? root->stored.elements
                                                                        : NULL;
}

const void *tn_tensor_data(const tn_tensor *tensor)
{
    const void *in_place = tn_tensor_in_place(tensor);
    if (in_place &&
        ((uintptr_t)in_place & (tn_clamp(tn_dtype_info(tensor->dtype)->size, 1, 8) - 1)) == 0)
        return in_place;

    tn_tensor *root = (tn_tensor *)tn_tensor_root(tensor); /* Only its cache changes. */
    void *data = tn_alloc_data(root->arena, (size_t)tn_tensor_bytes(root));
    tn_tensor_read(root, 0, root->count, data);
    return root->data = data;
}

const void *tn_tensor_unaligned(const tn_tensor *tensor)
{
    const void *in_place = tn_tensor_in_place(tensor);
    return in_place ? in_place : tn_tensor_data(tensor);
}

tn_bytes tn_tensor_packed(tn_arena *arena, const tn_tensor *tensor)
{
    const tn_tensor *root = tn_tensor_root(tensor);
    size_t size = (size_t)tn_packed_bytes(root->dtype, root->count);
    if (root->stored.is_packed)
        return (tn_bytes){root->stored.elements, size};
    uint8_t *packed = tn_alloc_data(arena, size), chunk[4096];
    for (int64_t done = 0; done < root->count; done += TN_COUNT(chunk)) {
        int64_t n = tn_min(TN_COUNT(chunk), root->count - done);
        tn_tensor_read(root, done, n, chunk);
        tn_pack_narrow(root->dtype, packed + tn_packed_bytes(root->dtype, done), chunk, n);
    }
    return (tn_bytes){(const void *)packed, size};
}

int64_t tn_tensor_stored_bytes(const tn_tensor *tensor)
{
    const tn_tensor *root = tn_tensor_root(tensor);
    bool repeats = root->stored.elements || !(root->data || root->scaling || root->transposed ||
                                              root->pieces || root->deferred || root->sparse);
    int64_t count = repeats ? tn_min(tn_max(root->stored.count, 1), root->count) : root->count;
    return count * tn_dtype_info(tensor->dtype)->size;
}
