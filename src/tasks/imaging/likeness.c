#include "tasks/imaging/likeness.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

enum { WINDOW = 11, STRANDS = 16 };
enum { MEAN_A, MEAN_B, SQUARES, PRODUCT, MOMENTS };

double glia_mean_squared_error(const float *a, const float *b, size_t count) {
    double strands[STRANDS] = {0}, sum = 0; /* separate sums, which vectorise */
    size_t whole = count - count % STRANDS;
    for (size_t at = 0; at < whole; at += STRANDS)
        for (size_t i = 0; i < STRANDS; i++)
            strands[i] += (a[at + i] - b[at + i]) * (a[at + i] - b[at + i]);
    for (size_t at = whole; at < count; at++)
        sum += (a[at] - b[at]) * (a[at] - b[at]);
    for (size_t i = 0; i < STRANDS; i++)
        sum += strands[i];
    return sum / (double)count;
}

double glia_psnr(const float *a, const float *b, const image_prep *size) {
    return -10 * log10(fmax(glia_mean_squared_error(a, b, image_prep_count(size)), 1e-10));
}

static double similarity(const double m[MOMENTS]) {
    double c1 = 0.01 * 0.01, c2 = 0.03 * 0.03;
    double both = m[MEAN_A] * m[MEAN_B], squares = m[MEAN_A] * m[MEAN_A] + m[MEAN_B] * m[MEAN_B];
    return (2 * both + c1) * (2 * (m[PRODUCT] - both) + c2) / ((squares + c1) * (m[SQUARES] - squares + c2));
}

/* For each row of windows, the moments are weighed down the columns and then along them. */
double glia_ssim(const float *a, const float *b, const image_prep *size) {
    size_t side = (size_t)min64(WINDOW, min64(size->width, size->height)), channels = (size_t)size->channels;
    size_t length = (size_t)size->width * channels, across = length - (side - 1) * channels;
    size_t down = (size_t)size->height + 1 - side;
    double weights[WINDOW], total = 0, sum = 0;
    for (size_t i = 0; i < side; i++)
        total += weights[i] = exp(-pow(((double)i - (double)(side - 1) / 2) / 1.5, 2) / 2);
    for (size_t i = 0; i < side; i++)
        weights[i] /= total;
    double (*columns)[MOMENTS] = glia_allocate(length, sizeof *columns, NULL);
    if (!columns)
        return NAN;
    for (size_t top = 0; top < down; top++) {
        for (size_t x = 0; x < length; x++) {
            double m[MOMENTS] = {0};
            for (size_t i = 0; i < side; i++) {
                double p = a[(top + i) * length + x], q = b[(top + i) * length + x];
                double values[MOMENTS] = {p, q, p * p + q * q, p * q};
                for (int k = 0; k < MOMENTS; k++)
                    columns[x][k] = m[k] += weights[i] * values[k];
            }
        }
        for (size_t x = 0; x < across; x++) {
            double m[MOMENTS] = {0};
            for (size_t i = 0; i < side; i++)
                for (int k = 0; k < MOMENTS; k++)
                    m[k] += weights[i] * columns[x + i * channels][k];
            sum += similarity(m);
        }
    }
    free((void *)columns);
    return sum / (double)(down * across);
}
