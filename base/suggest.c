#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST = 255 };

/* The Levenshtein distance, ignoring case. */
static int edit_distance(const char *a, int a_size, const char *b, int b_size)
{
    int row[LONGEST + 1];
    for (int j = 0; j <= LONGEST; j++)
        row[j] = j;
    for (int i = 0; i < a_size; i++) {
        int diagonal = row[0]++;
        for (int j = 0; j < b_size; j++) {
            bool same = tolower((unsigned char)a[i]) == tolower((unsigned char)b[j]);
            int best = (int)tn_min(diagonal + !same, tn_min(row[j], row[j + 1]) + 1);
            diagonal = row[j + 1];
            row[j + 1] = best;
        }
    }
    return row[b_size];
}

void tn_suggest(tn_suggestions *s, const char *candidate)
{
    int typed_size = (int)strnlen(s->typed, LONGEST), size = (int)strnlen(candidate, LONGEST);
    int allowed = (int)tn_max(2, typed_size / 3), distance = allowed + 1;
    if (abs(typed_size - size) <= allowed)
        distance = edit_distance(s->typed, typed_size, candidate, size);
    if (distance > allowed && !(typed_size > 2 && strstr(candidate, s->typed)))
        return;

    int at = s->count;
    for (; at > 0 && s->distances[at - 1] > distance; at--) {
        if (at < TN_COUNT(s->nearest)) {
            s->nearest[at] = s->nearest[at - 1];
            s->distances[at] = s->distances[at - 1];
        }
    }
    if (at < TN_COUNT(s->nearest)) {
        s->nearest[at] = candidate;
        s->distances[at] = distance;
        s->count += s->count < TN_COUNT(s->nearest);
    }
}

void tn_complain_unknown(const char *what, const tn_suggestions *s)
{
    tn_set_error("no %s is called '%s'", what, s->typed);
    for (int i = 0; i < s->count; i++) {
        const char *before = i == 0 ? "; did you mean" : i == s->count - 1 ? " or" : ",";
        tn_set_error("%s%s '%s'%s", tn_error(), before, s->nearest[i],
                     i == s->count - 1 ? "?" : "");
    }
}
