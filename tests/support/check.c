#include "support/check.h"

#include <math.h>
#include <string.h>

void assert_contains(const char *text, const char *part) {
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" does not contain \"%s\"", text ? text : "(null)", part);
}

double relative_error(const float *actual, const float *expected, size_t count) {
    return scaled_error(actual, expected, count, 1e-30);
}

double scaled_error(const float *actual, const float *expected, size_t count, double scale) {
    double difference = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(actual[i]) || isnan(expected[i]))
            return INFINITY;
        difference = fmax(difference, fabs((double)actual[i] - expected[i]));
        scale = fmax(scale, fabsf(expected[i]));
    }
    return difference / scale;
}
