/* cuBLAS, whose matrices go by columns. */
#include <cublas_v2.h>

#include "stand_in.h"

const char *cublasGetStatusString(cublasStatus_t status)
{
    return "the stand-in failed";
}

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    *handle = room(1, sizeof(library));
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId)
{
    ((library *)handle)->stream = streamId;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode)
{
    return mode != CUBLAS_DEFAULT_MATH && pretends("no-tf32") ? CUBLAS_STATUS_ARCH_MISMATCH
                                                              : CUBLAS_STATUS_SUCCESS;
}

/* A copy in which each of `count` vectors of `depth` is dense. They are the matrix's columns or
 * else its rows. */
static float *vectors_of(const float *matrix, size_t leading, size_t count, size_t depth,
                         bool are_columns)
{
    size_t across = are_columns ? leading : 1, along = are_columns ? 1 : leading;
    const float *from =
        fake_reach(matrix, ((count - 1) * across + (depth - 1) * along + 1) * sizeof *from);
    float *vectors = room(count * depth, sizeof *vectors);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < depth; k++)
            vectors[i * depth + k] = from[i * across + k * along];
    return vectors;
}

/* C, of m by n, becomes alpha * op(A) * op(B) + beta * C. */
cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t transa,
                           cublasOperation_t transb, int m, int n, int k, const float *alpha,
                           const float *A, int lda, const float *B, int ldb, const float *beta,
                           float *C, int ldc)
{
    insist(((library *)handle)->stream != NULL, "cuBLAS is on the default stream");
    if (m < 1 || n < 1 || k < 1 || lda < (transa == CUBLAS_OP_N ? m : k) ||
        ldb < (transb == CUBLAS_OP_N ? k : n) || ldc < m)
        return CUBLAS_STATUS_INVALID_VALUE;
    float *rows = vectors_of(A, lda, m, k, transa != CUBLAS_OP_N),
          *columns = vectors_of(B, ldb, n, k, transb == CUBLAS_OP_N),
          *c = fake_reach(C, ((size_t)(n - 1) * ldc + m) * sizeof *c);
    for (size_t j = 0; j < (size_t)n; j++)
        for (size_t i = 0; i < (size_t)m; i++)
            blend(&c[j * ldc + i], *alpha, dot(rows + i * k, columns + j * k, k), *beta);
    free(rows);
    free(columns);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t transa,
                                         cublasOperation_t transb, int m, int n, int k,
                                         const float *alpha, const float *A, int lda,
                                         long long strideA, const float *B, int ldb,
                                         long long strideB, const float *beta, float *C, int ldc,
                                         long long strideC, int batchCount)
{
    cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
    for (int i = 0; i < batchCount && status == CUBLAS_STATUS_SUCCESS; i++)
        status = cublasSgemm(handle, transa, transb, m, n, k, alpha, A + i * strideA, lda,
                             B + i * strideB, ldb, beta, C + i * strideC, ldc);
    return status;
}
