#include "testkit/fuzz/isolate.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "passes/library/library.h"

static void unmap(void *ledger)
{
    munmap(ledger, sizeof(tn_ledger));
}

tn_status tn_ledger_new(tn_arena *arena, tn_ledger **ledger)
{
    *ledger =
        mmap(NULL, sizeof **ledger, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (*ledger == MAP_FAILED)
        return tn_fail(TN_NO_MEMORY, "cannot map memory: %s", strerror(errno));
    tn_arena_defer(arena, unmap, *ledger);
    return TN_OK;
}

int tn_rule_index(tn_ledger *ledger, const char *pass, const char *rule)
{
    for (int i = 0; i < ledger->rule_count; i++)
        if (tn_streq(ledger->rules[i].pass, pass) && tn_streq(ledger->rules[i].rule, rule))
            return i;
    if (ledger->rule_count < TN_MOST_RULES)
        ledger->rules[ledger->rule_count++] = (tn_fuzz_rule){pass, rule};
    return ledger->rule_count - 1;
}

/* Stands in for a pass, and notes each of its turns in the ledger. */
typedef struct watched_pass {
    tn_pass_spec spec;
    const tn_pass_spec *own;
    tn_ledger *ledger;
} watched_pass;

/* For its turn the pass is its own self again, since rules may ask which pass they serve. */
static tn_status take_turn(tn_rewrite *rw, tn_node *node, tn_graph *graph, tn_match *match)
{
    const watched_pass *pass = (const watched_pass *)rw->pass->spec;
    int index = tn_rule_index(pass->ledger, pass->spec.name, rw->rule);
    if (pass->ledger->is_left_out[index])
        return TN_OK;
    pass->ledger->running = index;
    rw->pass->spec = pass->own;
    tn_status status = TN_OK;
    if (match) {
        const tn_rule *rule = pass->own->rules;
        while (rule->name != rw->rule || (rule->kind != TN_ANY_KIND && !tn_is(node, rule->kind)))
            rule++;
        *match = rule->apply(rw, node);
    } else {
        status = graph ? pass->own->run(rw, graph) : pass->own->visit(rw, node);
    }
    rw->pass->spec = &pass->spec;
    pass->ledger->running = TN_NO_RULE;
    return status;
}

static tn_match watch_rule(tn_rewrite *rw, tn_node *node)
{
    tn_match match = TN_NO_MATCH;
    (void)take_turn(rw, node, NULL, &match);
    return match;
}

static tn_status watch_visit(tn_rewrite *rw, tn_node *node)
{
    return take_turn(rw, node, NULL, NULL);
}

static tn_status watch_run(tn_rewrite *rw, tn_graph *graph)
{
    return take_turn(rw, NULL, graph, NULL);
}

static const tn_pass_spec *watch(tn_arena *arena, const tn_pass_spec *own, tn_ledger *ledger)
{
    if (own == &tn_infershape_pass) /* The pipeline knows it by its address. */
        return own;
    watched_pass *pass = TN_DUP(arena, watched_pass, (&(watched_pass){*own, own, ledger}), 1);
    TN_VEC(tn_rule) rules = {0};
    for (const tn_rule *rule = own->rules; rule && rule->apply; rule++)
        TN_PUSH(arena, rules,
                (tn_rule){rule->name, rule->kind, watch_rule, rule->help, rule->context});
    TN_PUSH(arena, rules, (tn_rule){0});
    pass->spec.rules = own->rules ? rules.at : NULL;
    pass->spec.visit = own->visit ? watch_visit : NULL;
    pass->spec.run = own->run ? watch_run : NULL;
    return &pass->spec;
}

static tn_status work_watched(tn_context *context, tn_ledger *ledger, void (*work)(void *),
                              void *argument)
{
    for (int i = 0; tn_pass_at(context, i); i++)
        context->passes->specs.at[i] = watch(context->arena, tn_pass_at(context, i), ledger);
    work(argument);
    ledger->has_returned = true;
    return TN_OK;
}

/* The guard keeps a lack of memory from unwinding into the caller's copy of the program. */
static tn_status work_as_child(tn_context *context, tn_ledger *ledger, void (*work)(void *),
                               void *argument)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGALRM, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    TN_GUARDED(work_watched(context, ledger, work, argument));
}

tn_status tn_isolate(tn_context *context, tn_ledger *ledger, void (*work)(void *argument),
                     void *argument, tn_ending *ending)
{
    ledger->has_returned = false;
    ledger->running = ledger->blamed = TN_NO_RULE;
    (void)fflush(NULL); /* Or a rule that calls exit() would write it all again. */
    pid_t child = fork();
    if (child < 0)
        return tn_fail(TN_IO_ERROR, "cannot start a process: %s", strerror(errno));
    if (child == 0)
        _exit(work_as_child(context, ledger, work, argument));
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;

    int signal_number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    *ending = ledger->has_returned ? TN_RETURNED : signal_number == SIGALRM ? TN_HUNG : TN_CRASHED;
    if (*ending == TN_RETURNED)
        return TN_OK;
    ledger->blamed = ledger->running;
    (void)snprintf(ledger->failure, sizeof ledger->failure, "it %s%s",
                   *ending == TN_HUNG ? "does not end in time"
                   : signal_number    ? "crashes: "
                                      : "ends the process",
                   *ending == TN_CRASHED && signal_number ? strsignal(signal_number) : "");
    return TN_OK;
}
