/* Single elements of tensors. Every one reads back with the same bits. */
#include "graph/text/syntax.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_SHOWN_STRING = 120 };

static tn_dtype unsigned_like(tn_dtype dtype)
{
    size_t size = tn_dtype_size(dtype);
    return size == 1 ? TN_UINT8 : size == 2 ? TN_UINT16 : size == 4 ? TN_UINT32 : TN_UINT64;
}

static tn_status read_integer(tn_scanner *s, tn_dtype dtype, void *element)
{
    if (dtype == TN_UINT64)
        return tn_scan_unsigned(s, element);
    tn_scanner start = *s;
    int64_t value, kept;
    TN_TRY(tn_scan_integer(s, &value));
    tn_convert(dtype, element, TN_INT64, &value, 1);
    tn_convert(TN_INT64, &kept, dtype, element, 1);
    return kept == value ? TN_OK
                         : tn_scan_fail(&start, "out of range for %s", tn_dtype_name(dtype));
}

static tn_status read_real(tn_scanner *s, tn_dtype dtype, void *element)
{
    if (tn_scan_accept(s, "bits(")) {
        TN_TRY(read_integer(s, unsigned_like(dtype), element));
        return tn_scan_expect(s, ")");
    }
    double value;
    TN_TRY(tn_scan_real(s, &value));
    tn_convert(dtype, element, TN_FLOAT64, &value, 1);
    return TN_OK;
}

static tn_status read_complex(tn_scanner *s, tn_dtype part, char *element)
{
    TN_TRY(tn_scan_expect(s, "("));
    TN_TRY(read_real(s, part, element));
    TN_TRY(tn_scan_expect(s, ","));
    TN_TRY(read_real(s, part, element + tn_dtype_size(part)));
    return tn_scan_expect(s, ")");
}

static tn_status read_string(tn_scanner *s, tn_string *element)
{
    tn_text text = {s->arena};
    TN_TRY(tn_scan_string(s, &text));
    *element = (tn_string){tn_text_string(&text), text.size};
    return TN_OK;
}

static tn_status read_bool(tn_scanner *s, uint8_t *element)
{
    *element = tn_scan_accept(s, "true") || tn_scan_accept(s, "1");
    return *element || tn_scan_accept(s, "false") || tn_scan_accept(s, "0")
               ? TN_OK
               : tn_scan_fail(s, "expected true or false");
}

tn_status tn_read_element(tn_scanner *s, tn_dtype dtype, void *element)
{
    if (dtype == TN_STRING)
        return read_string(s, element);
    if (dtype == TN_BOOL)
        return read_bool(s, element);
    if (tn_dtype_in(dtype, TN_COMPLEX))
        return read_complex(s, tn_complex_part(dtype), element);
    return tn_dtype_in(dtype, TN_FLOATS | TN_NARROW_FLOATS) ? read_real(s, dtype, element)
                                                            : read_integer(s, dtype, element);
}

static bool reads_as(double value, tn_dtype dtype, const void *element)
{
    double converted;
    tn_convert(dtype, &converted, TN_FLOAT64, &value, 1);
    return memcmp(&converted, element, tn_dtype_size(dtype)) == 0;
}

/* Rounded to as few digits as tell a 16-bit float from its neighbours. */
static double shortened(double value, tn_dtype dtype, const void *element)
{
    for (int precision = 1; precision <= 5; precision++) {
        char digits[32];
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (reads_as(strtod(digits, NULL), dtype, element))
            return strtod(digits, NULL);
    }
    return value;
}

static void write_real(tn_text *out, tn_dtype dtype, const void *element)
{
    double value;
    tn_convert(TN_FLOAT64, &value, dtype, element, 1);
    if (isnan(value) && !reads_as(NAN, dtype, element)) {
        uint64_t bits;
        tn_convert(TN_UINT64, &bits, unsigned_like(dtype), element, 1);
        tn_text_printf(out, "bits(0x%" PRIx64 ")", bits);
    } else {
        bool is_short = tn_dtype_size(dtype) == 2;
        tn_text_real(out, is_short ? shortened(value, dtype, element) : value, dtype == TN_FLOAT32);
    }
}

static void write_complex(tn_text *out, tn_dtype part, const char *element)
{
    tn_text_add(out, "(");
    write_real(out, part, element);
    tn_text_add(out, ",");
    write_real(out, part, element + tn_dtype_size(part));
    tn_text_add(out, ")");
}

static void write_string(tn_writer *w, const tn_string *string)
{
    bool cut = w->one_line && string->size > LONGEST_SHOWN_STRING;
    tn_text_quoted(w->out, string->data, cut ? LONGEST_SHOWN_STRING : string->size);
    tn_text_add(w->out, cut ? "..." : "");
}

static void write_integer(tn_text *out, tn_dtype dtype, const void *element)
{
    int64_t value;
    tn_convert(TN_INT64, &value, dtype, element, 1);
    if (dtype == TN_BOOL)
        tn_text_add(out, value ? "true" : "false");
    else if (tn_dtype_in(dtype, TN_NEVER_NEGATIVE))
        tn_text_printf(out, "%" PRIu64, (uint64_t)value);
    else
        tn_text_printf(out, "%" PRId64, value);
}

void tn_write_element(tn_writer *w, tn_dtype dtype, const void *element)
{
    if (dtype == TN_STRING)
        write_string(w, element);
    else if (tn_dtype_in(dtype, TN_COMPLEX))
        write_complex(w->out, tn_complex_part(dtype), element);
    else if (tn_dtype_in(dtype, TN_FLOATS | TN_NARROW_FLOATS))
        write_real(w->out, dtype, element);
    else
        write_integer(w->out, dtype, element);
}
