#include "kernels/cpu/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { WORKSPACE = 1 << 14 }; /* In ints: six for each state that is alive at once. */

struct tn_regex {
    pcre2_code *code;
    pcre2_match_data *found;
    bool is_whole;
    int workspace[WORKSPACE];
};

static void free_regex(void *argument)
{
    tn_regex *regex = argument;
    pcre2_match_data_free(regex->found);
    pcre2_code_free(regex->code);
}

static tn_status fail_in_pcre(tn_status status, const char *what, int error)
{
    PCRE2_UCHAR message[256];
    pcre2_get_error_message(error, message, sizeof message);
    return tn_fail(status, "%s: %s", what, (const char *)message);
}

tn_status tn_regex_compile(tn_arena *arena, tn_string pattern, bool is_whole, tn_regex **regex)
{
    tn_regex *made = TN_NEW(arena, tn_regex);
    tn_arena_defer(arena, free_regex, made);
    int error;
    made->is_whole = is_whole;
    made->code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size,
                               PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C |
                                   (is_whole ? PCRE2_ANCHORED : 0),
                               &error, &(PCRE2_SIZE){0}, NULL);
    if (!made->code)
        return fail_in_pcre(TN_UNSUPPORTED, "tenon cannot read its pattern", error);
    made->found = pcre2_match_data_create(TN_REGEX_GROUPS, NULL);
    *regex = made;
    return made->found ? TN_OK : tn_fail(TN_NO_MEMORY, "out of memory");
}

tn_status tn_regex_find(tn_regex *regex, tn_string text, size_t start, tn_string *match)
{
    const char *data = text.size ? text.data : "";
    int outcome = pcre2_dfa_match(regex->code, (PCRE2_SPTR)data, text.size, start,
                                  start > 0 ? PCRE2_NO_UTF_CHECK : 0, regex->found, NULL,
                                  regex->workspace, WORKSPACE);
    *match = (tn_string){0};
    if (outcome <= PCRE2_ERROR_UTF8_ERR1 && outcome >= PCRE2_ERROR_UTF8_ERR21)
        return fail_in_pcre(TN_INVALID, "a string is not text", outcome);
    if (outcome < 0 && outcome != PCRE2_ERROR_NOMATCH)
        return fail_in_pcre(TN_UNSUPPORTED, "tenon cannot match its pattern", outcome);
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(regex->found);
    if (outcome >= 0 && (!regex->is_whole || ends[1] == text.size))
        *match = (tn_string){data + ends[0], ends[1] - ends[0]};
    return TN_OK;
}

tn_status tn_regex_capture(tn_regex *regex, tn_string text, size_t start,
                           tn_string groups[TN_REGEX_GROUPS])
{
    const char *data = text.data;
    int outcome = pcre2_match(regex->code, (PCRE2_SPTR)data, text.size, start,
                              start > 0 ? PCRE2_NO_UTF_CHECK : 0, regex->found, NULL);
    if (outcome < 0 && outcome != PCRE2_ERROR_NOMATCH)
        return fail_in_pcre(TN_UNSUPPORTED, "tenon cannot match its pattern", outcome);
    uint32_t last = 0;
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &last);
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(regex->found);
    for (size_t i = 0; i < TN_REGEX_GROUPS; i++, ends += 2)
        groups[i] = outcome < 0 || i > last ? (tn_string){0}
                    : ends[0] == PCRE2_UNSET || ends[1] < ends[0]
                        ? (tn_string){data, 0}
                        : (tn_string){data + ends[0], ends[1] - ends[0]};
    return TN_OK;
}
