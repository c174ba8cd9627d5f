/* The record of classes, their weights, the loss and its targets. */
#include "tasks/classify/classes.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/number.h"
#include "base/random.h"
#include "data/table/vocabulary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const glia_setting glia_class_settings[] = {
    {"class_weights", GLIA_SETTING_TEXT, "none", "of each class in the loss: none, balanced, or such as cat:2,dog:0.5"},
    {"smoothing", GLIA_SETTING_NUMBER, NULL, "the share of each label that is spread over all classes", 0, 0.99},
    {0},
};

size_t glia_classes_count(const job *j) {
    const json_t *classes = json_object_get(j->record, "classes");
    return classes ? json_array_size(classes) : (size_t)j->problem.outputs;
}

const char *glia_classes_name(const job *j, size_t index) {
    return json_string_value(json_array_get(json_object_get(j->record, "classes"), index));
}

bool glia_classes_bind(const job *j, const char *const *names, size_t count, int32_t *indices, glia_error *error) {
    name_set known = {0};
    size_t classes = glia_classes_count(j);
    int32_t *firsts = glia_allocate(classes, sizeof *firsts, error); /* published weights may repeat a name */
    bool ok = firsts != NULL;
    for (size_t i = classes; ok && i-- > 0;) {
        int64_t place = glia_names_add(&known, glia_classes_name(j, i), error);
        if ((ok = place >= 0))
            firsts[place] = (int32_t)i;
    }
    for (size_t i = 0; ok && i < count; i++) {
        json_t *recorded = glia_json_text(names[i]);
        int64_t place = recorded ? glia_names_find_value(&known, json_string_value(recorded)) : -1;
        indices[i] = place < 0 ? -1 : firsts[place];
        ok = recorded || glia_fail_memory(error);
        json_decref(recorded);
    }
    glia_names_free(&known);
    free(firsts);
    return ok;
}

static bool has_several(const job *j) {
    return json_is_true(json_object_get(j->record, "several"));
}

static bool is_weighted(const job *j) {
    return strcmp(glia_settings_text(j->settings, "class_weights", "none"), "none") != 0;
}

/* ---- Weights ---- */

static bool parse_weights(const job *j, const char *text, float *weights, glia_error *error) {
    char *copy = glia_format(error, "%s", text), *rest = copy, *end = NULL;
    bool ok = copy != NULL;
    for (char *name; ok && (name = strsep(&rest, ","));) {
        char *colon = strrchr(name += strspn(name, " "), ':');
        double weight = colon ? glia_read_number(colon + 1, &end) : NAN;
        if (!(weight >= 0 && weight <= 1e9) || end == colon + 1 || end[strspn(end, " ")]) {
            ok = glia_fail(error, GLIA_ERROR_ARGUMENT,
                           "class_weights is \"%s\"; expected none, balanced, or such as cat:2,dog:0.5", text);
            break;
        }
        *colon = '\0';
        int32_t index;
        if (!glia_classes_bind(j, (const char *[]){name}, 1, &index, error))
            ok = false;
        else if (index < 0)
            ok = glia_fail(error, GLIA_ERROR_ARGUMENT, "class_weights names \"%s\", which is not a class", name);
        else
            weights[index] = (float)weight;
    }
    free(copy);
    return ok;
}

/* Balanced classes count equally. With several labels, each label's examples count as much as those without it. */
static bool weigh(job *j, classification *c, const size_t *counts, size_t classes, glia_error *error) {
    const char *text = glia_settings_text(j->settings, "class_weights", "");
    bool balanced = strcmp(text, "balanced") == 0;
    if (!(c->weights = glia_allocate(classes, sizeof *c->weights, error)))
        return false;
    for (size_t i = 0; i < classes; i++) {
        double share = fmax(1, (double)counts[i]) / (double)j->train.count;
        c->weights[i] = (float)(!balanced    ? 1
                                : c->several ? fmax(1, (1 - share) / share)
                                             : 1 / (share * (double)classes));
    }
    j->score = "macro_f1"; /* accuracy would pick the epoch that favours the common classes again */
    return balanced || parse_weights(j, text, c->weights, error);
}

static void remark_on_balance(const job *j, const size_t *counts, size_t classes) {
    enum { LOPSIDED = 10 };
    size_t rarest = 0, commonest = 0;
    for (size_t i = 0; i < classes; i++) {
        rarest = counts[i] < counts[rarest] ? i : rarest;
        commonest = counts[i] > counts[commonest] ? i : commonest;
    }
    if (counts[commonest] >= LOPSIDED * counts[rarest])
        glia_say(j->monitor,
                 "\"%s\" has %zu %s and \"%s\" has %zu; --set class_weights=balanced makes them count equally.",
                 glia_classes_name(j, commonest), counts[commonest], j->task->unit, glia_classes_name(j, rarest),
                 counts[rarest]);
}

/* ---- The record ---- */

static bool record_names(job *j, const char *const *names, const size_t *counts, size_t count, glia_error *error) {
    bool ok = glia_json_merge(
                  j->record, json_pack("{s[]s[]sI}", "classes", "class_counts", "examples", (json_int_t)j->train.count),
                  error) &&
              glia_json_set(j->facts, "classes", json_array(), error);
    for (size_t i = 0; ok && i < count; i++) {
        j->fingerprint = hash_bytes(j->fingerprint, names[i], strlen(names[i]));
        ok = glia_json_append(json_object_get(j->record, "classes"), glia_json_text(names[i]), error) &&
             glia_json_append(json_object_get(j->record, "class_counts"), json_integer((json_int_t)counts[i]), error) &&
             glia_json_append(
                 json_object_get(j->facts, "classes"),
                 json_pack("{sssI}", "class", glia_classes_name(j, i), "training_examples", (json_int_t)counts[i]),
                 error);
    }
    return ok;
}

bool glia_classes_record(job *j, classification *c, const char *const *names, size_t count, glia_error *error) {
    if (count < 2)
        return glia_fail(error, GLIA_ERROR_DATA, "there is %s%s%s, and classifying needs two or more",
                         count ? "only one class, \"" : "no class", count ? names[0] : "", count ? "\"" : "");
    j->problem.outputs = (int)count;
    size_t *counts = glia_allocate(count, sizeof *counts, error);
    if (!counts)
        return false;
    for (const size_t *example = j->train.items; example < j->train.items + j->train.count; example++)
        if (c->several) {
            j->fingerprint = hash_bytes(j->fingerprint, c->several + *example * count, count);
            for (size_t i = 0; i < count; i++)
                counts[i] += c->several[*example * count + i];
        } else if (c->labels[*example] >= 0) {
            counts[c->labels[*example]]++;
        }
    if (c->several)
        j->score = "micro_f1";
    bool ok = record_names(j, names, counts, count, error) &&
              (c->several ? glia_json_set(j->record, "several", json_true(), error)
                          : glia_job_settle(j, "smoothing", &j->recipe.smoothing, error)) &&
              (!is_weighted(j) || weigh(j, c, counts, count, error));
    if (ok && !is_weighted(j) && !c->several)
        remark_on_balance(j, counts, count);
    free(counts);
    return ok;
}

void glia_classes_free(classification *c) {
    free(c->weights);
    free(c->probabilities);
    *c = (classification){0};
}

/* ---- The loss ---- */

static glia_loss loss_of(const job *j, glia_tensor *logits, glia_tensor *targets, glia_tensor *weights) {
    return has_several(j) ? glia_binary_cross_entropy(logits, targets, weights)
                          : glia_cross_entropy(logits, targets, weights, j->recipe.smoothing);
}

glia_loss glia_classes_build(job *j, glia_scope scope, glia_tensor *input) {
    glia_built built = glia_job_network(j, scope, input);
    if (built.logits && (glia_shape_of(built.logits).rank != 2 || glia_dim(built.logits, 1) != j->problem.outputs))
        glia_graph_fail(scope.graph, "%s must give logits of [batch, %d]", j->network->name, j->problem.outputs);
    glia_output("logits", built.logits);
    if (!scope.training)
        return (glia_loss){0};
    char dims[32] = "batch";
    if (has_several(j))
        snprintf(dims, sizeof dims, "batch,%d", j->problem.outputs);
    glia_tensor *targets = glia_input(scope.graph, "labels", has_several(j) ? GLIA_FLOAT32 : GLIA_INT32, dims);
    glia_tensor *weights = is_weighted(j) ? glia_input(scope.graph, "weights", GLIA_FLOAT32, dims) : NULL;
    glia_loss loss = loss_of(j, built.logits, targets, weights);
    for (size_t i = 0; i < GLIA_MAX_SIDES; i++)
        if (built.sides[i].logits)
            loss.sum = glia_add(
                loss.sum, glia_scale(loss_of(j, built.sides[i].logits, targets, weights).sum, built.sides[i].weight));
    return loss;
}

bool glia_classes_fill(const job *j, const classification *c, batch *b, glia_error *error) {
    if (!b->training)
        return true;
    bool several = has_several(j);
    size_t classes = (size_t)j->problem.outputs;
    glia_shape shape = {several ? 2 : 1, {(int64_t)b->count, several ? (int64_t)classes : 0}};
    float *weights = NULL;
    void *targets = glia_batch_add(b, "labels", several ? GLIA_FLOAT32 : GLIA_INT32, shape, error);
    if (!targets || (is_weighted(j) && !(weights = glia_batch_add(b, "weights", GLIA_FLOAT32, shape, error))))
        return false;
    for (size_t i = 0; b->examples && !several && i < b->count; i++) {
        int32_t label = ((int32_t *)targets)[i] = c->labels[b->examples[i]];
        if (weights)
            weights[i] = label < 0 ? 0 : c->weights[label];
    }
    for (size_t i = 0; b->examples && several && i < b->count * classes; i++) {
        bool applies = c->several[b->examples[i / classes] * classes + i % classes];
        ((float *)targets)[i] = applies;
        if (weights)
            weights[i] = applies ? c->weights[i % classes] : 1;
    }
    return true;
}
