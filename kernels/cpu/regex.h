/* Regular expressions on UTF-8. */
#ifndef TN_KERNELS_CPU_REGEX_H
#define TN_KERNELS_CPU_REGEX_H

#include <tenon/tensor.h>

#include "base/base.h"

typedef struct tn_regex tn_regex;

/* It lasts as long as the arena. With `is_whole`, it matches all of a text or nothing. */
tn_status tn_regex_compile(tn_arena *arena, tn_string pattern, bool is_whole, tn_regex **regex);
/* The longest of the first matches from the byte `start` on, found without backtracking; its `data`
 * is NULL if there is none. The text is checked to be UTF-8 when `start` is 0. */
tn_status tn_regex_find(tn_regex *regex, tn_string text, size_t start, tn_string *match);

enum { TN_REGEX_GROUPS = 10 };

/* The same, in a text that has `data`, for the match that Perl would prefer, which is group 0. A
 * group that the pattern does not have has no `data`. */
tn_status tn_regex_capture(tn_regex *regex, tn_string text, size_t start,
                           tn_string groups[TN_REGEX_GROUPS]);

#endif
