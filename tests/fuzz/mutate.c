/* Changing bytes nearly always breaks a text's syntax, and then nothing behind the parser is tried.
 * So most changes to a text swap a whole number or dtype for another. */
#include <ctype.h>

#include "base/base.h"
#include "libfuzzer.h"

enum { LOOKS = 64 };

/* clang-format off */
static const char *const numbers[] = {
    "0", "0", "1", "1", "2", "3", "4", "5", "7", "17", "33", "65", "-1", "-1", "-2", "-3", "-5",
    "65536", "16777216", "2147483647", "-2147483648", "4294967296", "4611686018427387904",
    "9223372036854775807", "-9223372036854775807", "-9223372036854775808",
    /* In and around the numbers that stand for symbolic dims. */
    "-6498412787318910976", "-6498412787318915073", "6498412787318910976",
    "0.5", "1e38", "nan", "-inf", "N", "1,1", "2,0", "",
};
/* clang-format on */

static const char *const dtypes[] = {"bool", "i8",  "i32", "i64", "u8",     "u64",      "f16",
                                     "bf16", "f32", "f64", "c64", "string", "resource", "variant"};

static bool is_in_token(uint8_t c)
{
    return isalnum(c) || c == '_' || c == '-' || c == '.';
}

/* NULL if the token is neither a number nor a dtype. */
static const char *substitute_for(const uint8_t *token, size_t size, uint64_t draw)
{
    if (memchr(token, '.', size) && (draw >> 32) % 8) /* Most fractions are only weights. */
        return NULL;
    if (size && (isdigit(*token) || *token == '-'))
        return numbers[draw % TN_COUNT(numbers)];
    for (int i = 0; i < TN_COUNT(dtypes); i++)
        if (size == strlen(dtypes[i]) && memcmp(token, dtypes[i], size) == 0)
            return dtypes[draw % TN_COUNT(dtypes)];
    return NULL;
}

static bool is_text(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (!isprint(data[i]) && !isspace(data[i]))
            return false;
    return size > 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    uint64_t draw = tn_mix(seed);
    for (int looks = draw % 4 && is_text(data, size) ? LOOKS : 0; looks > 0; looks--) {
        draw = tn_mix(draw);
        size_t start = draw % size, end = start;
        while (start > 0 && is_in_token(data[start - 1]))
            start--;
        while (end < size && is_in_token(data[end]))
            end++;
        const char *other = substitute_for(data + start, end - start, tn_mix(~draw));
        size_t other_end = other ? start + strlen(other) : 0;
        if (!other || other_end + (size - end) > room)
            continue;
        memmove(data + other_end, data + end, size - end);
        tn_copy(data + start, other, other_end - start);
        return other_end + (size - end);
    }
    return LLVMFuzzerMutate(data, size, room);
}
