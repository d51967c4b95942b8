#include "kernels/gpu/kernels.h"

tn_status tn_add_gpu(tn_kernels *kernels, const struct tn_back_end *back_end)
{
    TN_TRY(tn_kernels_add_device(kernels, &(tn_device_spec){TN_GPU}));
    kernels->back_end = back_end;
    return TN_OK;
}
