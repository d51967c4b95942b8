#include "graph/tensor.h"

#include "base/text.h"
#include "base/transpose.h"

enum { LARGEST_ELEMENT = 16, CHUNK_BYTES = 4096, HASHED_ELEMENTS = 256 };

tn_shape tn_shape_copy(tn_arena *arena, tn_shape shape)
{
    return (tn_shape){shape.rank,
                      shape.rank > 0 ? TN_DUP(arena, tn_dim, shape.dims, shape.rank) : NULL};
}

tn_dim tn_shape_span(tn_shape shape, int first, int end)
{
    return first < end ? tn_dim_product(shape.dims + first, end - first) : 1;
}

tn_status tn_count_elements(tn_dtype dtype, tn_shape shape, int64_t *count)
{
    if (shape.rank < 0 || shape.rank > TN_MAX_RANK)
        return tn_fail(TN_INVALID, "a tensor's rank must be from 0 to %d, not %d", TN_MAX_RANK,
                       shape.rank);

    /* An empty tensor's other dims are bounded too, since kernels multiply them. */
    int64_t nonzero = 1, limit = TN_MAX_TENSOR_BYTES / tn_max(tn_dtype_info(dtype)->size, 1);
    bool empty = false;
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] < 0)
            return tn_fail(TN_INVALID, "a tensor has a negative or unknown size on axis %d", i);
        empty |= shape.dims[i] == 0;
        if (__builtin_mul_overflow(nonzero, tn_max(shape.dims[i], 1), &nonzero) || nonzero > limit)
            return tn_fail(TN_INVALID, "a tensor is larger than the limit of %" PRId64 " GiB",
                           TN_MAX_TENSOR_BYTES >> 30);
    }
    *count = empty ? 0 : nonzero;
    return TN_OK;
}

tn_tensor *tn_tensor_header(tn_arena *arena, tn_dtype dtype, tn_shape shape)
{
    tn_tensor tensor = {dtype, tn_shape_copy(arena, shape), tn_shape_span(shape, 0, shape.rank),
                        .arena = arena, .lasting = true};
    return TN_DUP(arena, tn_tensor, &tensor, 1);
}

tn_tensor *tn_tensor_new(tn_arena *arena, tn_dtype dtype, tn_shape shape)
{
    tn_tensor *tensor = tn_tensor_header(arena, dtype, shape);
    tensor->data = tn_alloc_data(arena, (size_t)tn_tensor_bytes(tensor));
    return tensor;
}

tn_tensor *tn_tensor_from(tn_arena *arena, tn_dtype dtype, tn_shape shape, tn_dtype given,
                          const void *elements)
{
    tn_tensor *tensor = tn_tensor_new(arena, dtype, shape);
    tn_convert(dtype, tensor->data, given, elements, tensor->count);
    return tensor;
}

tn_tensor *tn_tensor_copy(tn_arena *arena, const tn_tensor *tensor)
{
    tn_tensor *copy = tn_tensor_new(arena, tensor->dtype, tensor->shape);
    tn_tensor_read(tensor, 0, tensor->count, copy->data);
    for (int64_t i = 0; tensor->dtype == TN_STRING && i < copy->count; i++) {
        tn_string *string = (tn_string *)copy->data + i;
        string->data = tn_strndup(arena, string->data, string->size);
    }
    return copy;
}

void tn_tensor_read_as(const tn_tensor *tensor, int64_t first, int64_t count, tn_dtype dtype,
                       void *elements)
{
    if (dtype == tensor->dtype) {
        tn_tensor_read(tensor, first, count, elements);
        return;
    }
    const char *data = tn_tensor_in_place(tensor);
    int64_t given_size = tn_dtype_info(tensor->dtype)->size, size = tn_dtype_info(dtype)->size;
    if (data) {
        tn_convert(dtype, elements, tensor->dtype, data + first * given_size, count);
        return;
    }
    _Alignas(LARGEST_ELEMENT) char chunk[CHUNK_BYTES];
    for (int64_t done = 0, step = CHUNK_BYTES / given_size; done < count; done += step) {
        int64_t n = tn_min(step, count - done);
        tn_tensor_read(tensor, first + done, n, chunk);
        tn_convert(dtype, (char *)elements + done * size, tensor->dtype, chunk, n);
    }
}

void *tn_tensor_converted(tn_arena *arena, const tn_tensor *tensor, tn_dtype dtype)
{
    void *converted = tn_alloc_data(arena, (size_t)tensor->count * tn_dtype_size(dtype));
    tn_tensor_read_as(tensor, 0, tensor->count, dtype, converted);
    return converted;
}

double tn_tensor_real(const tn_tensor *tensor, int64_t index)
{
    double result = 0;
    if (tn_dtype_in(tensor->dtype, TN_NUMBERS))
        tn_tensor_read_as(tensor, index, 1, TN_FLOAT64, &result);
    return result;
}

int64_t tn_tensor_integer(const tn_tensor *tensor, int64_t index)
{
    int64_t result = 0;
    if (tn_dtype_in(tensor->dtype, TN_NUMBERS))
        tn_tensor_read_as(tensor, index, 1, TN_INT64, &result);
    return result;
}

tn_dtype tn_tensor_dtype(const tn_tensor *tensor)
{
    return tensor->dtype;
}

tn_shape tn_tensor_shape(const tn_tensor *tensor)
{
    return tensor->shape;
}

int64_t tn_tensor_count(const tn_tensor *tensor)
{
    return tensor->count;
}

int64_t tn_tensor_bytes(const tn_tensor *tensor)
{
    return tensor->count * tn_dtype_info(tensor->dtype)->size;
}

int64_t tn_tensor_file_bytes(const tn_tensor *tensor)
{
    const tn_tensor *values = tensor->sparse ? tensor->sparse->values : NULL;
    return values ? tn_tensor_file_bytes(values) + tn_packed_bytes(TN_INT64, values->count)
                  : tn_packed_bytes(tensor->dtype, tensor->count);
}

/* From here on, all elements are the same. */
static int64_t distinct_prefix(const tn_tensor *tensor)
{
    return tn_tensor_stored_bytes(tensor) / tn_max(tn_dtype_info(tensor->dtype)->size, 1);
}

/* Without their signs, the bits of floats sort as integers do. */
static int32_t larger_bits(const char *elements, int64_t index, int32_t other)
{
    int32_t bits;
    memcpy(&bits, elements + index * (int64_t)sizeof bits, sizeof bits);
    return (bits & INT32_MAX) > other ? bits & INT32_MAX : other;
}

/* In several lanes, so that no comparison waits for the one before. */
static int32_t largest_bits(const char *elements, int64_t count, int32_t largest)
{
    int32_t lanes[32] = {0};
    int64_t i = 0;
    for (; i + TN_COUNT(lanes) <= count; i += TN_COUNT(lanes))
        for (int k = 0; k < TN_COUNT(lanes); k++)
            lanes[k] = larger_bits(elements, i + k, lanes[k]);
    for (; i < count; i++)
        largest = larger_bits(elements, i, largest);
    for (int k = 0; k < TN_COUNT(lanes); k++)
        largest = larger_bits((const char *)lanes, k, largest);
    return largest;
}

float tn_tensor_largest(const tn_tensor *tensor)
{
    const char *in_place = tn_tensor_in_place(tensor);
    int64_t count = distinct_prefix(tensor), step = 4 * (int64_t)CHUNK_BYTES;
    int32_t largest = in_place ? largest_bits(in_place, count, 0) : 0, chunk[4 * CHUNK_BYTES];
    for (int64_t done = 0; !in_place && done < count; done += step) {
        tn_tensor_read(tensor, done, tn_min(step, count - done), chunk);
        largest = largest_bits((const char *)chunk, tn_min(step, count - done), largest);
    }
    float magnitude;
    memcpy(&magnitude, &largest, sizeof magnitude);
    return magnitude;
}

static bool same_elements(tn_dtype dtype, const void *a, const void *b, int64_t count)
{
    if (dtype != TN_STRING)
        return memcmp(a, b, (size_t)count * tn_dtype_size(dtype)) == 0;
    for (const tn_string *x = a, *y = b; count > 0; count--, x++, y++)
        if (x->size != y->size || (x->size && memcmp(x->data, y->data, x->size) != 0))
            return false;
    return true;
}

/* Tile by tile, since a run of a transpose takes one element from each cache line. */
static bool is_transpose(const tn_tensor *matrix, const char *elements)
{
    enum { SIDE = 64 };
    int64_t tile[SIDE * SIDE], size = tn_dtype_info(matrix->dtype)->size,
                               width = matrix->shape.dims[0], height = matrix->shape.dims[1];
    const char *source = tn_tensor_in_place(matrix);
    for (int64_t row = 0; row < height; row += SIDE) {
        for (int64_t column = 0; column < width; column += SIDE) {
            int64_t rows = tn_min(SIDE, height - row), columns = tn_min(SIDE, width - column);
            tn_transpose(size, tile, SIDE, source + (column * height + row) * size, height, rows,
                         columns);
            for (int64_t i = 0; i < rows; i++)
                if (memcmp((char *)tile + i * SIDE * size,
                           elements + ((row + i) * width + column) * size,
                           (size_t)(columns * size)) != 0)
                    return false;
        }
    }
    return true;
}

static bool same_in_place(const tn_tensor *a, const tn_tensor *b)
{
    const void *x = tn_tensor_in_place(a), *y = tn_tensor_in_place(b);
    return x == y || same_elements(a->dtype, x, y, a->count);
}

bool tn_tensor_identical(const tn_tensor *a, const tn_tensor *b)
{
    if (a->dtype != b->dtype || !tn_shape_equal(a->shape, b->shape))
        return false;
    const void *x = tn_tensor_in_place(a), *y = tn_tensor_in_place(b);
    const tn_tensor *turned = tn_tensor_root(x ? b : a)->transposed;
    if (x && y)
        return same_in_place(a, b);
    if (turned && (x || y))
        return is_transpose(turned, x ? x : y);
    const tn_tensor *other = tn_tensor_root(b)->transposed;
    if (turned && other && tn_shape_equal(turned->shape, other->shape))
        return same_in_place(turned, other);
    int64_t count = tn_max(distinct_prefix(a), distinct_prefix(b)),
            step = CHUNK_BYTES / LARGEST_ELEMENT;
    _Alignas(LARGEST_ELEMENT) char left[CHUNK_BYTES] = {0}, right[CHUNK_BYTES] = {0};
    for (int64_t done = 0; done < count && tn_tensor_root(a) != tn_tensor_root(b); done += step) {
        int64_t n = tn_min(step, count - done);
        tn_tensor_read(a, done, n, left);
        tn_tensor_read(b, done, n, right);
        if (!same_elements(a->dtype, left, right, n))
            return false;
    }
    return true;
}

static uint64_t hash_elements(uint64_t hash, tn_dtype dtype, const void *elements, int64_t count)
{
    if (dtype != TN_STRING)
        return tn_hash(hash, elements, (size_t)count * tn_dtype_size(dtype));
    for (const tn_string *x = elements; count > 0; count--, x++)
        hash = tn_hash(hash, x->data, x->size);
    return hash;
}

uint64_t tn_tensor_hash(const tn_tensor *tensor)
{
    uint64_t hash =
        tn_hash(tensor->dtype, tensor->shape.dims, (size_t)tensor->shape.rank * sizeof(tn_dim));
    int64_t count = tn_min(tensor->count, HASHED_ELEMENTS);
    tn_string sample[HASHED_ELEMENTS]; /* No element is larger. */
    tn_tensor_read(tensor, 0, count, sample);
    return hash_elements(hash, tensor->dtype, sample, count);
}

/* A chunk that only repeats the element before it adds nothing, so those that are not stored need
 * not be read. */
uint64_t tn_tensor_whole_hash(const tn_tensor *tensor)
{
    uint64_t hash = 0;
    tn_string chunk[1 + HASHED_ELEMENTS];
    const char *own = (const char *)chunk + tn_dtype_size(tensor->dtype);
    for (int64_t done = 1, end = distinct_prefix(tensor); done < end; done += HASHED_ELEMENTS) {
        int64_t count = tn_min(HASHED_ELEMENTS, tensor->count - done);
        tn_tensor_read(tensor, done - 1, 1 + count, chunk);
        if (!same_elements(tensor->dtype, chunk, own, count))
            hash = hash_elements(hash + (uint64_t)done, tensor->dtype, chunk, 1 + count);
    }
    return hash;
}

tn_string tn_element_bytes(const tn_tensor *tensor, int64_t index)
{
    const char *elements = tn_tensor_data(tensor);
    size_t size = tn_dtype_size(tensor->dtype);
    if (tensor->dtype != TN_STRING)
        return (tn_string){elements + (size_t)index * size, size};
    tn_string string = ((const tn_string *)elements)[index];
    return string.size ? string : (tn_string){"", 0};
}
