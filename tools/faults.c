/* What `opt` says about the patches that it checked, and about one that is wrong. */
#include "command.h"

void report_fault(tn_context *context, json_t *answer, const tn_fault *f, const char *path)
{
    bool written = f->reproducer && path && tn_text_save(context, path, f->reproducer) == TN_OK;
    if (f->reproducer && path && !written)
        warn("%s", printable(tn_error()));
    json_put(answer, "fault",
             json_pack("{s:I, s:o, s:o, s:o, s:o, s:o, s:o}", "patch", (json_int_t)f->patch, "pass",
                       json_text(f->pass), "rule", json_text(f->rule), "node", json_text(f->node),
                       "nodes", json_text(f->nodes), "difference", json_text(f->difference),
                       "reproducer", json_text(written ? path : NULL)));
    say("patch %" PRId64 " is at fault: %s/%s at '%s'\n", f->patch, f->pass, f->rule,
        printable(f->node));
    print_lines(2, f->nodes);
    say("  %s\n", printable(f->difference));
    say("to optimise without it: --skip %s%s%s\n", f->pass, strcmp(f->pass, f->rule) ? "/" : "",
        strcmp(f->pass, f->rule) ? f->rule : "");
    if (written)
        say("to reproduce it: tenon test %s\n", printable(path));
    else if (f->reproducer && !path)
        say("--reproducer FILE.tn writes a test that shows it\n");
}

void report_checks(json_t *answer, const tn_optimisation *summary)
{
    json_t *unchecked = json_object();
    json_put(answer, "checked", json_integer(summary->checked));
    json_put(answer, "proved_patches", json_integer(summary->proved));
    json_put(answer, "bounded_proofs", json_integer(summary->bounded_proofs));
    say("%s passed on %s own: %s, %" PRId64 " only sampled\n",
        counted(summary->checked, "patch", "es"), summary->checked == 1 ? "its" : "their",
        proofs_text(summary->proved, summary->bounded_proofs), summary->checked - summary->proved);
    for (int i = 0; i < summary->unchecked_count; i++) {
        json_put(unchecked, summary->unchecked[i].reason,
                 json_integer(summary->unchecked[i].count));
        say("%" PRId64 " could not be checked so: %s\n", summary->unchecked[i].count,
            printable(summary->unchecked[i].reason));
    }
    json_put(answer, "unchecked", unchecked);
}
