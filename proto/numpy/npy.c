#include "proto/numpy/npy.h"

#include <stdlib.h>

#include "proto/common.h"
#include "proto/wire.h"

enum { MAGIC_SIZE = sizeof TN_NPY_MAGIC - 1, HEADER_ALIGNMENT = 64, CODE_POINT_SIZE = 4 };

/* The letter that precedes the size in NumPy's name for a type. Two raw bytes are how NumPy saves
 * the bfloat16 of TensorFlow and JAX. */
static const char letter_of[TN_DTYPE_COUNT] = {
    [TN_BOOL] = 'b',    [TN_INT8] = 'i',      [TN_INT16] = 'i',      [TN_INT32] = 'i',
    [TN_INT64] = 'i',   [TN_UINT8] = 'u',     [TN_UINT16] = 'u',     [TN_UINT32] = 'u',
    [TN_UINT64] = 'u',  [TN_FLOAT16] = 'f',   [TN_BFLOAT16] = 'V',   [TN_FLOAT32] = 'f',
    [TN_FLOAT64] = 'f', [TN_COMPLEX64] = 'c', [TN_COMPLEX128] = 'c', [TN_STRING] = 'S',
    [TN_QINT8] = 'i',   [TN_QUINT8] = 'u',    [TN_QINT16] = 'i',     [TN_QUINT16] = 'u',
    [TN_QINT32] = 'i',
};

typedef struct header {
    tn_dtype dtype;
    char letter;
    size_t item_size;
    bool big_endian, fortran_order, has_shape;
    int rank;
    tn_dim dims[TN_MAX_RANK];
} header;

static tn_status scan_type(tn_scanner *s, header *h)
{
    if (tn_scan_peek(s) == '[')
        return tn_fail(TN_INVALID, "it holds records, not numbers");
    tn_text text = {s->arena};
    TN_TRY(tn_scan_string(s, &text));
    const char *name = tn_text_string(&text), *code = name + strspn(name, "<>|=");
    h->big_endian = *name == '>';
    h->letter = *code;
    if (h->letter == 'O')
        return tn_fail(TN_INVALID, "it holds pickled Python objects; save numbers or strings");

    char *end = NULL;
    long size = *code ? strtol(code + 1, &end, 10) : -1;
    for (tn_dtype dtype = TN_BOOL;
         size >= 0 && size <= INT32_MAX && !*end && !h->dtype && dtype < TN_DTYPE_COUNT; dtype++)
        if (dtype == TN_STRING ? *code == 'S' || *code == 'U'
                               : *code == letter_of[dtype] && size == tn_dtype_info(dtype)->size)
            h->dtype = dtype;
    h->item_size = (size_t)size * (*code == 'U' ? CODE_POINT_SIZE : 1);
    if (!h->dtype && size == 1)
        return tn_fail(TN_INVALID,
                       "NumPy's '%s' does not say which narrow type it is; save it as float32 or "
                       "int8, or as a TensorProto",
                       name);
    return h->dtype ? TN_OK : tn_fail(TN_INVALID, "tenon has no type like NumPy's '%s'", name);
}

static tn_status scan_shape(tn_scanner *s, header *h)
{
    TN_TRY(tn_scan_expect(s, "("));
    for (h->rank = 0; !tn_scan_accept(s, ")"); h->rank++) {
        TN_TRY(tn_check_rank((size_t)h->rank + 1));
        TN_TRY(tn_scan_integer(s, &h->dims[h->rank]));
        tn_scan_accept(s, ",");
    }
    h->has_shape = true;
    return TN_OK;
}

/* It is a dictionary in Python's syntax. */
static tn_status scan_header(tn_scanner *s, header *h)
{
    TN_TRY(tn_scan_expect(s, "{"));
    while (!tn_scan_accept(s, "}")) {
        tn_text text = {s->arena};
        TN_TRY(tn_scan_string(s, &text));
        TN_TRY(tn_scan_expect(s, ":"));
        if (tn_streq(tn_text_string(&text), "descr"))
            TN_TRY(scan_type(s, h));
        else if (tn_streq(text.data, "shape"))
            TN_TRY(scan_shape(s, h));
        else if (!tn_streq(text.data, "fortran_order"))
            return tn_scan_fail(s, "unknown key");
        else if (tn_scan_accept(s, "True"))
            h->fortran_order = true;
        else
            TN_TRY(tn_scan_expect(s, "False"));
        tn_scan_accept(s, ",");
    }
    return h->dtype && h->has_shape ? TN_OK : tn_fail(TN_INVALID, "it has no type or no shape");
}

static tn_status take_header(tn_arena *arena, tn_bytes *rest, header *h)
{
    tn_bytes start, length, text;
    if (!tn_take_bytes(rest, MAGIC_SIZE + 2, &start) ||
        memcmp(start.data, TN_NPY_MAGIC, MAGIC_SIZE) != 0)
        return tn_fail(TN_INVALID, "it is not a NumPy array");
    uint32_t size = 0;
    bool whole = tn_take_bytes(rest, start.data[MAGIC_SIZE] == 1 ? 2 : 4, &length);
    if (whole)
        memcpy(&size, length.data, length.size);
    if (!whole || !tn_take_bytes(rest, size, &text))
        return tn_fail(TN_INVALID, "it is truncated");
    tn_scanner s = tn_scanner_over(arena, (const char *)text.data, text.size);
    return scan_header(&s, h);
}

static const uint8_t *in_row_order(tn_arena *arena, const header *h, tn_bytes bytes, int64_t count)
{
    uint8_t *rows = tn_alloc_data(arena, bytes.size);
    for (int64_t i = 0; i < count; i++) {
        int64_t to = 0, rest = i;
        for (int axis = 0; axis < h->rank; rest /= h->dims[axis++])
            to = to * h->dims[axis] + rest % h->dims[axis];
        memcpy(rows + (size_t)to * h->item_size, bytes.data + (size_t)i * h->item_size,
               h->item_size);
    }
    return rows;
}

static const uint8_t *little_endian(tn_arena *arena, const header *h, tn_bytes bytes)
{
    size_t word = h->letter == 'U'   ? CODE_POINT_SIZE
                  : h->letter == 'S' ? 1
                  : h->letter == 'c' ? h->item_size / 2
                                     : h->item_size;
    uint8_t *swapped = tn_alloc_data(arena, bytes.size);
    for (size_t i = 0; i < bytes.size; i++)
        swapped[i] = bytes.data[i ^ (word - 1)];
    return swapped;
}

static void add_utf8(tn_text *text, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (int i = more; i >= 0; i--) {
        uint32_t bits = code >> 6 * i;
        tn_text_bytes(
            text, &(uint8_t){(uint8_t)(i == more ? leads[more] | bits : 0x80 | (bits & 0x3f))}, 1);
    }
}

static tn_string unpadded(tn_arena *arena, const header *h, const uint8_t *item)
{
    tn_text text = {arena};
    if (h->letter == 'S')
        tn_text_bytes(&text, item, h->item_size);
    for (size_t i = 0; h->letter == 'U' && i < h->item_size; i += CODE_POINT_SIZE) {
        uint32_t code;
        memcpy(&code, item + i, sizeof code);
        add_utf8(&text, code);
    }
    while (text.size > 0 && text.data[text.size - 1] == '\0')
        text.size--;
    return (tn_string){tn_text_string(&text), text.size};
}

tn_status tn_decode_npy(tn_arena *arena, tn_bytes bytes, const tn_tensor **tensor)
{
    header h = {0};
    tn_tensor *made;
    TN_TRY(take_header(arena, &bytes, &h));
    TN_TRY(tn_checked_tensor(arena, h.dtype, (tn_shape){h.rank, h.dims}, &made));
    *tensor = made;
    if (made->count == 0 || h.item_size == 0)
        return TN_OK;
    if (bytes.size / h.item_size < (size_t)made->count)
        return tn_fail(TN_INVALID, "it is truncated: %zu bytes are too few for %s", bytes.size,
                       tn_type_text(arena, made->dtype, made->shape));

    bytes.size = (size_t)made->count * h.item_size;
    if (h.fortran_order)
        bytes.data = in_row_order(arena, &h, bytes, made->count);
    if (h.big_endian)
        bytes.data = little_endian(arena, &h, bytes);
    if (h.dtype != TN_STRING)
        return tn_load_bytes(made, bytes.data, bytes.size);
    tn_string *strings = made->data = TN_ARRAY(arena, tn_string, made->count);
    for (int64_t i = 0; i < made->count; i++)
        strings[i] = unpadded(arena, &h, bytes.data + (size_t)i * h.item_size);
    return TN_OK;
}

static const void *padded(tn_arena *arena, const tn_tensor *tensor, size_t *item_size)
{
    const tn_string *strings = tn_tensor_copy(arena, tensor)->data;
    *item_size = 1;
    for (int64_t i = 0; i < tensor->count; i++)
        *item_size = strings[i].size > *item_size ? strings[i].size : *item_size;
    char *items = tn_alloc(arena, (size_t)tensor->count, *item_size);
    for (int64_t i = 0; i < tensor->count; i++)
        tn_copy(items + (size_t)i * *item_size, strings[i].data, strings[i].size);
    return items;
}

static tn_bytes header_for(tn_arena *arena, char letter, size_t item_size, tn_shape shape)
{
    static const char start[] = TN_NPY_MAGIC "\1\0\0"; /* Version 1.0, and room for the length. */
    tn_text text = {arena};
    tn_text_bytes(&text, start, sizeof start);
    tn_text_printf(&text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                   item_size == 1 || letter == 'S' ? '|' : '<', letter, item_size);
    for (int i = 0; i < shape.rank; i++)
        tn_text_printf(&text, "%s%" PRId64, i ? ", " : "", shape.dims[i]);
    tn_text_add(&text, shape.rank == 1 ? ",), }" : "), }");
    while ((text.size + 1) % HEADER_ALIGNMENT)
        tn_text_add(&text, " ");
    tn_text_add(&text, "\n");
    memcpy(text.data + MAGIC_SIZE + 2, &(uint16_t){(uint16_t)(text.size - sizeof start)}, 2);
    return (tn_bytes){(const uint8_t *)text.data, text.size};
}

/* One that NumPy has, and that holds every value of `dtype`. */
static tn_dtype numpy_dtype(tn_dtype dtype)
{
    if (tn_dtype_in(dtype, TN_NARROW_INTEGERS))
        return tn_dtype_in(dtype, TN_NEVER_NEGATIVE) ? TN_UINT8 : TN_INT8;
    return tn_dtype_in(dtype, TN_NARROW_FLOATS | TN_ONLY(TN_BFLOAT16)) ? TN_FLOAT32 : dtype;
}

tn_status tn_encode_npy(tn_arena *arena, const tn_tensor *tensor, tn_npy *npy)
{
    tn_dtype own = tn_without_ref(tensor->dtype), dtype = numpy_dtype(own);
    if (!letter_of[dtype])
        return tn_fail(TN_INVALID, "NumPy cannot hold a %s tensor", tn_dtype_label(dtype));
    size_t item_size = tn_dtype_size(dtype);
    const void *elements = tn_tensor_in_place(tensor);
    if (dtype == TN_STRING)
        elements = padded(arena, tensor, &item_size);
    else if (dtype != own)
        elements = tn_tensor_converted(arena, tensor, dtype);
    else if (!elements)
        elements = tn_tensor_copy(arena, tensor)->data;
    *npy = (tn_npy){header_for(arena, letter_of[dtype], item_size, tensor->shape),
                    {elements, (size_t)tensor->count * item_size}};
    return TN_OK;
}
