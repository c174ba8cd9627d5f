#include "tasks/detect/linear_models.h"

#include "base/error.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <linear.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* As in R-CNN: the rows' length, the constant that carries the bias, and how much more an object costs. */
#define MEAN_LENGTH 20.0
#define BIAS_FEATURE 10.0
#define POSITIVE_WEIGHT 2.0

typedef struct {
    typeof(train) *train;
    typeof(free_and_destroy_model) *release;
    typeof(set_print_string_function) *set_printer;
} liblinear;

/* Its structs change between versions, so only that of the header will do. */
static bool load(liblinear *l, glia_error *error) {
    enum { FIRST_INTERFACE = 4, LAST_INTERFACE = 6 };
    for (int interface = FIRST_INTERFACE; interface <= LAST_INTERFACE; interface++) {
        char name[32];
        snprintf(name, sizeof name, "liblinear.so.%d", interface);
        void *library = dlopen(name, RTLD_NOW | RTLD_NODELETE);
        if (!library)
            continue;
        const int *version = dlsym(library, "liblinear_version");
        *l = (liblinear){dlsym(library, "train"), dlsym(library, "free_and_destroy_model"),
                         dlsym(library, "set_print_string_function")};
        dlclose(library);
        if (version && *version == LIBLINEAR_VERSION && l->train && l->release && l->set_printer)
            return true;
    }
    return glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                     "the SVMs need LIBLINEAR %d.%d, which could not be loaded; install it (on Debian, the package "
                     "liblinear4) or use -m fast-rcnn",
                     LIBLINEAR_VERSION / 100, LIBLINEAR_VERSION % 100);
}

bool glia_linear_models_check(glia_error *error) {
    return load(&(liblinear){0}, error);
}

static void print_nothing(const char *text) {
    (void)text;
}

typedef struct {
    size_t rows, nodes;
    double scale;
} census;

static census take_census(const linear_problem *p) {
    census c = {0};
    double lengths = 0;
    for (size_t i = 0; i < p->count; i++) {
        double squares = 0;
        if (isnan(p->targets[i]))
            continue;
        for (const float *x = p->rows + i * p->width; x < p->rows + (i + 1) * p->width; x++) {
            c.nodes += *x != 0;
            squares += (double)*x * *x;
        }
        lengths += sqrt(squares);
        c.rows++;
    }
    c.nodes += 2 * c.rows; /* for the bias, and to end the row */
    c.scale = lengths == 0 ? 1 : MEAN_LENGTH * (double)c.rows / lengths;
    return c;
}

static void make_sparse(const linear_problem *p, double scale, struct feature_node *next, struct problem *sparse) {
    for (size_t i = 0; i < p->count; i++) {
        if (isnan(p->targets[i]))
            continue;
        sparse->y[sparse->l] = p->targets[i];
        sparse->x[sparse->l++] = next;
        for (size_t k = 0; k < p->width; k++)
            if (p->rows[i * p->width + k] != 0)
                *next++ = (struct feature_node){(int)k + 1, scale * p->rows[i * p->width + k]};
        *next++ = (struct feature_node){sparse->n, sparse->bias};
        *next++ = (struct feature_node){-1};
    }
}

static bool has_both_sides(const struct problem *sparse) {
    for (int i = 1; i < sparse->l; i++)
        if (sparse->y[i] != sparse->y[0])
            return true;
    return false;
}

static void solve(const liblinear *l, const linear_problem *p, const struct problem *sparse, double scale,
                  float *weights, float *bias) {
    if (!p->regression && !has_both_sides(sparse)) {
        *bias = (float)sparse->y[0];
        return;
    }
    struct parameter options = {.solver_type = p->regression ? L2R_L2LOSS_SVR : L2R_L2LOSS_SVC,
                                .eps = 0.003,
                                .C = p->cost,
                                .nr_weight = !p->regression,
                                .weight_label = (int[]){1},
                                .weight = (double[]){POSITIVE_WEIGHT}};
    l->set_printer(print_nothing);
    struct model *fitted = l->train(sparse, &options);
    double sign = p->regression ? 1 : fitted->label[0];
    for (size_t k = 0; k < p->width; k++)
        weights[k] = (float)(sign * scale * fitted->w[k]);
    *bias = (float)(sign * BIAS_FEATURE * fitted->w[p->width]);
    l->release(&fitted);
}

bool glia_linear_model_fit(const linear_problem *problem, float *weights, float *bias, glia_error *error) {
    census c = take_census(problem);
    memset(weights, 0, problem->width * sizeof *weights);
    *bias = 0;
    if (!c.rows)
        return true;
    if (!isnormal(c.scale) || c.rows > INT32_MAX || problem->width >= INT32_MAX)
        return glia_fail(error, GLIA_ERROR_NUMERIC, "the features are too many, or not finite");
    liblinear l;
    struct problem sparse = {.n = (int)problem->width + 1, .bias = BIAS_FEATURE};
    struct feature_node *nodes = NULL;
    bool ok = load(&l, error) && (nodes = glia_allocate(c.nodes, sizeof *nodes, error)) &&
              (sparse.y = glia_allocate(c.rows, sizeof *sparse.y, error)) &&
              (sparse.x = (struct feature_node **)glia_allocate(c.rows, sizeof(struct feature_node *), error));
    if (ok) {
        make_sparse(problem, c.scale, nodes, &sparse);
        solve(&l, problem, &sparse, c.scale, weights, bias);
    }
    free(nodes);
    free(sparse.y);
    free((void *)sparse.x);
    return ok;
}
