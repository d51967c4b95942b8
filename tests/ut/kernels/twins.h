/* Holds a tuned kernel against its plain twin, on seeded random shapes. ctest runs each program
 * that does so once for each instruction set. */
#ifndef TN_TESTS_UT_KERNELS_TWINS_H
#define TN_TESTS_UT_KERNELS_TWINS_H

#include <math.h>

#include "api/context.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/simd.h"
#include "models.h"
#include "verify/compare.h"

enum { ROUNDS = 60 };

static inline int between(int low, int high)
{
    static uint64_t drawn;
    return low + (int)(tn_uniform(1, drawn++) * (high - low + 1));
}

/* Mostly small, and sometimes past a vector, a panel or a block. */
static inline int size_up_to(int high)
{
    return between(0, 2) ? between(1, 9) : between(1, high);
}

/* The second run reuses packed weights and plans. */
static inline void assert_twins_agree_within(tn_model *model, double relative)
{
    const tn_tensor *plain =
        first_output(model, &(tn_run_options){1, .kernel_label = TN_REFERENCE});
    tn_session *session = NULL;
    assert_ok(tn_session_create(model, &(tn_run_options){.threads = between(1, 3)}, &session));
    for (int run = 0; run < 2; run++) {
        assert_ok(tn_session_run(session));
        const tn_tensor *tuned = tn_session_output(session, 0);
        tn_difference d = tn_compare(plain, tuned, (tn_tolerance){true, true, relative, 1e-4});
        if (tn_differs(&d))
            fail_msg("%s", tn_difference_text(model->arena, plain, tuned, &d));
    }
    tn_model_free(model);
}

static inline void assert_twins_agree(tn_model *model)
{
    assert_twins_agree_within(model, 1e-5);
}

#endif
