/* The cases of tests/gpu/data/cases.txt, which says how they are written. */
#ifndef TN_TESTS_GPU_CASES_H
#define TN_TESTS_GPU_CASES_H

#include <tenon/tenon.h>

typedef struct gpu_case {
    int line;
    char *graph;
    char *twin; /* Must give the same on the GPU. If NULL, the graph on the CPU must. */
} gpu_case;

typedef struct gpu_cases {
    gpu_case *at;
    int count;
} gpu_cases;

/* There are none if the file cannot be read. */
gpu_cases read_gpu_cases(const char *path);
void free_gpu_cases(gpu_cases cases);

/* TN_INVALID if the results differ. */
tn_status run_gpu_case(tn_context *context, const gpu_case *c, tn_placement *placement);

#endif
