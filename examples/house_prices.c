/* Linear regression of price on area and age, in closed form and by gradient descent, which must agree.
 * houses.csv is made up: price = 60 + 2.5 area - 1.5 age, plus noise.
 *
 *     example_house_prices examples/houses.csv houses */
#include <glia/glia.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    double area, age, intercept;
} line;

static bool fit(const char *data, const char *run, const char *solver, line *result, glia_error *error) {
    glia_training training = {.task = "regress", .data = data, .network = "linear", .validation = "none", .run = run};
    glia_options options = {.settings = (const char *[]){"target=price", solver, NULL}};
    glia_summary *summary = glia_train(training, options, error);
    if (!summary)
        return false;
    *result = (line){glia_summary_number(summary, "coefficients.area"),
                     glia_summary_number(summary, "coefficients.age"), glia_summary_number(summary, "intercept")};
    printf("%-13s price = %.3f %+.4f area %+.4f age\n", solver, result->intercept, result->area, result->age);
    glia_summary_free(summary);
    return true;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s HOUSES.csv RUN\n", argv[0]);
        return 2;
    }
    char second_run[4096];
    snprintf(second_run, sizeof second_run, "%s-sgd", argv[2]);
    glia_error error = {0};
    line exact, descent;
    if (!fit(argv[1], argv[2], "solver=exact", &exact, &error) ||
        !fit(argv[1], second_run, "solver=sgd", &descent, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    return !(fabs(exact.area - descent.area) < 0.01 && fabs(exact.age - descent.age) < 0.01 &&
             fabs(exact.intercept - descent.intercept) < 1);
}
