/* The rules of the pass `products` that have a file of their own. */
#ifndef TN_PASSES_LIBRARY_PRODUCTS_H
#define TN_PASSES_LIBRARY_PRODUCTS_H

#include <tenon/pass.h>

/* dilations.c */
tn_match tn_dilate_conv(tn_rewrite *rw, tn_node *to_space);

#endif
