/* Runs a catalogue network on given weights and batches, so that Python can compare it with PyTorch.
 *
 *     oracle_probe gradients|steps NETWORK IN.safetensors OUT.safetensors [KEY=VALUE...]
 *
 * IN holds the weights, "images.N" and int32 "labels.N" for each batch N, and the metadata "classes". `gradients`
 * writes "logits", "training_logits" and each weight's gradient under its name. `steps` takes a step of SGD on each
 * batch, with the settings "lr", "momentum" and "weight_decay", and writes "loss.N". */
#include "base/error.h"
#include "base/memory.h"
#include "formats/json.h"
#include "formats/safetensors.h"

#include <glia/catalogue.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const glia_network *network;
    glia_settings *settings;
    safetensors file;
    glia_store *store, *results;
    glia_graph *graph;
    glia_context *context;
    glia_tensor *images, *labels;
    region memory;
    glia_error error;
} probe;

/* Untouched, with no data, if the file has no such tensor. */
static glia_array read_batch(probe *p, const char *kind, int number) {
    const stored_tensor *stored =
        glia_safetensors_find(&p->file, glia_region_format(&p->memory, "%s.%d", kind, number));
    glia_array values = {0};
    if (stored && glia_safetensors_read(&p->file, stored, &values, &p->error)) {
        void *copy = glia_region_allocate(&p->memory, stored->size, 1);
        values.data = copy ? memcpy(copy, values.data, stored->size) : NULL;
    }
    return values;
}

static glia_tensor *logits(probe *p, bool training) {
    glia_blueprint blueprint = {.settings = p->settings};
    blueprint.problem.outputs = (int)strtol(glia_json_get_text(p->file.metadata, "classes", "0"), NULL, 10);
    glia_scope scope = {.graph = p->graph, .training = training};
    return glia_network_build(p->network, scope, p->images, blueprint).logits;
}

static glia_tensor *loss(probe *p, glia_tensor *training_logits) {
    return glia_loss_mean(glia_cross_entropy(training_logits, p->labels, NULL, 0));
}

static bool run(probe *p, int batch, glia_tensor *const *outputs, const char *const *names, size_t count) {
    glia_feed feeds[] = {{p->images, read_batch(p, "images", batch)}, {p->labels, read_batch(p, "labels", batch)}};
    glia_call call = {feeds, COUNT_OF(feeds), outputs,
                      count, .step = batch,   .learning_rate = (float)glia_settings_number(p->settings, "lr", 0)};
    glia_array *results = glia_region_allocate(&p->memory, count, sizeof *results);
    bool ok = results && glia_graph_check(p->graph, &p->error) && glia_run(p->context, &call, results, &p->error);
    for (size_t i = 0; ok && i < count; i++)
        ok = glia_store_write(p->results, names[i], results[i], &p->error);
    return ok;
}

static bool gradients(probe *p) {
    if (!run(p, 0, (glia_tensor *[]){logits(p, false)}, (const char *[]){"logits"}, 1))
        return false;
    size_t entries = glia_store_count(p->store), count = 0;
    if (entries != p->file.count)
        return glia_fail(&p->error, GLIA_ERROR_DATA, "the file lacks %s",
                         glia_store_entry(p->store, p->file.count).name);

    glia_tensor **weights = glia_region_allocate(&p->memory, entries, sizeof *weights);
    glia_tensor **outputs = glia_region_allocate(&p->memory, entries + 1, sizeof *outputs);
    const char **names = glia_region_allocate(&p->memory, entries + 1, sizeof *names);
    if (!weights || !outputs || !names)
        return glia_fail_memory(&p->error);
    for (size_t i = 0; i < entries; i++) {
        glia_entry entry = glia_store_entry(p->store, i);
        if (entry.role == GLIA_WEIGHT) {
            names[count] = entry.name;
            weights[count++] = glia_parameter((glia_scope){.graph = p->graph}, entry.name, entry.shape, (glia_init){0});
        }
    }
    names[count] = "training_logits";
    outputs[count] = logits(p, true);
    glia_gradients(loss(p, outputs[count]), weights, outputs, count);
    return run(p, 0, outputs, names, count + 1);
}

static bool steps(probe *p) {
    glia_optimizer sgd = {.momentum = (float)glia_settings_number(p->settings, "momentum", 0),
                          .weight_decay = (float)glia_settings_number(p->settings, "weight_decay", 0),
                          .decay_vectors = true};
    glia_tensor *step = glia_minimize(loss(p, logits(p, true)), sgd);
    bool ok = true;
    for (int i = 0; ok && read_batch(p, "labels", i).data; i++)
        ok = run(p, i, &step, (const char *[]){glia_region_format(&p->memory, "loss.%d", i)}, 1);
    return ok;
}

static bool start(probe *p, const char *network, const char *path, char **settings) {
    glia_error *error = &p->error;
    bool ok = (p->network = glia_catalogue_find("classify", network, error)) &&
              (p->settings = glia_settings_create(NULL, error)) &&
              (p->store = glia_store_create((glia_store_options){0}, error)) &&
              (p->results = glia_store_create((glia_store_options){0}, error)) &&
              glia_safetensors_open(&p->file, path, error) && glia_safetensors_load(&p->file, p->store, error) &&
              (p->graph = glia_graph_create(p->store, error)) &&
              (p->context = glia_context_create(p->store, (glia_context_options){0}, error));
    for (; ok && *settings; settings++)
        ok = glia_settings_parse(p->settings, *settings, error);
    if (!ok)
        return false;
    const int64_t *dims = (glia_shape[]){read_batch(p, "images", 0).shape}->dims;
    const char *shape = glia_region_format(&p->memory, "batch,%d,%d,%d", (int)dims[1], (int)dims[2], (int)dims[3]);
    p->images = glia_input(p->graph, "images", GLIA_FLOAT32, shape);
    p->labels = glia_input(p->graph, "labels", GLIA_INT32, "batch");
    return true;
}

int main(int count, char **arguments) {
    probe p = {.error = {.message = "usage: oracle_probe gradients|steps NETWORK IN OUT [KEY=VALUE...]"}};
    bool ok = count >= 5 && start(&p, arguments[2], arguments[3], arguments + 5) &&
              (strcmp(arguments[1], "steps") ? gradients(&p) : steps(&p)) &&
              glia_safetensors_write(arguments[4], p.results, false, NULL, &p.error);
    if (!ok)
        (void)fprintf(stderr, "%s\n", p.error.message);
    glia_context_free(p.context);
    glia_graph_free(p.graph);
    glia_store_free(p.results);
    glia_store_free(p.store);
    glia_safetensors_close(&p.file);
    glia_settings_free(p.settings);
    glia_region_free(&p.memory);
    return !ok;
}
