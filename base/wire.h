/* The varints and fields of protobuf's binary encoding, without a schema. */
#ifndef TN_BASE_WIRE_H
#define TN_BASE_WIRE_H

#include "base/file.h"
#include "base/text.h"

enum { TN_LONGEST_VARINT = 10, TN_LONGEST_PREFIX = 5 /* Of a tag or a length. */ };
enum { TN_VARINT_FIELD, TN_FIXED_64_FIELD, TN_SIZED_FIELD, TN_FIXED_32_FIELD = 5 };

typedef struct tn_wire_field {
    uint32_t number, type;
    const uint8_t *start, *after_tag;
    tn_bytes payload; /* Without a length prefix. Empty for a varint. */
} tn_wire_field;

/* These consume the front of `rest`, and fail if it is too short. */
static inline bool tn_take_bytes(tn_bytes *rest, uint64_t size, tn_bytes *taken)
{
    if (size > rest->size)
        return false;
    *taken = (tn_bytes){rest->data, size};
    *rest = (tn_bytes){rest->data + size, rest->size - size};
    return true;
}

static inline bool tn_take_varint(tn_bytes *rest, uint64_t *value)
{
    if (rest->size && *rest->data < 0x80) {
        *value = *rest->data++;
        rest->size--;
        return true;
    }
    uint64_t sum = *value = 0;
    for (size_t i = 0; i < rest->size && i < TN_LONGEST_VARINT; i++) {
        sum |= (uint64_t)(rest->data[i] & 0x7f) << 7 * i;
        if (rest->data[i] < 0x80) {
            *rest = (tn_bytes){rest->data + i + 1, rest->size - i - 1};
            *value = sum;
            return true;
        }
    }
    return false;
}

/* NULL, or what is wrong with the field. Its number is set even if its payload is cut off. */
__attribute__((always_inline)) static inline const char *tn_take_field(tn_bytes *rest,
                                                                       tn_wire_field *field)
{
    static const char cut_off[] = "a field is cut off, as in a truncated file";
    uint64_t tag, size;
    *field = (tn_wire_field){.start = rest->data};
    if (!tn_take_varint(rest, &tag))
        return rest->size < TN_LONGEST_VARINT ? cut_off : "no field starts here";
    if (tag >> 3 == 0 || tag > UINT32_MAX || rest->data - field->start > TN_LONGEST_PREFIX)
        return "no field starts here";
    *field = (tn_wire_field){(uint32_t)(tag >> 3), tag & 7, field->start, rest->data, {rest->data}};

    switch (field->type) {
    case TN_VARINT_FIELD:
        return tn_take_varint(rest, &size) ? NULL : cut_off;
    case TN_FIXED_32_FIELD:
        return tn_take_bytes(rest, sizeof(int32_t), &field->payload) ? NULL : cut_off;
    case TN_FIXED_64_FIELD:
        return tn_take_bytes(rest, sizeof(int64_t), &field->payload) ? NULL : cut_off;
    case TN_SIZED_FIELD:
        return tn_take_varint(rest, &size) && rest->data - field->after_tag <= TN_LONGEST_PREFIX &&
                       tn_take_bytes(rest, size, &field->payload)
                   ? NULL
                   : cut_off;
    default:
        return "no field starts here";
    }
}

static inline void tn_add_varint(tn_text *bytes, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        tn_text_bytes(bytes, &(uint8_t){(uint8_t)(value | 0x80)}, 1);
    tn_text_bytes(bytes, &(uint8_t){(uint8_t)value}, 1);
}

static inline void tn_add_sized_field(tn_text *bytes, uint32_t number, const void *data,
                                      size_t size)
{
    tn_add_varint(bytes, number << 3 | TN_SIZED_FIELD);
    tn_add_varint(bytes, size);
    tn_text_bytes(bytes, data, size);
}

#endif
