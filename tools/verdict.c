/* The tolerance of a comparison, and what is said of its result and of where the nodes ran. */
#include <math.h>

#include "invocation.h"

const option_spec tolerance_options[] = {
    {"rtol", 0, ONE_VALUE, "Relative; by default 1e-3 for float32", "X"},
    {"atol", 0, ONE_VALUE, "Absolute; by default rtol times like elements", "X"},
    {0},
};

const option_spec counterexample_options[] = {
    {"counterexample", 0, ONE_VALUE, "Where to save the inputs on which the check fails",
     "FILE.npz"},
    {0},
};

void report_counterexample(tn_context *context, json_t *answer, const tn_verification *v)
{
    const char *counterexample = given("counterexample");
    current->arrays = v->counterexample;
    current->array_count = v->counterexample_count;
    if (!counterexample)
        return;
    if (v->counterexample)
        check(tn_arrays_save(context, counterexample, v->counterexample, v->counterexample_count),
              NULL);
    json_put(answer, "counterexample", json_text(v->counterexample ? counterexample : NULL));
    if (v->counterexample)
        say("the inputs that show it are in %s\n", printable(counterexample));
    else if (v->verdict == TN_FAILED)
        say("there are no inputs of the whole model to save\n");
}

tn_tolerance given_tolerance(void)
{
    return (tn_tolerance){is_given("rtol"), is_given("atol"), given_real("rtol"),
                          given_real("atol")};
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
    if (!is_placed(p))
        return;
    say("%s ran on the GPU and %d on the CPU", counted(p.on_device, "node", "s"), p.on_cpu);
    if (p.cpu_ops)
        say(" (%s)", printable(p.cpu_ops));
    say(p.for_shapes ? ", beside %d of shape arithmetic\n" : "\n", p.for_shapes);
}

static bool is_aligned(const tn_verification *v)
{
    return v->same_nodes || v->proved_windows || v->sampled_windows || v->unchecked_windows;
}

void add_verdict(json_t *answer, const tn_verification *v)
{
    json_put(answer, "verdict", json_text(tn_verdict_name(v->verdict)));
    json_put(answer, "proved", json_boolean(v->is_proved));
    json_put(answer, "reason", json_text(v->reason));
    json_put(answer, "warning", json_text(v->warning));
    json_put(answer, "first_divergence", json_text(v->first_divergence));
    json_put(answer, "samples", json_integer(v->samples));
    json_put(answer, "largest_error",
             v->samples && isfinite(v->largest_error) ? json_real(v->largest_error) : json_null());
    add_runtime_findings(answer, v);
    json_put(answer, "sizes", json_text(v->sizes));
    if (is_aligned(v))
        json_put(answer, "basis",
                 json_pack("{s:i, s:i, s:i, s:i, s:i, s:o}", "same_nodes", v->same_nodes,
                           "proved_windows", v->proved_windows, "sampled_windows",
                           v->sampled_windows, "unchecked_windows", v->unchecked_windows,
                           "bounded_proofs", v->bounded_proofs, "doubt", json_text(v->doubt)));
    add_placement(answer, v->placement);
}

int exit_status_of(tn_verdict verdict)
{
    return verdict == TN_PASSED ? 0 : verdict == TN_FAILED ? EXIT_DIFFERS : EXIT_BEYOND_TENON;
}

const char *proofs_text(int64_t proved, int64_t bounded)
{
    return bounded > 0
               ? formatted("%" PRId64 " proved (%" PRId64 " at the sizes tried)", proved, bounded)
               : formatted("%" PRId64 " proved", proved);
}

static void print_basis(const tn_verification *v)
{
    int windows = v->proved_windows + v->sampled_windows + v->unchecked_windows;
    say("the models have %s in common", counted(v->same_nodes, "node", "s"));
    if (windows > 0)
        say("; of %s where they differ, %s, %d only sampled, %d left to the runs",
            counted(windows, "window", "s"), proofs_text(v->proved_windows, v->bounded_proofs),
            v->sampled_windows, v->unchecked_windows);
    say("\n");
    if (v->doubt)
        say("%s\n", printable(v->doubt));
}

void print_verdict(const tn_verification *v)
{
    if (!current->report && v->verdict != TN_PASSED)
        note("tenon: %s: %s\n", tn_verdict_name(v->verdict), printable(v->reason));
    print_placement(v->placement);
    print_runtimes(v);
    static const colour inks[] = {[TN_UNVERIFIED] = YELLOW, [TN_PASSED] = GREEN, [TN_FAILED] = RED};
    if (v->verdict != TN_FAILED && is_aligned(v))
        print_basis(v);
    say("%s: ", coloured(inks[v->verdict], tn_verdict_name(v->verdict)));
    if (v->verdict != TN_PASSED)
        say("%s\n", printable(v->reason));
    else if (v->samples == 0)
        say("%s\n", v->is_proved ? "proved equal" : "they agree wherever they differ in structure");
    else
        say("%sthe outputs agree on %s of inputs%s%s; the largest error is %.2g%% of the "
            "tolerance\n",
            v->is_proved ? "proved equal, and " : "", counted(v->samples, "set", "s"),
            v->sizes ? ", at " : "", v->sizes ? printable(v->sizes) : "", 100 * v->largest_error);
    if (v->first_divergence)
        say("the first tensor to differ is '%s'\n", printable(v->first_divergence));
    print_float64_errors(v);
    if (v->warning)
        say("warning: %s\n", printable(v->warning));
}
