/* Further runs on the inputs that show a difference, to say where it starts and whose it is. */
#ifndef TN_API_INQUIRY_H
#define TN_API_INQUIRY_H

#include "kernels/job.h"
#include "verify/verify.h"

typedef struct tn_inquiry {
    tn_runtime *runtime;
    const tn_comparison *comparison;
    tn_feeds feeds;
    const char *labels[TN_SIDES]; /* Of the runtimes, if they differ. */
} tn_inquiry;

/* Adds to a verification that did not pass whatever it can find out. */
void tn_inquire(const tn_inquiry *inquiry, tn_verification *verification);

/* The first set of feeds, and for the other inputs what a session would draw. */
tn_status tn_complete_feeds(tn_runtime *runtime, const tn_inference *inference,
                            const tn_run_options *options, tn_feeds *feeds);

#endif
