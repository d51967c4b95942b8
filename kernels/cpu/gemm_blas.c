/* OpenBLAS, loaded when first needed: linking it would start its threads in every command. */
#include "kernels/cpu/gemm.h"

#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#ifndef TN_OPENBLAS /* A wheel has its own. */
#define TN_OPENBLAS "libopenblas.so.0"
#endif

static struct {
    __typeof__(cblas_dgemm) *dgemm;
    __typeof__(cblas_zgemm) *zgemm;
    __typeof__(openblas_get_num_threads) *threads;
} blas;

static tn_status open_library(void)
{
    void *library = dlopen(TN_OPENBLAS, RTLD_NOW | RTLD_LOCAL);
    if (library && (blas.dgemm = dlsym(library, "cblas_dgemm")) &&
        (blas.zgemm = dlsym(library, "cblas_zgemm")) &&
        (blas.threads = dlsym(library, "openblas_get_num_threads")))
        return TN_OK;
    return tn_fail(TN_UNSUPPORTED, "this needs OpenBLAS, which cannot be loaded: %s", dlerror());
}

/* It is never unloaded. */
static tn_status load(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    tn_status status = blas.threads ? TN_OK : open_library();
    pthread_mutex_unlock(&lock);
    return status;
}

static void multiply_rows(const tn_gemm *g, int64_t begin, int64_t end)
{
    static const double one[] = {1, 0}, zero[] = {0, 0};
    int64_t size = tn_dtype_info(g->dtype)->size;
    int columns = (int)g->columns, depth = (int)g->depth;
    int a_stride = (int)tn_max(g->transpose_a ? g->rows : depth, 1),
        b_stride = (int)tn_max(g->transpose_b ? depth : columns, 1);
    enum CBLAS_TRANSPOSE a_form = g->transpose_a ? CblasTrans : CblasNoTrans,
                         b_form = g->transpose_b ? CblasTrans : CblasNoTrans;
    for (int rows; begin < end; begin += rows) {
        int64_t first = begin % g->rows;
        rows = (int)tn_min(end - begin, g->rows - first);
        tn_gemm_item m = tn_gemm_item_at(g, begin / g->rows);
        const void *a = (const char *)m.a + first * (g->transpose_a ? 1 : depth) * size;
        void *c = (char *)m.c + first * columns * size;
        if (g->dtype == TN_FLOAT64)
            blas.dgemm(CblasRowMajor, a_form, b_form, rows, columns, depth, 1, a, a_stride, m.b,
                       b_stride, 0, c, columns);
        else
            blas.zgemm(CblasRowMajor, a_form, b_form, rows, columns, depth, one, a, a_stride, m.b,
                       b_stride, zero, c, columns);
    }
}

typedef struct division {
    const tn_gemm *gemm;
    int64_t rows, parts;
} division;

static void multiply_parts(const void *argument, int64_t begin, int64_t end, int thread)
{
    const division *d = argument;
    multiply_rows(d->gemm, d->rows * begin / d->parts, d->rows * end / d->parts);
}

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* OpenBLAS maps 128 MiB for each thread that multiplies, and tries for ever if it cannot. The rest
 * of a share is for the thread's stack and heap, and one share is for the library. */
bool tn_blas_has_room(const tn_job *job)
{
    enum { SHARE = 256 << 20 };
    if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA))
        return true;
    const char *own_threads = getenv("OPENBLAS_NUM_THREADS");
    bool starts_threads = !own_threads || !tn_streq(own_threads, "1");
    size_t size = SHARE * (size_t)(1 + tn_job_threads(job) + (starts_threads ? get_nprocs() : 0));
    void *probe = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return probe != MAP_FAILED && munmap(probe, size) == 0;
}

tn_status tn_multiply_with_blas(tn_job *job, const tn_gemm *g)
{
    TN_TRY(load());
    if (tn_max(g->rows, tn_max(g->columns, g->depth)) > INT32_MAX)
        return tn_fail(TN_UNSUPPORTED, "a matrix is too large for OpenBLAS");

    /* Parallelism has one owner, and the host may have left OpenBLAS its own threads. Each part
     * packs b again, so there are no more than threads. */
    division d = {g, tn_gemm_count(g) * g->rows, blas.threads() > 1 ? 1 : tn_job_threads(job)};
    tn_parallel(job, d.parts, d.rows / d.parts * g->columns / 8 * g->depth, multiply_parts, &d);
    return TN_OK;
}
