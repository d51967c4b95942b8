/* The strings and categories that a graph compares an input's columns with, or looks them up in. */
#ifndef TN_VERIFY_VOCABULARY_H
#define TN_VERIFY_VOCABULARY_H

#include "graph/graph.h"

/* Elements that lie in an attribute or a constant. */
typedef struct tn_words {
    tn_dtype dtype;
    int64_t count;
    const void *at;
} tn_words;

/* Of one column of an input. */
typedef struct tn_vocabulary {
    TN_VEC(tn_words) lists;
    bool is_closed; /* The graph refuses any other word. */
    bool is_text;   /* It splits the strings into words. */
    /* If it parses them as records: the features, and a vocabulary for each. */
    const struct tn_record_params *record;
    struct tn_vocabulary *features;
} tn_vocabulary;

/* The input columns that a tensor's elements were moved from. NULL stands for none. */
typedef struct tn_columns {
    TN_VEC(tn_vocabulary *) origins;
    bool is_aligned; /* Origin i is that of index i on the last axis. Otherwise any may be. */
} tn_columns;

/* By value id. An input has its own columns, or a single one if its last dim is not fixed. */
const tn_columns *tn_find_vocabularies(tn_arena *arena, const tn_graph *graph);

#endif
