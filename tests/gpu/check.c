/* Holds every kernel of the GPU against the CPU's, fused ops against separate ones, and ResNet-50
 * against the CPU, with timings. It reports all failures, and ends with status 1 if there are any,
 * or 3 without a GPU.
 *
 *   gpu-check CASES [--small]       --small shrinks ResNet, for sanitizers and the stand-in
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "gpu_cases.h"
#include "resnet.h"

enum { FAILED = 1, BAD_USAGE = 2, NO_GPU = 3, SPOILT = 4 };

typedef struct network {
    int batch;
    bool optimised, allows_tf32;
} network;

static const network networks[] = {{1}, {1, true}, {32}, {32, true}, {32, true, true}};

typedef struct progress {
    int next, failures;
} progress;

static gpu_cases cases;
static bool is_small;

static double milliseconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static int by_size(const void *a, const void *b)
{
    double difference = *(const double *)a - *(const double *)b;
    return (difference > 0) - (difference < 0);
}

static tn_status check_placement(tn_placement placement)
{
    return placement.on_cpu == 0 && placement.on_device > 0
               ? TN_OK
               : tn_fail(TN_INVALID, "%d nodes ran on the GPU, and %d on the CPU",
                         placement.on_device, placement.on_cpu);
}

/* A run uploads the input and downloads the output. The first also chooses algorithms. The last
 * must give what the first did. */
static tn_status time_runs(tn_context *context, tn_session *session)
{
    enum { RUNS = 51 };
    double times[RUNS];
    int runs = is_small ? 3 : RUNS;
    tn_tensor *first = NULL;
    for (int i = 0; i < runs; i++) {
        double start = milliseconds();
        TN_TRY(tn_session_run(session));
        times[i] = milliseconds() - start;
        const tn_tensor *y = tn_session_output(session, 0);
        if (i == 0)
            TN_TRY(tn_tensor_create(context, TN_FLOAT32, tn_tensor_shape(y), tn_tensor_data(y),
                                    &first));
    }
    qsort(times + 1, (size_t)runs - 1, sizeof *times, by_size);
    printf("first run %7.1f ms, then %7.3f ms (median of %d)\n", times[0], times[1 + runs / 2],
           runs - 1);
    TN_TRY_AT(tn_tensor_check(first, tn_session_output(session, 0), 1e-5, 1e-5), "in a later run");
    return check_placement(tn_session_placement(session));
}

static tn_status check_network(tn_context *context, network n, tn_model *written, tn_model *model)
{
    tn_run_options options = {.second_device = TN_GPU, .allows_tf32 = n.allows_tf32};
    tn_verification v;
    if (n.optimised)
        TN_TRY(tn_optimise(model, &(tn_optimise_options){.target = TN_TARGET_TENON}, NULL));
    TN_TRY(tn_verify(written, model, &options, (tn_tolerance){n.allows_tf32, .rtol = 2e-2}, &v));
    printf("ResNet-50, batch %2d, %-10s %-7s error %5.1f%% of the tolerance, ", n.batch,
           n.optimised ? "optimised" : "as written", n.allows_tf32 ? "TF32" : "float32",
           100 * v.largest_error);

    tn_session *session;
    options.device = TN_GPU;
    TN_TRY(tn_session_create(model, &options, &session));
    tn_status status = time_runs(context, session);
    tn_session_free(session);
    return v.verdict == TN_PASSED ? status : tn_fail(TN_INVALID, "%s", v.reason);
}

static tn_status run_network(tn_context *context, network n)
{
    n.batch = is_small && n.batch > 1 ? 2 : n.batch;
    char *text = is_small ? resnet_text(n.batch, 32, 4) : resnet_text(n.batch, 224, 64);
    tn_model *written = NULL, *model = NULL;
    tn_status status = tn_model_parse(context, text, &written);
    if (status == TN_OK)
        status = tn_model_clone(written, &model);
    if (status == TN_OK)
        status = check_network(context, n, written, model);
    tn_model_free(model);
    tn_model_free(written);
    free(text);
    return status;
}

static tn_status run_check(tn_context *context, int index)
{
    if (index >= cases.count)
        return run_network(context, networks[index - cases.count]);
    tn_placement placement;
    TN_TRY(run_gpu_case(context, &cases.at[index], &placement));
    return check_placement(placement);
}

static int check_count(void)
{
    return cases.count + (int)(sizeof networks / sizeof *networks);
}

static void report(progress *p, const char *failure)
{
    if (p->next < cases.count)
        printf("FAILED, line %d: %s\n    %s\n", cases.at[p->next].line,
               strrchr(cases.at[p->next].graph, '\n') + 1, failure);
    else
        printf("FAILED, ResNet-50: %s\n", failure);
    p->failures++;
}

static int work(tn_context *context, progress *p)
{
    if (tn_load_gpu(context) != TN_OK) {
        puts(tn_error());
        return NO_GPU;
    }
    for (tn_status status = TN_OK; p->next < check_count(); p->next++) {
        if (status == TN_IO_ERROR)
            return SPOILT;
        status = run_check(context, p->next);
        if (status != TN_OK)
            report(p, tn_error());
    }
    return 0;
}

/* After some errors CUDA fails every call of the process, so the checks run in a child, and go on
 * in another if that one is spoilt or dies. */
static int supervise(progress *p)
{
    while (p->next < check_count()) {
        int status = 0;
        pid_t child = fork();
        tn_context *context;
        if (child == 0) {
            status = tn_context_create(&context) == TN_OK ? work(context, p) : FAILED;
            tn_context_free(context);
            return status;
        }
        if (child < 0 || waitpid(child, &status, 0) < 0)
            return FAILED;
        status = WIFEXITED(status) ? WEXITSTATUS(status) : FAILED;
        if (status == NO_GPU)
            return NO_GPU;
        if (status != 0 && status != SPOILT) {
            report(p, "the process died");
            p->next++;
        }
    }
    printf("%d checks, %d failed\n", check_count(), p->failures);
    return p->failures ? FAILED : 0;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    is_small = argc == 3 && strcmp(argv[2], "--small") == 0;
    if (argc == 2 || is_small)
        cases = read_gpu_cases(argv[1]);
    progress *p = mmap(NULL, sizeof *p, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (cases.count == 0 || p == MAP_FAILED) {
        fputs("usage: gpu-check CASES [--small]\n", stderr);
        return BAD_USAGE;
    }
    int status = supervise(p);
    free_gpu_cases(cases);
    return status;
}
