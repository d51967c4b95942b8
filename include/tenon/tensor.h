/* Element types and tensors. A tensor is dense, row-major and immutable. */
#ifndef TENON_TENSOR_H
#define TENON_TENSOR_H

#include <stddef.h>

#include <tenon/context.h>
#include <tenon/dim.h>

typedef enum tn_dtype {
    TN_UNTYPED, /* Not known. */
    TN_BOOL,
    TN_INT8,
    TN_INT16,
    TN_INT32,
    TN_INT64,
    TN_UINT8,
    TN_UINT16,
    TN_UINT32,
    TN_UINT64,
    TN_FLOAT16,
    TN_BFLOAT16,
    TN_FLOAT32,
    TN_FLOAT64,
    TN_COMPLEX64,
    TN_COMPLEX128,
    TN_STRING, /* Elements are tn_string. */
    TN_QINT8,
    TN_QUINT8,
    TN_QINT16,
    TN_QUINT16,
    TN_QINT32,
    TN_RESOURCE,
    TN_VARIANT,
    /* The narrow types. Files pack them, but here an element has a byte: an integer as an int8_t,
     * and a float as its bits. */
    TN_INT4,
    TN_UINT4,
    TN_INT2,
    TN_UINT2,
    TN_FLOAT8E4M3FN,
    TN_FLOAT8E4M3FNUZ,
    TN_FLOAT8E5M2,
    TN_FLOAT8E5M2FNUZ,
    TN_FLOAT8E8M0,
    TN_FLOAT6E2M3,
    TN_FLOAT6E3M2,
    TN_FLOAT4E2M1,
    TN_DTYPE_COUNT,
    /* Added to a dtype in a signature or a description: a reference to a TensorFlow 1 variable. */
    TN_REF = 0x100,
} tn_dtype;

/* A bit for each dtype. */
typedef uint64_t tn_dtype_set;

#define TN_ONLY(dtype) ((tn_dtype_set)1 << (dtype))
#define TN_SIGNED (TN_ONLY(TN_INT8) | TN_ONLY(TN_INT16) | TN_ONLY(TN_INT32) | TN_ONLY(TN_INT64))
#define TN_UNSIGNED \
    (TN_ONLY(TN_UINT8) | TN_ONLY(TN_UINT16) | TN_ONLY(TN_UINT32) | TN_ONLY(TN_UINT64))
#define TN_INTEGERS (TN_SIGNED | TN_UNSIGNED)
#define TN_FLOATS \
    (TN_ONLY(TN_FLOAT16) | TN_ONLY(TN_BFLOAT16) | TN_ONLY(TN_FLOAT32) | TN_ONLY(TN_FLOAT64))
#define TN_REALS (TN_ONLY(TN_BOOL) | TN_INTEGERS | TN_FLOATS)
#define TN_COMPLEX (TN_ONLY(TN_COMPLEX64) | TN_ONLY(TN_COMPLEX128))
#define TN_QUANTISED                                                                     \
    (TN_ONLY(TN_QINT8) | TN_ONLY(TN_QUINT8) | TN_ONLY(TN_QINT16) | TN_ONLY(TN_QUINT16) | \
     TN_ONLY(TN_QINT32))
/* These are in none of the sets above, since nothing but conversion computes with them. */
#define TN_NARROW_INTEGERS (TN_ONLY(TN_UINT2 + 1) - TN_ONLY(TN_INT4))
#define TN_NARROW_FLOATS (TN_ONLY(TN_FLOAT4E2M1 + 1) - TN_ONLY(TN_FLOAT8E4M3FN))
#define TN_NARROW (TN_NARROW_INTEGERS | TN_NARROW_FLOATS)

/* A reference counts as the dtype that it refers to. */
static inline bool tn_dtype_in(tn_dtype dtype, tn_dtype_set set)
{
    return set >> (dtype & ~(unsigned)TN_REF) & 1;
}

/* Any bytes, zeros included. */
typedef struct tn_string {
    const char *data;
    size_t size;
} tn_string;

/* NumPy's name where it has one, or NULL for TN_UNTYPED. */
TN_API const char *tn_dtype_name(tn_dtype dtype);
/* As the text form has it, such as "f32". */
TN_API const char *tn_dtype_short_name(tn_dtype dtype);
/* Of one element in memory, in bytes. */
TN_API size_t tn_dtype_size(tn_dtype dtype);
/* Of one element in a file, in bits. */
TN_API int tn_dtype_bits(tn_dtype dtype);

typedef struct tn_tensor tn_tensor;

/* `elements` are copied; NULL gives zeros. */
TN_API tn_status tn_tensor_create(tn_context *context, tn_dtype dtype, tn_shape shape,
                                  const void *elements, tn_tensor **tensor);
/* The same, but `elements` are borrowed, and must be aligned for their type. */
TN_API tn_status tn_tensor_borrow(tn_context *context, tn_dtype dtype, tn_shape shape,
                                  const void *elements, tn_tensor **tensor);
/* Only for tensors from those two. */
TN_API void tn_tensor_free(tn_tensor *tensor);

TN_API tn_dtype tn_tensor_dtype(const tn_tensor *tensor);
TN_API tn_shape tn_tensor_shape(const tn_tensor *tensor);
TN_API int64_t tn_tensor_count(const tn_tensor *tensor);
/* What its elements take in an ONNX file, where they may be packed or sparse. */
TN_API int64_t tn_tensor_file_bytes(const tn_tensor *tensor);

/* Copies `count` elements from `first` on. Here and below, the elements must exist. */
TN_API void tn_tensor_read(const tn_tensor *tensor, int64_t first, int64_t count, void *elements);
/* One element of a numeric tensor, converted. */
TN_API double tn_tensor_real(const tn_tensor *tensor, int64_t index);
TN_API int64_t tn_tensor_integer(const tn_tensor *tensor, int64_t index);

/* All the elements. A model's constant may first have to be brought into memory, which can fail,
 * so outside a rule, shape function or kernel read such a tensor with tn_tensor_read. */
TN_API const void *tn_tensor_data(const tn_tensor *tensor);

/* Collections. Each is a scalar of TN_VARIANT with items, which are tensors or collections of a
 * structure that is listed before its own. */

typedef enum tn_structure {
    TN_NO_COLLECTION,
    TN_MAP, /* Two items: a vector of int64 or string keys, and one of as many values. */
    TN_SEQUENCE,
    TN_OPTIONAL, /* One item, or none. */
} tn_structure;

/* The items are copied. Free it with tn_tensor_free. */
TN_API tn_status tn_collection_create(tn_context *context, tn_structure structure,
                                      const tn_tensor *const *items, int64_t count,
                                      tn_tensor **collection);
TN_API tn_structure tn_tensor_structure(const tn_tensor *tensor);
TN_API int64_t tn_collection_count(const tn_tensor *collection);
TN_API const tn_tensor *tn_collection_item(const tn_tensor *collection, int64_t index);

/* NumPy's files */

typedef struct tn_named_tensor {
    const char *name;
    const tn_tensor *tensor;
} tn_named_tensor;

/* The arrays of an .npz, that of an .npy under the name "", or a TensorProto under its own. They
 * belong to the context. */
TN_API tn_status tn_arrays_load(tn_context *context, const char *path,
                                const tn_named_tensor **arrays, int *count);
/* An .npz, an .npy, a TensorProto in a .pb, or one for each array in a FOLDER/. A file that is
 * there is replaced only by a whole new one. */
TN_API tn_status tn_arrays_save(tn_context *context, const char *path,
                                const tn_named_tensor *arrays, int count);

#endif
