/* RowNorm: the p-norm of each row, that is, along the last axis. */
#include <math.h>

#include <tenon/tenon.h>

static tn_status infer(tn_call *call)
{
    tn_shape x = tn_operand_shape(call, 0);
    if (x.rank == TN_UNKNOWN_RANK)
        return TN_OK;
    if (x.rank == 0)
        return tn_fail(TN_INVALID, "a scalar has no rows");
    tn_set_result_shape(call, 0, (tn_shape){x.rank - 1, x.dims});
    return TN_OK;
}

/* Computes in double; tenon converts from and to the node's dtype. */
static tn_status run(tn_job *job)
{
    int32_t p;
    TN_TRY(tn_get_int32(tn_kernel_node(tn_job_kernel(job)), "p", &p));
    tn_shape shape = tn_tensor_shape(tn_job_input(job, 0));
    int64_t rows = tn_dim_product(shape.dims, shape.rank - 1), length = shape.dims[shape.rank - 1];

    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    double *norms = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t row = 0; row < rows; row++) {
        double sum = 0;
        for (int64_t i = 0; i < length; i++)
            sum += pow(fabs(x[row * length + i]), p);
        norms[row] = pow(sum, 1.0 / p);
    }
    return TN_OK;
}

static tn_status register_all(tn_context *context)
{
    tn_op_spec op = {"RowNorm", TN_CUSTOM, "x: T", "norms: T", "p: int >= 1 = 2", .infer = infer};
    TN_TRY(tn_register_op(context, TN_TENSORFLOW, &op));
    op.domain = "com.example";
    TN_TRY(tn_register_op(context, TN_ONNX, &op));

    tn_kernel_spec kernel = {
        .op = "RowNorm", .run = run, .constraints = "T: {half, float, double}"};
    return tn_register_kernel(context, &kernel);
}

TN_PLUGIN(register_all);
