/* Assert, CheckNumerics and Print. */
#include <math.h>

#include "kernels/cpu/cpu.h"

/* The message is made of the strings among the assertion's data. */
static tn_status run_assert(tn_job *job)
{
    if (job->in[0]->count != 1)
        return tn_fail(TN_INVALID, "the condition must be one bool");
    if (*(const uint8_t *)tn_tensor_data(job->in[0]))
        return TN_OK;
    tn_set_error("the assertion failed");
    for (int i = 1; i < job->in_count; i++) {
        const tn_string *text = job->in[i]->dtype == TN_STRING && job->in[i]->count == 1
                                    ? tn_tensor_data(job->in[i])
                                    : NULL;
        if (text && text->size > 0)
            tn_set_error("%s: %.*s", tn_error(), (int)tn_min((int64_t)text->size, 200), text->data);
    }
    return TN_INVALID;
}

static tn_status run_check_numerics(tn_job *job)
{
    const double *elements = tn_input_as(job, 0, TN_FLOAT64);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        if (!isfinite(elements[i]))
            return tn_fail(TN_INVALID, "%s: element %" PRId64 " is %g",
                           tn_word(job->kernel->node, "message"), i, elements[i]);
    tn_result_view(job, 0, job->in[0]);
    return TN_OK;
}

/* The library never prints. */
static tn_status run_print(tn_job *job)
{
    if (job->call->out_count > 0)
        tn_result_view(job, 0, job->in[0]);
    return TN_OK;
}

const tn_kernel_spec tn_assert_kernels[] = {
    {TN_ASSERT, run_assert},
    {TN_CHECK_NUMERICS, run_check_numerics},
    {TN_PRINT, run_print},
    {0},
};
