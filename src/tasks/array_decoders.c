/* Predicting from the caller's arrays, which go to the network as they are. */
#include "tasks/predictor.h"

static bool classify(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                     glia_error *error) {
    (void)count;
    return glia_predictor_classify(predictor, "input", *(const glia_array *)examples, answers, error);
}

static bool regress(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                    glia_error *error) {
    const float *values = glia_predictor_run(predictor, "input", *(const glia_array *)examples, "value", 1, error);
    for (size_t i = 0; values && i < count; i++)
        answers[i].value = values[i];
    return values != NULL;
}

const decoder glia_classify_array_decoder = {"classify", "array", .predict = classify};
const decoder glia_regress_array_decoder = {"regress", "array", .predict = regress};
