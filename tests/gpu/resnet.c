#include "resnet.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* The tensor `t<number>`. */
typedef struct features {
    int number, channels;
} features;

typedef struct writer {
    FILE *text;
    int count;
} writer;

/* The weights keep the activations' size from layer to layer, times `gain`. */
static features layer(writer *w, features x, int channels, int size, int stride, double gain)
{
    int n = ++w->count, pad = size / 2;
    double bound = sqrt(6.0 / (x.channels * size * size));
    fprintf(
        w->text,
        "c%d = Conv(t%d, random(%g, %g) f32[%d,%d,%d,%d], strides=[%d,%d], pads=[%d,%d,%d,%d])\n",
        n, x.number, -bound, bound, channels, x.channels, size, size, stride, stride, pad, pad, pad,
        pad);
    fprintf(w->text,
            "t%d = BatchNormalization(c%d, random(%g, %g) f32[%d], random(-0.1, 0.1) f32[%d], "
            "random(-0.1, 0.1) f32[%d], random(0.8, 1.2) f32[%d])\n",
            n, n, 0.8 * gain, 1.2 * gain, channels, channels, channels, channels);
    return (features){n, channels};
}

static features rectified(writer *w, features x)
{
    fprintf(w->text, "t%d = Relu(t%d)\n", ++w->count, x.number);
    return (features){w->count, x.channels};
}

static features bottleneck(writer *w, features x, int width, int stride)
{
    features y = rectified(w, layer(w, x, width, 1, 1, 1));
    y = rectified(w, layer(w, y, width, 3, stride, 1));
    y = layer(w, y, 4 * width, 1, 1, 0.25);
    if (x.channels != y.channels)
        x = layer(w, x, y.channels, 1, stride, 1);
    fprintf(w->text, "t%d = Add(t%d, t%d)\n", ++w->count, y.number, x.number);
    return rectified(w, (features){w->count, y.channels});
}

char *resnet_text(int batch, int side, int width)
{
    static const int blocks[] = {3, 4, 6, 3};
    char *text;
    size_t size;
    writer w = {open_memstream(&text, &size)};
    if (!w.text)
        abort();
    fprintf(w.text, "t0 = input f32[%d,3,%d,%d]\n", batch, side, side);
    features x = rectified(&w, layer(&w, (features){0, 3}, width, 7, 2, 1));
    fprintf(w.text, "t%d = MaxPool(t%d, kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1])\n",
            ++w.count, x.number);
    x.number = w.count;
    for (int stage = 0; stage < 4; stage++)
        for (int i = 0; i < blocks[stage]; i++)
            x = bottleneck(&w, x, width << stage, stage > 0 && i == 0 ? 2 : 1);
    fprintf(w.text,
            "mean = GlobalAveragePool(t%d); flat = Flatten(mean)\n"
            "y = Gemm(flat, random(-0.05, 0.05) f32[1000,%d], random f32[1000], transB=1)\n",
            x.number, x.channels);
    fclose(w.text);
    return text;
}
