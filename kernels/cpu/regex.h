/* Regular expressions on UTF-8. As in RE2, the longest of the leftmost matches counts, and nothing
 * backtracks. */
#ifndef TN_KERNELS_CPU_REGEX_H
#define TN_KERNELS_CPU_REGEX_H

#include <tenon/tensor.h>

#include "base/base.h"

typedef struct tn_regex tn_regex;

/* It lasts as long as the arena. With `is_whole`, it matches all of a text or nothing. */
tn_status tn_regex_compile(tn_arena *arena, tn_string pattern, bool is_whole, tn_regex **regex);
/* The first match from the byte `start` on; its `data` is NULL if there is none. The text is
 * checked to be UTF-8 when `start` is 0. */
tn_status tn_regex_find(tn_regex *regex, tn_string text, size_t start, tn_string *match);

#endif
