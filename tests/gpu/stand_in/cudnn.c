/* cuDNN's handle, pools, softmax and batch norm. */
#include <float.h>

#include "images.h"

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle)
{
    if (pretends("broken-cudnn"))
        return CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE;
    *handle = room(1, sizeof(library));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle)
{
    free(handle);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId)
{
    ((library *)handle)->stream = streamId;
    return CUDNN_STATUS_SUCCESS;
}

void check_handle(cudnnHandle_t handle)
{
    insist(((library *)handle)->stream != NULL, "cuDNN is on the default stream");
}

images images_of(cudnnTensorDescriptor_t descriptor, const void *data)
{
    images t = {.sizes[4] = 1};
    cudnnDataType_t type;
    insist(cudnnGetTensorNdDescriptor(descriptor, 5, &type, &t.rank, t.sizes, t.strides) ==
                   CUDNN_STATUS_SUCCESS &&
               type == CUDNN_DATA_FLOAT && t.rank >= 4 && t.rank <= 5,
           "a tensor is not of floats on four or five axes");
    size_t count = 1, last = 0;
    for (int i = 0; i < t.rank; i++) {
        count *= t.sizes[i];
        last += (size_t)(t.sizes[i] - 1) * t.strides[i];
    }
    insist(last + 1 == count, "a tensor is not fully packed");
    t.pixels = t.sizes[2] * t.sizes[3] * t.sizes[4];
    t.at = fake_reach(data, count * sizeof(float));
    return t;
}

int tap_offset(const window *w, const images *wide, const images *narrow, int pixel, int tap)
{
    int offset = 0;
    for (int i = 2; i >= 0; pixel /= narrow->sizes[i + 2], tap /= w->sizes[i], i--) {
        int at = pixel % narrow->sizes[i + 2] * w->strides[i] - w->pads[i] +
                 tap % w->sizes[i] * w->dilations[i];
        if (at < 0 || at >= wide->sizes[i + 2])
            return -1;
        offset += at * wide->strides[i + 2];
    }
    return offset;
}

int pixel_offset(const images *t, int pixel)
{
    window w = single_tap();
    return tap_offset(&w, t, t, pixel, 0);
}

static float pool_one(cudnnPoolingMode_t mode, const window *w, const images *x, const images *y,
                      const float *plane, int pixel)
{
    int taps = w->sizes[0] * w->sizes[1] * w->sizes[2], inside = 0;
    float largest = -FLT_MAX, sum = 0;
    for (int tap = 0; tap < taps; tap++) {
        int offset = tap_offset(w, x, y, pixel, tap);
        if (offset < 0)
            continue;
        largest = plane[offset] > largest || isnan(plane[offset]) ? plane[offset] : largest;
        sum += plane[offset];
        inside++;
    }
    return mode == CUDNN_POOLING_MAX
               ? largest
               : sum / (float)(mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING ? taps : inside);
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc,
                                  const void *alpha, cudnnTensorDescriptor_t xDesc, const void *x,
                                  const void *beta, cudnnTensorDescriptor_t yDesc, void *y)
{
    check_handle(handle);
    if (pretends("few-forms"))
        return CUDNN_STATUS_NOT_SUPPORTED;
    images from = images_of(xDesc, x), to = images_of(yDesc, y);
    window w = single_tap();
    cudnnPoolingMode_t mode;
    cudnnNanPropagation_t nans;
    int rank, sizes[5];
    if (cudnnGetPoolingNdDescriptor(poolingDesc, from.rank - 2, &mode, &nans, &rank, w.sizes,
                                    w.pads, w.strides) ||
        cudnnGetPoolingNdForwardOutputDim(poolingDesc, xDesc, from.rank, sizes) ||
        memcmp(sizes, to.sizes, from.rank * sizeof *sizes) != 0 || nans != CUDNN_PROPAGATE_NAN)
        return CUDNN_STATUS_BAD_PARAM;
    for (int n = 0; n < to.sizes[0]; n++)
        for (int c = 0; c < to.sizes[1]; c++)
            for (int pixel = 0; pixel < to.pixels; pixel++)
                blend(element(&to, n, c, pixel_offset(&to, pixel)), *(const float *)alpha,
                      pool_one(mode, &w, &from, &to, element(&from, n, c, 0), pixel),
                      *(const float *)beta);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSoftmaxForward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algo,
                                  cudnnSoftmaxMode_t mode, const void *alpha,
                                  cudnnTensorDescriptor_t xDesc, const void *x, const void *beta,
                                  cudnnTensorDescriptor_t yDesc, void *y)
{
    check_handle(handle);
    images from = images_of(xDesc, x), to = images_of(yDesc, y);
    insist(algo != CUDNN_SOFTMAX_FAST, "this softmax overflows");
    insist(mode == CUDNN_SOFTMAX_MODE_CHANNEL || from.pixels == 1, "a softmax spans whole images");
    for (int i = 0; i < from.sizes[0] * from.pixels; i++) {
        int n = i / from.pixels, at = pixel_offset(&from, i % from.pixels);
        float largest = -INFINITY, sum = 0;
        for (int c = 0; c < from.sizes[1]; c++)
            largest = fmaxf(largest, *element(&from, n, c, at));
        for (int c = 0; c < from.sizes[1]; c++)
            sum += expf(*element(&from, n, c, at) - largest);
        for (int c = 0; c < from.sizes[1]; c++) {
            float shifted = *element(&from, n, c, at) - largest;
            blend(element(&to, n, c, pixel_offset(&to, i % from.pixels)), *(const float *)alpha,
                  algo == CUDNN_SOFTMAX_LOG ? shifted - logf(sum) : expf(shifted) / sum,
                  *(const float *)beta);
        }
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBatchNormalizationForwardInference(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void *alpha, const void *beta,
    cudnnTensorDescriptor_t xDesc, const void *x, cudnnTensorDescriptor_t yDesc, void *y,
    cudnnTensorDescriptor_t bnScaleBiasMeanVarDesc, const void *bnScale, const void *bnBias,
    const void *estimatedMean, const void *estimatedVariance, double epsilon)
{
    check_handle(handle);
    if (pretends("few-forms"))
        return CUDNN_STATUS_NOT_SUPPORTED;
    images from = images_of(xDesc, x), to = images_of(yDesc, y),
           scale = images_of(bnScaleBiasMeanVarDesc, bnScale);
    const float *bias = images_of(bnScaleBiasMeanVarDesc, bnBias).at,
                *mean = images_of(bnScaleBiasMeanVarDesc, estimatedMean).at,
                *variance = images_of(bnScaleBiasMeanVarDesc, estimatedVariance).at;
    if (mode != CUDNN_BATCHNORM_SPATIAL || epsilon < CUDNN_BN_MIN_EPSILON ||
        scale.sizes[1] != from.sizes[1] || scale.sizes[0] * scale.pixels != 1)
        return CUDNN_STATUS_BAD_PARAM;
    for (int pixel = 0; pixel < from.pixels; pixel++) {
        int in = pixel_offset(&from, pixel), out = pixel_offset(&to, pixel);
        for (int n = 0; n < from.sizes[0]; n++)
            for (int c = 0; c < from.sizes[1]; c++)
                blend(element(&to, n, c, out), *(const float *)alpha,
                      scale.at[c] * (*element(&from, n, c, in) - mean[c]) /
                              sqrtf((float)epsilon + variance[c]) +
                          bias[c],
                      *(const float *)beta);
    }
    return CUDNN_STATUS_SUCCESS;
}
