#include "verify/sketch.h"

#include <math.h>

tn_status tn_take_sketch(void *sketches, const tn_value *value, const tn_tensor *tensor)
{
    tn_sketch *sketch = (tn_sketch *)sketches + value->id;
    if (tensor->count == 0 || value->desc.elements || !tn_dtype_in(tensor->dtype, TN_REALS))
        return TN_OK;
    sketch->type =
        tn_hash(tensor->dtype, tensor->shape.dims, (size_t)tensor->shape.rank * sizeof(tn_dim)) | 1;
    const float *floats = tensor->dtype == TN_FLOAT32 ? tn_tensor_root(tensor)->data : NULL;
    for (uint64_t i = 0; i < TN_SKETCHED; i++) {
        uint64_t index =
            (tensor->count > TN_SKETCHED ? tn_mix(i + 1) : i) % (uint64_t)tensor->count;
        float element = floats ? floats[index] : (float)tn_tensor_real(tensor, (int64_t)index);
        sketch->elements[i] = isfinite(element) ? element : 0;
    }
    return TN_OK;
}

double tn_sketch_distance(const tn_sketch *a, const tn_sketch *b)
{
    if (a->type != b->type)
        return INFINITY;
    double apart = 0, size = 0;
    for (int i = 0; i < TN_SKETCHED; i++) {
        double x = a->elements[i], y = b->elements[i];
        bool is_mask = x == y && fabs(x) >= 1e4; /* It would drown the other elements. */
        apart += fabs(x - y);
        size += is_mask ? 0 : fmax(fabs(x), fabs(y));
    }
    return apart > 0 ? apart / size : 0;
}

bool tn_is_flat(const tn_sketch *sketch)
{
    for (int i = 1; i < TN_SKETCHED; i++)
        if (sketch->elements[i] != sketch->elements[0])
            return false;
    return true;
}
