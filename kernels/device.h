/* A row in the table of devices: what the executor, and kernels that serve more than one device,
 * need of the one that they run on. */
#ifndef TN_KERNELS_DEVICE_H
#define TN_KERNELS_DEVICE_H

#include <tenon/kernel.h>

#include "graph/tensor.h"

struct tn_gemm;
struct tn_runtime;
struct tn_walk;

typedef struct tn_device {
    tn_device_spec spec;
    /* Tables of kernels that each end with an empty row; the list ends with NULL. */
    const tn_kernel_spec *const *builtins;

    /* Behind tn_walk_copy and tn_multiply. A kernel that needs no more serves any device. */
    void (*copy)(tn_job *job, struct tn_walk *walk, size_t size, void *to, const void *from);
    tn_status (*multiply)(tn_job *job, const struct tn_gemm *gemm);

    /* The rest is only for an accelerator: a device with its own memory and queue of work. Its
     * kernels get a runtime of their own, whose `pool` and `device_state` are set by `open`. */
    tn_status (*open)(struct tn_runtime *runtime);
    /* Exchanges a reference to a tensor, or NULL, for one to its elements in that memory. A
     * download waits for all earlier work, and fails if that did. */
    tn_status (*transfer)(struct tn_runtime *runtime, tn_memory memory, const tn_tensor **tensor);
    /* tn_convert, between two tensors in the device's memory. */
    tn_status (*convert)(struct tn_runtime *runtime, const tn_tensor *from, tn_tensor *to);
    /* Both fail if queued work met a bad operand. The second waits only if some work may have. */
    tn_status (*wait)(struct tn_runtime *runtime);
    tn_status (*check_faults)(struct tn_runtime *runtime);
    const void *back_end; /* For `open`. */
} tn_device;

/* Devices that users register, or merely name, are this one under another name. */
extern const tn_device tn_cpu_device;

/* The CPU's built-in kernel without a label, for a kind that has a row of its own. */
const tn_kernel_spec *tn_cpu_kernel_for(tn_kind kind);

#endif
