/* The tolerance of a comparison, and what is said of its result and of where the nodes ran. */
#include <math.h>

#include "command.h"

static const char *relative, *absolute;

struct poptOption tolerance_options[] = {
    {"rtol", 0, POPT_ARG_STRING, &relative, 0, "Relative; by default 1e-3 for float32", "X"},
    {"atol", 0, POPT_ARG_STRING, &absolute, 0, "Absolute; by default rtol times like elements",
     "X"},
    {0},
};

static const char *counterexample;

struct poptOption counterexample_options[] = {
    {"counterexample", 0, POPT_ARG_STRING, &counterexample, 0,
     "Where to save the inputs on which the check fails", "FILE.npz"},
    {0},
};

void check_counterexample_path(void)
{
    check_output("counterexample", counterexample, TN_ARRAYS);
}

void report_counterexample(tn_context *context, json_t *answer, const tn_verification *v)
{
    if (!counterexample)
        return;
    if (v->counterexample)
        check(tn_arrays_save(context, counterexample, v->counterexample, v->counterexample_count),
              NULL);
    json_put(answer, "counterexample", json_text(v->counterexample ? counterexample : NULL));
    if (!wants_json && v->counterexample)
        printf("the inputs that show it are in %s\n", printable(counterexample));
    else if (!wants_json && v->verdict == TN_FAILED)
        puts("there are no inputs of the whole model to save");
}

tn_tolerance given_tolerance(void)
{
    return (tn_tolerance){relative != NULL, absolute != NULL,
                          relative ? parse_real("rtol", relative) : 0,
                          absolute ? parse_real("atol", absolute) : 0};
}

static bool is_placed(tn_placement p)
{
    return p.on_device + p.for_shapes + p.on_cpu > 0;
}

void add_placement(json_t *answer, tn_placement p)
{
    if (is_placed(p))
        json_put(answer, "placement",
                 json_pack("{s:i, s:i, s:i, s:o, s:I, s:I}", "on_gpu", p.on_device, "for_shapes",
                           p.for_shapes, "on_cpu", p.on_cpu, "cpu_ops", json_text(p.cpu_ops),
                           "uploads", (json_int_t)p.uploads, "downloads", (json_int_t)p.downloads));
}

void print_placement(tn_placement p)
{
    if (wants_json || !is_placed(p))
        return;
    printf("%s ran on the GPU and %d on the CPU", counted(p.on_device, "node", "s"), p.on_cpu);
    if (p.cpu_ops)
        printf(" (%s)", printable(p.cpu_ops));
    printf(p.for_shapes ? ", beside %d of shape arithmetic\n" : "\n", p.for_shapes);
}

void add_verdict(json_t *answer, const tn_verification *v)
{
    json_put(answer, "verdict", json_text(tn_verdict_name(v->verdict)));
    json_put(answer, "reason", json_text(v->reason));
    json_put(answer, "warning", json_text(v->warning));
    json_put(answer, "first_divergence", json_text(v->first_divergence));
    json_put(answer, "samples", json_integer(v->samples));
    json_put(answer, "largest_error",
             v->samples && isfinite(v->largest_error) ? json_real(v->largest_error) : json_null());
    add_placement(answer, v->placement);
}

int exit_status_of(tn_verdict verdict)
{
    return verdict == TN_PASSED ? 0 : verdict == TN_FAILED ? EXIT_DIFFERS : EXIT_BEYOND_TENON;
}

void print_verdict(const tn_verification *v)
{
    if (wants_json && v->verdict != TN_PASSED)
        fprintf(stderr, "tenon: %s: %s\n", tn_verdict_name(v->verdict), printable(v->reason));
    if (wants_json)
        return;
    print_placement(v->placement);
    static const colour inks[] = {[TN_UNVERIFIED] = YELLOW, [TN_PASSED] = GREEN, [TN_FAILED] = RED};
    printf("%s: ", coloured(stdout, inks[v->verdict], tn_verdict_name(v->verdict)));
    if (v->verdict == TN_PASSED)
        printf("the outputs agree on %s of inputs; the largest error is %.2g%% of the "
               "tolerance\n",
               counted(v->samples, "set", "s"), 100 * v->largest_error);
    else
        puts(printable(v->reason));
    if (v->first_divergence)
        printf("the first tensor to differ is '%s'\n", printable(v->first_divergence));
    if (v->warning)
        printf("warning: %s\n", printable(v->warning));
}
