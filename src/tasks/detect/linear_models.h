/* Linear SVMs and ridge regression, by LIBLINEAR's primal solvers, which draw no random numbers. */
#ifndef GLIA_TASKS_DETECT_LINEAR_MODELS_H
#define GLIA_TASKS_DETECT_LINEAR_MODELS_H

#include <glia/base.h>

typedef struct {
    const float *rows; /* [count, width] */
    size_t count, width;
    /* [count]: NaN leaves a row out. For an SVM the others are 1 or -1. */
    const float *targets;
    bool regression;
    double cost; /* LIBLINEAR's C, for rows that are scaled to a mean length of 20 as R-CNN's are */
} linear_problem;

/* Whether the library can be loaded. */
bool glia_linear_models_check(glia_error *error);

/* Fills `width` weights and the bias. With no rows they are zeros, and with one side alone an SVM takes that side. */
bool glia_linear_model_fit(const linear_problem *problem, float *weights, float *bias, glia_error *error);

#endif
