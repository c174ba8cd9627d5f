/* Least squares in float64 by QR, a block of rows at a time, so that memory does not grow with the rows. LAPACKE is
 * loaded only here, since it and its BLAS would slow every start of the program. */
#ifndef GLIA_TASKS_LEAST_SQUARES_H
#define GLIA_TASKS_LEAST_SQUARES_H

#include <glia/progress.h>

enum { UNKNOWNS_LIMIT = 4096 };

typedef struct {
    size_t rows, unknowns;
    /* Writes one row's factors [unknowns] and returns its right-hand side. */
    double (*row)(void *user, size_t index, double *factors);
    void *user;
    const double *scales;    /* [unknowns]: the usual size of each factor */
    const double *penalties; /* [unknowns]: each adds penalty * (scale * unknown)^2 to the sum of squares */
    glia_monitor monitor;
} least_squares;

/* Where factors depend on each other, `rank` is below the unknowns, and the solution is the one that is shortest when
 * multiplied by the scales. */
bool glia_least_squares(const least_squares *problem, double *solution, size_t *rank, glia_error *error);

#endif
