/* Reading and writing one element of any dtype or size. */
#ifndef TN_KERNELS_GPU_ROUTINES_ELEMENTS_H
#define TN_KERNELS_GPU_ROUTINES_ELEMENTS_H

#include "kernels/gpu/routines/launch.h"

TN_ANYWHERE float tn_float_at(const tn_launch *l, int operand, int32_t index)
{
    return ((const float *)l->x[operand])[index];
}

TN_ANYWHERE int64_t tn_integer_at(const tn_launch *l, int operand, int32_t index)
{
    return ((const int64_t *)l->x[operand])[index];
}

TN_ANYWHERE uint64_t tn_load_bits(const void *x, int32_t index, int32_t size)
{
    return size == 4   ? ((const uint32_t *)x)[index]
           : size == 8 ? ((const uint64_t *)x)[index]
           : size == 2 ? ((const uint16_t *)x)[index]
                       : ((const uint8_t *)x)[index];
}

TN_ANYWHERE void tn_store_bits(void *y, int32_t index, int32_t size, uint64_t bits)
{
    if (size == 4)
        ((uint32_t *)y)[index] = (uint32_t)bits;
    else if (size == 8)
        ((uint64_t *)y)[index] = bits;
    else if (size == 2)
        ((uint16_t *)y)[index] = (uint16_t)bits;
    else
        ((uint8_t *)y)[index] = (uint8_t)bits;
}

TN_ANYWHERE bool tn_is_real(tn_dtype dtype)
{
    return dtype >= TN_FLOAT16 && dtype <= TN_FLOAT64;
}

/* Of a bool or an integer. */
TN_ANYWHERE int32_t tn_integer_size(tn_dtype dtype)
{
    return dtype == TN_BOOL ? 1 : 1 << (dtype - TN_INT8) % 4;
}

TN_ANYWHERE int64_t tn_load_integer(const void *x, int32_t index, tn_dtype dtype)
{
    int32_t size = tn_integer_size(dtype), spare = 64 - 8 * size;
    uint64_t bits = tn_load_bits(x, index, size);
    return dtype == TN_BOOL    ? bits != 0
           : dtype <= TN_INT64 ? (int64_t)(bits << spare) >> spare
                               : (int64_t)bits;
}

TN_ANYWHERE void tn_store_integer(void *y, int32_t index, tn_dtype dtype, int64_t value)
{
    tn_store_bits(y, index, tn_integer_size(dtype),
                  dtype == TN_BOOL ? value != 0 : (uint64_t)value);
}

TN_ANYWHERE int tn_fraction_bits(tn_dtype dtype)
{
    return dtype == TN_FLOAT16 ? TN_HALF_FRACTION : TN_BFLOAT_FRACTION;
}

TN_ANYWHERE double tn_load_real(const void *x, int32_t index, tn_dtype dtype)
{
    if (dtype == TN_FLOAT32 || dtype == TN_FLOAT64)
        return dtype == TN_FLOAT32 ? ((const float *)x)[index] : ((const double *)x)[index];
    if (tn_is_real(dtype))
        return tn_widen_short(((const uint16_t *)x)[index], tn_fraction_bits(dtype));
    int64_t integer = tn_load_integer(x, index, dtype);
    return dtype == TN_UINT64 ? (double)(uint64_t)integer : (double)integer;
}

TN_ANYWHERE void tn_store_real(void *y, int32_t index, tn_dtype dtype, double value)
{
    if (dtype == TN_FLOAT32)
        ((float *)y)[index] = (float)value;
    else if (dtype == TN_FLOAT64)
        ((double *)y)[index] = value;
    else if (tn_is_real(dtype))
        ((uint16_t *)y)[index] = tn_narrow_short(value, tn_fraction_bits(dtype));
    else
        tn_store_integer(y, index, dtype,
                         dtype == TN_BOOL                       ? value != 0
                         : dtype == TN_INT64 && value >= 0x1p63 ? INT64_MAX
                                                                : tn_to_integer(value));
}

#endif
