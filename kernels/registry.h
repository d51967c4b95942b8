/* Devices and kernels, and the choice of one for a node. */
#ifndef TN_KERNELS_REGISTRY_H
#define TN_KERNELS_REGISTRY_H

#include <tenon/kernel.h>

#include "graph/graph.h"
#include "kernels/device.h"

/* The label of the plain kernel that a tuned one is tested against. */
#define TN_REFERENCE "reference"

typedef struct tn_kernel_entry {
    const tn_kernel_spec *spec;
    struct tn_kernel_entry *other;
    tn_attr_defs constraints;
    TN_VEC(const char *) host_arguments;
} tn_kernel_entry;

typedef struct tn_kernels {
    tn_arena *arena;
    TN_VEC(const tn_device *) devices; /* The CPU comes first. */
    tn_map by_op;
    tn_kernel_entry *by_kind[TN_KIND_COUNT];
} tn_kernels;

/* With the CPU and its built-in kernels. */
tn_kernels *tn_kernels_new(tn_arena *arena);
tn_status tn_kernels_add(tn_kernels *kernels, const tn_kernel_spec *spec);
/* The row is copied. */
tn_status tn_kernels_add_device(tn_kernels *kernels, const tn_device *device);
/* NULL if none was registered under that name. */
const tn_device *tn_kernels_device(const tn_kernels *kernels, const char *name);

/* `preferred_label` may be NULL; it yields to the node's own, and to having no such kernel. */
tn_status tn_kernels_find(const tn_kernels *kernels, const tn_node *node, const char *device,
                          const char *preferred_label, const tn_kernel_entry **found);

#endif
