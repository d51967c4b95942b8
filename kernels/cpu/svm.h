/* Support vector machines. */
#ifndef TN_KERNELS_CPU_SVM_H
#define TN_KERNELS_CPU_SVM_H

#include "graph/params/classical_ml.h"

/* How many doubles of scratch tn_svm_scores needs. */
int64_t tn_svm_room(const tn_svm *svm);
/* Gives one sample's scores, and returns the class that wins the most contests. */
int64_t tn_svm_scores(const tn_predictor *p, const double *x, double *scores, double *scratch);

#endif
