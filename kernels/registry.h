/* Devices and kernels, and the choice of one for a node. */
#ifndef TN_KERNELS_REGISTRY_H
#define TN_KERNELS_REGISTRY_H

#include <tenon/kernel.h>

#include "graph/graph.h"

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
    tn_map by_op, devices;
    TN_VEC(const char *) device_names;
    tn_kernel_entry *by_kind[TN_KIND_COUNT];
    const struct tn_back_end *back_end; /* Gives TN_GPU its memory. Other devices use the host's. */
} tn_kernels;

/* With the CPU and its built-in kernels. */
tn_kernels *tn_kernels_new(tn_arena *arena);
tn_status tn_kernels_add(tn_kernels *kernels, const tn_kernel_spec *spec);
tn_status tn_kernels_add_device(tn_kernels *kernels, const tn_device_spec *spec);
/* A device that was never registered has the default spec. */
tn_device_spec tn_kernels_device(const tn_kernels *kernels, const char *name);

/* `preferred_label` may be NULL; it yields to the node's own, and to having no such kernel. */
tn_status tn_kernels_find(const tn_kernels *kernels, const tn_node *node, const char *device,
                          const char *preferred_label, const tn_kernel_entry **found);

#endif
