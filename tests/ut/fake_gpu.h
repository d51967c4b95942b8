/* A device for tests, with memory of its own. Its addresses are not the host's, so a stray read
 * there crashes, and so does a launch that is given a pointer of the host's. */
#ifndef TN_TESTS_FAKE_GPU_H
#define TN_TESTS_FAKE_GPU_H

#include "kernels/gpu/back_end.h"

/* It runs the routines, and has no libraries: what would need one is TN_UNSUPPORTED. */
extern const tn_back_end fake_back_end;

typedef struct fake_gpu {
    size_t capacity, used; /* In bytes. A capacity of 0 is no limit. */
    int64_t allocations, waits;
    int64_t launches[TN_ROUTINE_COUNT];
} fake_gpu;

extern fake_gpu the_fake_gpu;

/* NULL if there is no room. It starts full of NaN. */
void *fake_allocate(size_t size);
void fake_release(void *memory);
/* Where `size` bytes of the device's really are. NULL stays NULL. */
void *fake_reach(const void *address, size_t size);

/* What one thread of a routine of items does, or one team of a routine of rows, with a launch
 * that is translated. */
tn_launch fake_translated(const tn_launch *launch);
void fake_run(const tn_launch *l, int32_t index);

/* For a use of the device that a real one would punish. */
_Noreturn void fake_abort(const char *misuse);

#endif
