/* Float32 matrix products: tenon's time as a share of OpenBLAS's, on one thread each, and how near
 * it comes to the processor's peak. */
#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <tenon/tenon.h>

enum { REPEATS = 20 };

typedef struct problem {
    int rows, depth, columns;
} problem;

static void check(tn_status status)
{
    if (status != TN_OK) {
        fprintf(stderr, "%s\n", tn_error());
        exit(1);
    }
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* In flop/s: of independent multiply-adds on the widest vectors, which stay in registers. */
static double peak(void)
{
    typedef float vector __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));
    enum { CHAINS = 12, STEPS = 200000 };
    static volatile float unknown = 0.5F;
    vector sums[CHAINS], factor = unknown - (vector){0};
    for (int i = 0; i < CHAINS; i++)
        sums[i] = factor * (float)i;
    double start = seconds();
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++)
            sums[i] = sums[i] * factor + factor;
    }
    for (int i = 0; i < CHAINS; i++)
        unknown = sums[i][0] / 2;
    return 2.0 * CHAINS * STEPS * sizeof(vector) / sizeof(float) / (seconds() - start);
}

static tn_tensor *matrix(tn_context *context, int rows, int columns)
{
    tn_tensor *tensor;
    check(tn_tensor_create(context, TN_FLOAT32, (tn_shape){2, (tn_dim[]){rows, columns}}, NULL,
                           &tensor));
    return tensor;
}

static tn_session *plan_product(tn_context *context, const tn_tensor *a, const tn_tensor *b,
                                bool b_is_constant)
{
    const tn_description any_matrix = {TN_FLOAT32, 2, (int64_t[]){-1, -1}};
    tn_model *model;
    tn_value *left, *right;
    tn_node *product;
    check(tn_model_create(context, TN_ONNX, 0, &model));
    tn_graph *graph = tn_model_graph(model);
    check(tn_graph_add_input(graph, "a", &any_matrix, &left));
    check(b_is_constant ? tn_graph_add_constant(graph, "b", b, &right)
                        : tn_graph_add_input(graph, "b", &any_matrix, &right));
    check(tn_graph_add_node(graph, &(tn_node_spec){"c", "MatMul", .input_count = 2}, &product));
    check(tn_node_connect(product, 0, left));
    check(tn_node_connect(product, 1, right));
    check(tn_graph_add_output(graph, tn_output(product, 0)));

    tn_session *session;
    tn_run_options options = {1, .feeds = (tn_named_tensor[]){{"a", a}, {"b", b}},
                              .feed_count = b_is_constant ? 1 : 2};
    check(tn_session_create(model, &options, &session));
    return session;
}

static void race(tn_context *context, problem p)
{
    tn_tensor *a = matrix(context, p.rows, p.depth), *b = matrix(context, p.depth, p.columns),
              *c = matrix(context, p.rows, p.columns);
    tn_session *sessions[] = {plan_product(context, a, b, true),
                              plan_product(context, a, b, false)};
    double best[] = {INFINITY, INFINITY, INFINITY}, most = 0,
           flops = 2.0 * p.rows * p.depth * p.columns;
    for (int i = 0; i < 3 * REPEATS; i++) {
        double start = seconds();
        if (i % 3 < 2)
            check(tn_session_run(sessions[i % 3]));
        else
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, p.rows, p.columns, p.depth, 1,
                        tn_tensor_data(a), p.depth, tn_tensor_data(b), p.columns, 0,
                        (float *)tn_tensor_data(c), p.columns);
        best[i % 3] = fmin(best[i % 3], seconds() - start);
        most = i % 3 == 2 ? fmax(most, peak()) : most;
    }
    printf("%6d %6d %7d %10.2f %8.2f %17.0f %14.0f %9.2f\n", p.rows, p.depth, p.columns,
           best[0] / best[2], best[1] / best[2], 1e-9 * flops / best[2], 1e-9 * flops / best[0],
           flops / best[0] / most);
}

int main(void)
{
    static const problem problems[] = {{1, 2048, 1000},  {49, 2048, 512},   {128, 64, 128},
                                       {128, 384, 1536}, {128, 1536, 384},  {3136, 64, 256},
                                       {512, 512, 512},  {1024, 1024, 1024}};
    tn_context *context;
    check(tn_context_create(&context));
    openblas_set_num_threads(1);
    printf("OpenBLAS for %s\n  rows  depth columns constant b    fed b  OpenBLAS GFLOP/s  tenon "
           "GFLOP/s   of peak\n",
           openblas_get_corename());
    for (size_t i = 0; i < sizeof problems / sizeof *problems; i++)
        race(context, problems[i]);
    tn_context_free(context);
    return 0;
}
