/* The numbers at which a graph may change its behaviour, read off its own constants and dims. */
#ifndef TN_VERIFY_CRITICAL_H
#define TN_VERIFY_CRITICAL_H

#include "graph/graph.h"

enum { TN_MOST_CRITICAL = 24 };

typedef struct tn_numbers {
    int count;
    double at[TN_MOST_CRITICAL];
} tn_numbers;

/* Start it zeroed. */
typedef struct tn_critical {
    tn_numbers elements; /* Bounds and thresholds, and the inputs that lead to them. */
    tn_numbers sizes;    /* What a dynamic dim may be cut at, compared with or divided by. */
    int dim_count;
    tn_dim dims[TN_MOST_CRITICAL]; /* The dynamic ones of the operands. */
    bool has_steps;                /* A last bit of an input may change a result by a step. */
    bool tests_finiteness;
    bool are_sizes_proved; /* All but 0. */
} tn_critical;

void tn_add_number(tn_numbers *numbers, double number);
/* Dims are taken only from nodes of the `first` model. */
void tn_note_critical(tn_critical *critical, const tn_model *first, const tn_nodes *nodes);
/* Where the constants of one side differ from those of the other, and what each has there. */
void tn_note_strays(tn_critical *critical, const tn_nodes *first, const tn_nodes *second);

#endif
