/* Matrix products. */
#include "kernels/cuda/stream.h"

static tn_status status_of(const tn_stream *s, cublasStatus_t status, const char *call)
{
    if (status == CUBLAS_STATUS_SUCCESS)
        return TN_OK;
    return tn_call_failed(s,
                          status == CUBLAS_STATUS_ALLOC_FAILED    ? TN_NO_MEMORY
                          : status == CUBLAS_STATUS_NOT_SUPPORTED ? TN_UNSUPPORTED
                                                                  : TN_IO_ERROR,
                          call, cublasGetStatusString(status));
}

#define CUBLAS(s, call) TN_TRY(status_of(s, call, #call))

static tn_status set_up(const tn_stream *s, cublasHandle_t blas)
{
    CUBLAS(s, cublasSetStream(blas, s->queue));
    CUBLAS(s, cublasSetMathMode(blas,
                                s->allows_tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH));
    return TN_OK;
}

static tn_status start(tn_stream *s)
{
    cublasHandle_t blas;
    CUBLAS(s, cublasCreate(&blas));
    tn_status status = set_up(s, blas);
    if (status == TN_OK)
        s->blas = blas;
    else
        cublasDestroy(blas);
    return status;
}

/* cuBLAS goes by columns, to which a row-major matrix is its own transpose. So it is asked for the
 * transposed result, which is the product of the transposed factors in the other order. */
tn_status tn_cuda_multiply(tn_stream *s, const tn_gpu_product *p)
{
    if (!s->blas)
        TN_TRY(start(s));
    cublasOperation_t a_form = p->transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N,
                      b_form = p->transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N;
    int a_row = p->transpose_a ? p->rows : p->depth, b_row = p->transpose_b ? p->depth : p->columns;
    if (p->count == 1)
        CUBLAS(s, cublasSgemm(s->blas, b_form, a_form, p->columns, p->rows, p->depth, &p->alpha,
                              p->b, b_row, p->a, a_row, &p->beta, p->c, p->columns));
    else
        CUBLAS(s, cublasSgemmStridedBatched(s->blas, b_form, a_form, p->columns, p->rows, p->depth,
                                            &p->alpha, p->b, b_row, p->b_stride, p->a, a_row,
                                            p->a_stride, &p->beta, p->c, p->columns,
                                            (long long)p->rows * p->columns, p->count));
    return TN_OK;
}
