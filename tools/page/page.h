/* What the files that write the page share. browser/data.ts declares what they write. */
#ifndef TN_TOOLS_PAGE_H
#define TN_TOOLS_PAGE_H

#include "../invocation.h"

/* Its JSON hangs in the invocation's answer until it is written, so a failure frees it. */
struct page {
    json_t *data;
    json_t *strings, *places; /* Each text once; and from a text to its index there. */
    void (*observe)(void *observer, const tn_event *event); /* The caller's own. */
    int64_t only_patch;                                     /* 0 for all. */
};

/* The index of a text. */
json_t *intern(page *p, const char *text);

/* nodes.c */

json_t *json_node(page *p, const tn_node *node);
/* `other` may be NULL. */
json_t *json_graph(page *p, tn_model *model, const tn_model *other, const tn_cost *cost);

#endif
