#include "tasks/table/least_squares.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/monitor.h"

#include <dlfcn.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>

enum { BLOCK_ROWS = 256, PANEL = 32 };

/* Directions weaker than this share of the strongest are rounding error. A polynomial of degree 10 reaches 1e-10. */
#define SMALLEST_SINGULAR_VALUE 1e-12

/* The _work forms allocate and print nothing. */
typedef struct {
    typeof(LAPACKE_dtpqrt_work) *add_rows;
    typeof(LAPACKE_dgelsy_work) *solve;
} lapack;

/* The library stays loaded: a threaded BLAS does not take well to being unloaded. */
static bool load(lapack *l, glia_error *error) {
    void *library = dlopen("liblapacke.so.3", RTLD_NOW | RTLD_NODELETE);
    if (library) {
        l->add_rows = dlsym(library, "LAPACKE_dtpqrt_work");
        l->solve = dlsym(library, "LAPACKE_dgelsy_work");
        dlclose(library);
    }
    return (l->add_rows && l->solve) ||
           glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                     "the exact solution needs liblapacke.so.3, which could not be loaded; install it (on Debian, the "
                     "package liblapacke) or use --set solver=sgd");
}

/* Makes `triangle`, column-major [unknowns + 1]^2, the R of the factors with the right-hand side as one more column. */
static bool triangulate(const lapack *l, const least_squares *p, double *triangle, glia_error *error) {
    size_t side = p->unknowns + 1;
    lapack_int panel = (lapack_int)min64(PANEL, (int64_t)side);
    double *block = glia_allocate(side, (BLOCK_ROWS + 2 * PANEL + 1) * sizeof *block, error);
    if (!block)
        return false;
    double *reflectors = block + side * BLOCK_ROWS, *work = reflectors + side * PANEL, *row = work + side * PANEL;
    for (size_t i = 0; i < p->unknowns; i++)
        triangle[i * side + i] = sqrt(p->penalties[i]) * p->scales[i];
    bool ok = true;
    for (size_t first = 0; ok && first < p->rows; first += BLOCK_ROWS) {
        size_t count = (size_t)min64(BLOCK_ROWS, (int64_t)(p->rows - first));
        for (size_t i = 0; i < count; i++) {
            row[p->unknowns] = p->row(p->user, first + i, row);
            for (size_t k = 0; k < side; k++)
                block[k * count + i] = row[k];
        }
        l->add_rows(LAPACK_COL_MAJOR, (lapack_int)count, (lapack_int)side, 0, panel, triangle, (lapack_int)side, block,
                    (lapack_int)count, reflectors, panel, work);
        ok = glia_progress(p->monitor, "solving", "rows", (int64_t)(first + count), (int64_t)p->rows, error);
    }
    free(block);
    return ok;
}

static bool solve_triangle(const lapack *l, const least_squares *p, double *triangle, double *solution, size_t *rank,
                           glia_error *error) {
    size_t side = p->unknowns + 1;
    lapack_int n = (lapack_int)p->unknowns, room = (n + 1) * (PANEL + 4), found = 0;
    double *right = triangle + p->unknowns * side, *work = glia_allocate((size_t)room, sizeof *work, error);
    lapack_int *pivots = glia_allocate(p->unknowns, sizeof *pivots, error);
    bool ok = work && pivots;
    for (size_t k = 0; k < p->unknowns; k++)
        for (size_t i = 0; i <= k; i++)
            triangle[k * side + i] /= p->scales[k];
    for (size_t i = 0; ok && i < side * side; i++)
        ok = isfinite(triangle[i]) || glia_fail(error, GLIA_ERROR_NUMERIC, "the numbers are too large to solve for");
    if (ok)
        l->solve(LAPACK_COL_MAJOR, n, n, 1, triangle, n + 1, right, n + 1, pivots, SMALLEST_SINGULAR_VALUE, &found,
                 work, room);
    for (size_t k = 0; ok && k < p->unknowns; k++)
        solution[k] = right[k] / p->scales[k];
    *rank = (size_t)found;
    free(work);
    free(pivots);
    return ok;
}

bool glia_least_squares(const least_squares *problem, double *solution, size_t *rank, glia_error *error) {
    lapack l = {0};
    size_t side = problem->unknowns + 1;
    double *triangle = load(&l, error) ? glia_allocate(side * side, sizeof *triangle, error) : NULL;
    bool ok = triangle && triangulate(&l, problem, triangle, error) &&
              solve_triangle(&l, problem, triangle, solution, rank, error);
    free(triangle);
    return ok;
}
