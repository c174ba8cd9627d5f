/* Describing a model or a network. */
#include "tasks/inspect.h"

#include "base/error.h"
#include "data/pretrained.h"
#include "graph/graph.h"
#include "tasks/table.h"
#include "train/summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A folder that happens to share a network's name hides it only if it holds a model. */
static bool names_model(const char *name) {
    char *inside = glia_format(NULL, "%s/" MODEL_FILE_NAME, name);
    bool is_run = inside && access(inside, F_OK) == 0;
    free(inside);
    return is_run || (!glia_catalogue_find(NULL, name, NULL) &&
                      (glia_is_hub_name(name) || strpbrk(name, "./") || access(name, F_OK) == 0));
}

static bool imagine(job *j, glia_error *error) {
    return !j->task->imagine || j->task->imagine(j, error);
}

static bool open_network(job *j, const char *name, const glia_setting *bare, glia_options options, glia_error *error) {
    const glia_network *network = glia_catalogue_find(NULL, name, error);
    const task *t = network ? glia_task_find(network->task, glia_input_kind_name(network->input), error) : NULL;
    glia_settings *settings = t ? glia_settings_from_pairs(options.settings, error) : NULL;
    bool ok =
        settings && glia_job_begin(j, t, settings, options, error) && glia_settings_fill(j->settings, bare, error);
    glia_settings_free(settings);
    if (!ok)
        return false;
    j->own->call_settings = bare;
    j->network = network;
    j->problem = network->paper_problem;
    j->problem.size_chosen = true;
    j->problem.outputs = (int)glia_settings_integer(j->settings, "classes", j->problem.outputs);
    return imagine(j, error) && glia_job_choose(j, NULL, error) && glia_job_record(j, error) &&
           glia_job_build(j, error);
}

bool glia_subject_open(subject *s, const char *name, const glia_setting *more, const glia_setting *bare,
                       glia_options options, glia_error *error) {
    const task *t;
    if (!names_model(name))
        return open_network(&s->job, name, bare, options, error);
    return (s->model = glia_open_with_task(name, options, more, &t, error)) &&
           glia_job_for_model(&s->job, s->model, t, options, error) && imagine(&s->job, error);
}

bool glia_subject_forward(subject *s, glia_error *error) {
    s->runner.graph = s->job.graph;
    const char *name = s->job.task->output ? s->job.task->output : "logits";
    for (const named_output *output = s->job.graph->outputs; output; output = output->next)
        if (glia_is_one_of(output->name, strlen(output->name), name))
            s->runner.output = output->tensor;
    return s->runner.output || glia_fail(error, GLIA_ERROR_DATA, "the model's graph has no output \"%s\"", name);
}

void glia_subject_close(subject *s) {
    glia_runner_free(&s->runner);
    glia_job_end(&s->job);
    glia_model_free(s->model);
}

json_t *glia_shape_json(glia_shape shape, int skipped) {
    char text[24 * GLIA_MAX_RANK] = "";
    for (int axis = skipped; axis < shape.rank; axis++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%" PRId64, *text ? "x" : "", shape.dims[axis]);
    return json_string(*text ? text : "1");
}

/* ---- info ---- */

typedef struct {
    json_t *rows;
    json_int_t parameters;
    double operations;
    bool failed;
} layer_list;

/* The nodes of one layer, such as a product and its bias, make one row. */
static void add_layer(const glia_layer *layer, void *user) {
    layer_list *list = user;
    list->parameters += layer->parameters;
    list->operations += layer->operations;
    if (!layer->parameters && (strcmp(layer->op, "reshape") == 0 || strcmp(layer->op, "permute") == 0))
        return;
    json_t *last = json_array_get(list->rows, json_array_size(list->rows) - 1);
    json_int_t parameters = layer->parameters, operations = (json_int_t)layer->operations;
    if (*layer->name && strcmp(layer->name, glia_json_get_text(last, "name", "")) == 0) {
        parameters += json_integer_value(json_object_get(last, "parameters"));
        operations += json_integer_value(json_object_get(last, "operations"));
    } else if (!glia_json_append(list->rows,
                                 last = json_pack("{soss}", "name", glia_json_text(layer->name), "op", layer->op),
                                 NULL)) {
        last = NULL;
    }
    list->failed |= !glia_json_merge(last,
                                     json_pack("{sosIsI}", "shape", glia_shape_json(layer->shape, 1), "parameters",
                                               parameters, "operations", operations),
                                     NULL);
}

static bool add_layers(subject *s, json_t *info, glia_error *error) {
    layer_list list = {json_array()};
    bool ok =
        glia_subject_forward(s, error) && glia_runner_fill(&s->job, &s->runner, NULL, 1, 0, error) &&
        glia_describe(&s->runner.call, add_layer, &list, error) && (!list.failed || glia_fail_memory(error)) &&
        glia_json_merge(info,
                        json_pack("{sosIsIsO}", "input_shape", glia_shape_json(s->runner.feeds[0].values.shape, 1),
                                  "parameters", list.parameters, "operations", (json_int_t)list.operations, "layers",
                                  list.rows),
                        error);
    json_decref(list.rows);
    return ok;
}

/* A recipe's values follow from the data, so a bare network has none to show. */
static bool add_keys(const job *j, json_t *info, glia_error *error) {
    const glia_setting *lists[JOB_LISTS];
    glia_job_lists(j, lists);
    const char *const facts[][2] = {
        {"summary", j->network->summary}, {"paper", j->network->paper}, {"pretrained", j->network->pretrained.source}};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(facts); i++)
        ok = !facts[i][1] || glia_json_set(info, facts[i][0], json_string(facts[i][1]), error);
    ok = ok && glia_json_set(info, "keys", json_array(), error);
    for (size_t i = 0; i < JOB_LISTS; i++)
        for (const glia_setting *setting = lists[i]; ok && setting && setting->key; setting++)
            ok = glia_json_append(json_object_get(info, "keys"),
                                  json_pack("{sssoso}", "key", setting->key, "default",
                                            glia_json_optional(setting->fallback), "help",
                                            json_sprintf("%s%s%s", setting->help, setting->choices ? ": " : "",
                                                         setting->choices ? setting->choices : "")),
                                  error);
    return ok;
}

static bool add_trained(job *j, json_t *info, glia_error *error) {
    static const char *const keys[] = {"classes", "epoch", "validation", "settings"};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(keys); i++) {
        json_t *value = json_object_get(j->record, keys[i]);
        ok = !value || glia_json_set(info, keys[i], json_incref(value), error);
    }
    return ok && (!j->task->describe || j->task->describe(j, info, error));
}

glia_summary *glia_info(const char *name, glia_options options, glia_error *error) {
    static const glia_setting bare[] = {BARE_CLASSES_SETTING, {0}};
    subject s = {0};
    job *j = &s.job;
    json_t *info = json_object();
    bool ok = glia_subject_open(&s, name, NULL, bare, options, error) &&
              glia_json_merge(info,
                              json_pack("{ssssss}", "network", glia_json_get_text(j->record, "network", ""), "task",
                                        j->task->name, "input", j->task->input),
                              error) &&
              add_layers(&s, info, error) && (s.model ? add_trained(j, info, error) : add_keys(j, info, error));
    glia_subject_close(&s);
    return glia_summary_of(info, ok, error);
}
