/* cuDNN's convolutions. Every algorithm computes the same, but they take different forms and
 * workspaces. */
#include "images.h"

typedef struct convolution {
    images wide, narrow;
    window window;
    int groups, inputs, outputs, taps; /* The channels are those of a group. */
    bool channels_last;
    const float *filter;
} convolution;

static size_t workspace_for(int algorithm)
{
    return (size_t)algorithm * 1000;
}

/* The sizes that the back end has from tenon's shape functions must be those that cuDNN works out.
 */
static cudnnStatus_t describe(convolution *c, cudnnTensorDescriptor_t wide,
                              cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t how,
                              int algorithm)
{
    int rank, filter[5] = {[4] = 1}, sizes[5];
    cudnnDataType_t type;
    cudnnTensorFormat_t format;
    cudnnConvolutionMode_t mode;
    cudnnMathType_t math;
    window *at = &c->window;
    *at = single_tap();
    if (cudnnGetFilterNdDescriptor(w, c->wide.rank, &type, &format, &rank, filter) ||
        cudnnGetConvolutionNdDescriptor(how, c->wide.rank - 2, &rank, at->pads, at->strides,
                                        at->dilations, &mode, &type) ||
        cudnnGetConvolutionGroupCount(how, &c->groups) || cudnnGetConvolutionMathType(how, &math) ||
        cudnnGetConvolutionNdForwardOutputDim(how, wide, w, c->wide.rank, sizes) ||
        memcmp(sizes, c->narrow.sizes, c->wide.rank * sizeof *sizes) != 0 ||
        filter[1] * c->groups != c->wide.sizes[1] || filter[0] % c->groups != 0)
        return CUDNN_STATUS_BAD_PARAM;
    insist(mode == CUDNN_CROSS_CORRELATION, "the filter would be flipped");
    if (math != CUDNN_FMA_MATH && pretends("no-tf32"))
        return CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH;

    memcpy(at->sizes, filter + 2, sizeof at->sizes);
    c->taps = filter[2] * filter[3] * filter[4];
    c->inputs = filter[1];
    c->outputs = filter[0] / c->groups;
    c->channels_last = format == CUDNN_TENSOR_NHWC;
    insist(c->wide.strides[1] == (c->channels_last ? 1 : c->wide.pixels),
           "the filter's layout is not the images'");
    bool is_winograd = algorithm > CUDNN_CONVOLUTION_FWD_ALGO_GEMM;
    return pretends("few-forms") || (is_winograd && (c->taps != 9 || at->strides[0] != 1))
               ? CUDNN_STATUS_NOT_SUPPORTED
               : CUDNN_STATUS_SUCCESS;
}

/* Where each weight of an output channel meets the wide image, or -1. */
static void find_sources(const convolution *c, int pixel, int *sources)
{
    for (int tap = 0; tap < c->taps; tap++) {
        int offset = tap_offset(&c->window, &c->wide, &c->narrow, pixel, tap);
        for (int i = 0; i < c->inputs; i++)
            sources[c->channels_last ? tap * c->inputs + i : i * c->taps + tap] =
                offset < 0 ? -1 : offset + i * c->wide.strides[1];
    }
}

static void join_group(const convolution *c, const int *sources, float *patch, float *wide,
                       float *narrow, const float *weights, bool backwards)
{
    size_t depth = (size_t)c->inputs * c->taps;
    for (size_t k = 0; k < depth && !backwards; k++)
        patch[k] = sources[k] < 0 ? 0 : wide[sources[k]];
    for (int o = 0; o < c->outputs; o++, narrow += c->narrow.strides[1], weights += depth) {
        if (!backwards)
            *narrow = dot(patch, weights, depth);
        for (size_t k = 0; k < depth && backwards; k++)
            if (sources[k] >= 0)
                wide[sources[k]] += *narrow * weights[k];
    }
}

static void convolve(const convolution *c, const void *filter, bool backwards)
{
    size_t depth = (size_t)c->inputs * c->taps;
    const float *weights = fake_reach(filter, depth * c->narrow.sizes[1] * sizeof *weights);
    int *sources = room(depth, sizeof *sources);
    float *patch = room(depth, sizeof *patch);
    if (backwards)
        memset(c->wide.at, 0, (size_t)c->wide.sizes[0] * c->wide.strides[0] * sizeof *patch);
    for (int pixel = 0; pixel < c->narrow.pixels; pixel++) {
        find_sources(c, pixel, sources);
        int offset = pixel_offset(&c->narrow, pixel);
        for (int n = 0; n < c->wide.sizes[0]; n++)
            for (int g = 0; g < c->groups; g++)
                join_group(c, sources, patch, element(&c->wide, n, g * c->inputs, 0),
                           element(&c->narrow, n, g * c->outputs, offset),
                           weights + depth * g * c->outputs, backwards);
    }
    free(sources);
    free(patch);
}

static cudnnStatus_t run(convolution c, cudnnTensorDescriptor_t wide, cudnnFilterDescriptor_t w,
                         const void *filter, cudnnConvolutionDescriptor_t how, int algorithm,
                         void *workspace, size_t size, bool backwards)
{
    cudnnStatus_t status = describe(&c, wide, w, how, algorithm);
    if (status != CUDNN_STATUS_SUCCESS)
        return status;
    if (size < workspace_for(algorithm) || (size && !fake_reach(workspace, size)))
        return CUDNN_STATUS_BAD_PARAM;
    if (!is_timing)
        convolve(&c, filter, backwards);
    return CUDNN_STATUS_SUCCESS;
}

static void check_weights(const void *alpha, const void *beta)
{
    insist(*(const float *)alpha == 1 && *(const float *)beta == 0, "a convolution is blended");
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t yDesc,
    cudnnConvolutionFwdAlgo_t algo, size_t *sizeInBytes)
{
    *sizeInBytes = workspace_for(algo);
    return describe(&(convolution){images_of(xDesc, NULL), images_of(yDesc, NULL)}, xDesc, wDesc,
                    convDesc, algo);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc, cudnnTensorDescriptor_t dyDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t dxDesc,
    cudnnConvolutionBwdDataAlgo_t algo, size_t *sizeInBytes)
{
    return cudnnGetConvolutionForwardWorkspaceSize(handle, dxDesc, wDesc, convDesc, dyDesc,
                                                   (cudnnConvolutionFwdAlgo_t)algo, sizeInBytes);
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
                                      cudnnTensorDescriptor_t xDesc, const void *x,
                                      cudnnFilterDescriptor_t wDesc, const void *w,
                                      cudnnConvolutionDescriptor_t convDesc,
                                      cudnnConvolutionFwdAlgo_t algo, void *workSpace,
                                      size_t workSpaceSizeInBytes, const void *beta,
                                      cudnnTensorDescriptor_t yDesc, void *y)
{
    check_handle(handle);
    check_weights(alpha, beta);
    return run((convolution){images_of(xDesc, x), images_of(yDesc, y)}, xDesc, wDesc, w, convDesc,
               algo, workSpace, workSpaceSizeInBytes, false);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha,
                                           cudnnFilterDescriptor_t wDesc, const void *w,
                                           cudnnTensorDescriptor_t dyDesc, const void *dy,
                                           cudnnConvolutionDescriptor_t convDesc,
                                           cudnnConvolutionBwdDataAlgo_t algo, void *workSpace,
                                           size_t workSpaceSizeInBytes, const void *beta,
                                           cudnnTensorDescriptor_t dxDesc, void *dx)
{
    check_handle(handle);
    check_weights(alpha, beta);
    return run((convolution){images_of(dxDesc, dx), images_of(dyDesc, dy)}, dxDesc, wDesc, w,
               convDesc, algo, workSpace, workSpaceSizeInBytes, true);
}

/* y = activation(alpha1 * conv(x) + alpha2 * z + bias) */
cudnnStatus_t cudnnConvolutionBiasActivationForward(
    cudnnHandle_t handle, const void *alpha1, cudnnTensorDescriptor_t xDesc, const void *x,
    cudnnFilterDescriptor_t wDesc, const void *w, cudnnConvolutionDescriptor_t convDesc,
    cudnnConvolutionFwdAlgo_t algo, void *workSpace, size_t workSpaceSizeInBytes,
    const void *alpha2, cudnnTensorDescriptor_t zDesc, const void *z,
    cudnnTensorDescriptor_t biasDesc, const void *bias, cudnnActivationDescriptor_t activationDesc,
    cudnnTensorDescriptor_t yDesc, void *y)
{
    images to = images_of(yDesc, y), biases = images_of(biasDesc, bias);
    cudnnActivationMode_t mode;
    if (cudnnGetActivationDescriptor(activationDesc, &mode, &(cudnnNanPropagation_t){0},
                                     &(double){0}) ||
        !z || !bias || biases.sizes[1] != to.sizes[1] || biases.rank != to.rank)
        return CUDNN_STATUS_BAD_PARAM;
    if (mode != CUDNN_ACTIVATION_RELU && algo != CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM)
        return CUDNN_STATUS_NOT_SUPPORTED;

    float residual = pretends("reads-residual") ? 0 * *images_of(zDesc, z).at : 0;
    bool drops_nan = pretends("drops-nan");
    cudnnStatus_t status =
        cudnnConvolutionForward(handle, alpha1, xDesc, x, wDesc, w, convDesc, algo, workSpace,
                                workSpaceSizeInBytes, alpha2, yDesc, y);
    for (int i = 0; !status && !is_timing && i < to.sizes[0] * to.strides[0]; i++) {
        float sum = to.at[i] + residual + biases.at[i / to.strides[1] % to.sizes[1]];
        to.at[i] =
            mode == CUDNN_ACTIVATION_RELU && (sum < 0 || (drops_nan && isnan(sum))) ? 0 : sum;
    }
    return status;
}
