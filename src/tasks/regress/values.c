#include "tasks/regress/values.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>

enum { RANGES = 10, ROWS_PER_RANGE = 20, RANGE_SAMPLE = 1000 };

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int32_t *glia_values_strata(const double *targets, size_t count, glia_error *error) {
    int32_t *strata = glia_allocate(count, sizeof *strata, error);
    double sample[RANGE_SAMPLE];
    size_t taken = 0, ranges = (size_t)min64(RANGES, (int64_t)count / ROWS_PER_RANGE);
    for (size_t i = 0; i < count; i += count / RANGE_SAMPLE + 1)
        sample[taken++] = targets[i];
    qsort(sample, taken, sizeof *sample, ascending);
    for (size_t i = 0; strata && i < count; i++)
        for (size_t range = 1; range < ranges; range++)
            strata[i] += targets[i] >= sample[taken * range / ranges];
    return strata;
}

static double mean_of(const double *targets, example_list examples) {
    long double sum = 0;
    for (size_t i = 0; i < examples.count; i++)
        sum += targets[examples.items[i]];
    return (double)(sum / (long double)examples.count);
}

/* The root mean square distance of the targets from `guess`. */
static double spread_of(const double *targets, example_list examples, double guess) {
    long double sum = 0;
    for (size_t i = 0; i < examples.count; i++)
        sum += ((long double)targets[examples.items[i]] - guess) * (targets[examples.items[i]] - guess);
    return (double)sqrtl(sum / (long double)examples.count);
}

bool glia_values_record(job *j, const regression *r, bool centred, glia_error *error) {
    double mean = mean_of(r->targets, j->train), offset = centred ? mean : 0;
    double scale = spread_of(r->targets, j->train, offset);
    json_t *json = json_pack("{sfsfsf}", "mean", mean, "offset", offset, "scale", isnormal(scale) ? scale : 1.0);
    return glia_json_set(j->record, "values", json, error);
}

value_scaling glia_values_scaling(const job *j) {
    const json_t *json = json_object_get(j->record, "values");
    return (value_scaling){glia_json_get_number(json, "offset", 0), glia_json_get_number(json, "scale", 1)};
}

glia_loss glia_values_build(job *j, glia_scope scope, glia_tensor *input) {
    value_scaling scaling = glia_values_scaling(j);
    glia_tensor *output = glia_job_network(j, scope, input).logits;
    if (scope.training)
        return glia_squared_error(output, glia_input(scope.graph, "targets", GLIA_FLOAT32, "batch,1"), NULL);
    glia_output("value",
                glia_add(glia_scale(output, (float)scaling.scale), glia_scalar(scope.graph, (float)scaling.offset)));
    return (glia_loss){0};
}

bool glia_values_fill(const job *j, const regression *r, batch *b, glia_error *error) {
    if (!b->training)
        return true;
    value_scaling scaling = glia_values_scaling(j);
    float *targets = glia_batch_add(b, "targets", GLIA_FLOAT32, (glia_shape){2, {(int64_t)b->count, 1}}, error);
    for (size_t i = 0; targets && b->examples && i < b->count; i++)
        targets[i] = (float)((r->targets[b->examples[i]] - scaling.offset) / scaling.scale);
    return targets != NULL;
}

double *glia_values_infer(job *j, example_list examples, glia_error *error) {
    size_t width;
    float *outputs = glia_job_infer(j, examples, "value", &width, error);
    bool ok =
        outputs && (width == 1 || glia_fail(error, GLIA_ERROR_DATA, "the network gives %zu values, not 1", width));
    double *values = ok ? glia_allocate(examples.count, sizeof *values, error) : NULL;
    for (size_t i = 0; values && i < examples.count; i++)
        values[i] = outputs[i];
    free(outputs);
    return values;
}

/* With no predictions, every one is `guess`. */
static json_t *scores_of(const double *targets, example_list examples, const double *predictions, double guess) {
    double squares = 0, distances = 0, count = (double)examples.count;
    for (size_t i = 0; i < examples.count; i++) {
        double residual = targets[examples.items[i]] - (predictions ? predictions[i] : guess);
        squares += residual * residual;
        distances += fabs(residual);
    }
    double rmse = sqrt(squares / count), ratio = rmse / spread_of(targets, examples, mean_of(targets, examples));
    return json_pack("{sososo}", "rmse", glia_json_number(rmse), "mae", glia_json_number(distances / count), "r2",
                     glia_json_number(1 - ratio * ratio));
}

bool glia_values_score(const job *j, regression *r, double *predictions, bool full, json_t *scores, glia_error *error) {
    double mean = glia_json_get_number(json_object_get(j->record, "values"), "mean", 0);
    free(r->predictions);
    r->predictions = predictions;
    return predictions && glia_json_merge(scores, scores_of(r->targets, j->held_out, predictions, 0), error) &&
           (!full || glia_json_set(scores, "baseline", scores_of(r->targets, j->held_out, NULL, mean), error));
}

bool glia_values_report(const job *j, const regression *r, page *p, glia_error *error) {
    size_t count = j->held_out.count;
    if (!count)
        return true;
    double *truths = glia_allocate(2 * count, sizeof *truths, error), ends[2] = {INFINITY, -INFINITY};
    if (!truths)
        return false;
    double *residuals = truths + count;
    for (size_t i = 0; i < count; i++) {
        truths[i] = r->targets[j->held_out.items[i]];
        residuals[i] = truths[i] - r->predictions[i];
        ends[0] = fmin(ends[0], r->predictions[i]);
        ends[1] = fmax(ends[1], r->predictions[i]);
    }
    series fit[] = {{NULL, truths, r->predictions, count, SERIES_POINTS}, {NULL, ends, ends, 2, SERIES_GUIDE}};
    series misses[] = {{NULL, r->predictions, residuals, count, SERIES_POINTS},
                       {NULL, ends, (double[]){0, 0}, 2, SERIES_GUIDE}};
    glia_page_heading(p, "Predictions on the validation data");
    glia_page_chart(p, (chart){"Predicted against true", "true", "predicted", fit, COUNT_OF(fit)});
    glia_page_chart(p, (chart){"Residuals", "predicted", "true − predicted", misses, COUNT_OF(misses)});
    free(truths);
    return true;
}

void glia_values_free(regression *r) {
    free(r->predictions);
    r->predictions = NULL;
}
