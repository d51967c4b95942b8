/* Changing bytes nearly always breaks a text's syntax, and then nothing behind the parser is tried.
 * So most changes to a text swap a whole number, dtype, name or op, or add an attribute. */
#include <ctype.h>
#include <stdio.h>

#include <tenon/tenon.h>

#include "base/base.h"
#include "libfuzzer.h"

enum { LOOKS = 64, NEIGHBOURS = 8, LONGEST_ADDED = 128 };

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

static bool is_in_token(char c)
{
    return isalnum(c) || c == '_' || c == '-' || c == '.';
}

typedef struct token {
    const char *at;
    int size;
} token;

static token token_around(const char *text, size_t size, uint64_t draw)
{
    size_t start = draw % size, end = start;
    while (start > 0 && is_in_token(text[start - 1]))
        start--;
    while (end < size && is_in_token(text[end]))
        end++;
    return (token){text + start, (int)(end - start)};
}

static bool spells(token t, const char *word)
{
    return (size_t)t.size == strlen(word) && memcmp(t.at, word, t.size) == 0;
}

static bool is_dtype(token t)
{
    for (int i = 0; i < TN_COUNT(dtypes); i++)
        if (spells(t, dtypes[i]))
            return true;
    return false;
}

/* The op's row, or one `offset` further on: neighbours tend to take the same operands. */
static const tn_op_spec *row_near(token op, tn_format_id format, int offset)
{
    static tn_context *context;
    if (!context && tn_context_create(&context) != TN_OK)
        return NULL;
    const tn_op_spec *spec;
    for (int i = 0; (spec = tn_op_at(context, format, i)); i++)
        if (spells(op, spec->name))
            return tn_op_at(context, format, (int)tn_max(i + offset, 0));
    return NULL;
}

/* One of the op's attributes with a value, as it would follow the operands. */
static bool write_attr(char *added, const tn_op_spec *spec, uint64_t draw)
{
    if (!spec || !spec->attrs || !*spec->attrs)
        return false;
    const char *attr = spec->attrs + draw % strlen(spec->attrs);
    while (attr > spec->attrs && attr[-1] != ';')
        attr--;
    attr += strspn(attr, " ");
    int name = (int)strcspn(attr, ":");
    const char *value = numbers[(draw >> 16) % TN_COUNT(numbers)];
    if (memmem(attr, strcspn(attr, ";"), "bool", strlen("bool")))
        value = draw >> 32 & 1 ? "true" : "false";
    bool is_list = memmem(attr, strcspn(attr, ";"), "list", strlen("list"));
    snprintf(added, LONGEST_ADDED, is_list ? ", %.*s=[%s,%s]" : ", %.*s=%s", name, attr, value,
             value);
    return true;
}

/* Says what is to stand in the place of `*t`, which it may move. False if nothing comes to mind. */
static bool propose(const char *text, size_t size, token *t, uint64_t draw, char *added)
{
    const char *end = text + size, *after = t->at + t->size, *other = NULL;
    tn_format_id format = memmem(text, size, "tensorflow", 10) ? TN_TENSORFLOW : TN_ONNX;
    uint64_t choice = draw >> 48;
    if (t->size == 0 || (memchr(t->at, '.', t->size) && choice % 8)) /* Mostly only weights. */
        return false;
    if (isdigit(*t->at) || *t->at == '-') {
        other = numbers[draw % TN_COUNT(numbers)];
    } else if (is_dtype(*t)) {
        other = dtypes[draw % TN_COUNT(dtypes)];
    } else if (after < end && *after == '(' && choice % 2) {
        const tn_op_spec *spec = row_near(*t, format, (int)(draw % NEIGHBOURS) - NEIGHBOURS / 2);
        other = spec ? spec->name : NULL;
    } else if (after < end && *after == '(') {
        const tn_op_spec *spec = row_near(*t, format, 0);
        const char *line_end = memchr(after, '\n', end - after);
        *t = (token){memrchr(after, ')', (line_end ? line_end : end) - after)};
        return t->at && write_attr(added, spec, draw);
    } else if (after < end && strchr(",)", *after)) { /* An operand. */
        token name = token_around(text, size, draw);
        snprintf(added, LONGEST_ADDED, "%.*s", name.size, name.at);
        return name.size > 0 && name.at + name.size + 1 < end &&
               memcmp(name.at + name.size, " =", 2) == 0;
    }
    return other && snprintf(added, LONGEST_ADDED, "%s", other) >= 0;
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
    char *text = (char *)data;
    uint64_t draw = tn_mix(seed);
    for (int looks = draw % 4 && is_text(data, size) ? LOOKS : 0; looks > 0; looks--) {
        draw = tn_mix(draw);
        char added[LONGEST_ADDED];
        token t = token_around(text, size, draw);
        if (!propose(text, size, &t, tn_mix(~draw), added))
            continue;
        size_t start = t.at - text, rest = size - start - t.size, grown = strlen(added);
        if (start + grown + rest > room)
            continue;
        memmove(text + start + grown, t.at + t.size, rest);
        tn_copy(text + start, added, grown);
        return start + grown + rest;
    }
    return LLVMFuzzerMutate(data, size, room);
}
