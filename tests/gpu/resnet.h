#ifndef TN_TESTS_GPU_RESNET_H
#define TN_TESTS_GPU_RESNET_H

/* ResNet-50 with seeded weights, in the text form, for the caller to free. The real one has a side
 * of 224 and a width of 64. */
char *resnet_text(int batch, int side, int width);

#endif
