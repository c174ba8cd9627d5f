/* A job's life, and the graphs and batches that it runs. */
#include "train/job.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/shape.h"
#include "base/system.h"
#include "graph/context.h"
#include "nn/optimizers.h"
#include "nn/replay.h"
#include "train/imported.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_BATCH = 16, LARGEST_INFERENCE_BATCH = 1024 };

static void begin_trained(job *j) {
    const json_t *problem = json_object_get(j->record, "problem");
    json_unpack((json_t *)problem, "{s?is?is?is?i}", "channels", &j->problem.channels, "height", &j->problem.height,
                "width", &j->problem.width, "outputs", &j->problem.outputs);
    const char *trained_batch = glia_json_get_text(json_object_get(j->record, "settings"), "batch", NULL);
    j->recipe.batch = trained_batch ? (int)min64(max64(strtol(trained_batch, NULL, 10), 1), INT32_MAX) : USUAL_BATCH;
    if (runs_one_at_a_time(j->record))
        j->recipe.batch = 1;
}

static bool begin_untrained(job *j, const char *device, glia_error *error) {
    j->record = json_pack("{ssss}", "task", j->task->name, "input", j->task->input);
    if (!j->record)
        return glia_fail_memory(error);
    if (!glia_settings_fill(j->settings, glia_run_settings, error))
        return false;
    j->seed = (uint64_t)glia_settings_integer(j->settings, "seed", 0);
    return (j->store = glia_store_create((glia_store_options){device, j->seed}, error)) != NULL;
}

bool glia_job_begin(job *j, const task *t, const glia_settings *settings, glia_options options, glia_error *error) {
    j->task = t;
    j->score = t->main_score;
    j->monitor = options.monitor;
    bool ok = (j->own = glia_allocate(1, sizeof *j->own, error)) &&
              (j->own->given = glia_settings_create(settings, error)) &&
              (j->settings = glia_settings_create(settings, error)) &&
              ((j->facts = json_object()) || glia_fail_memory(error));
    for (size_t i = 0; ok && i < TASK_LISTS; i++)
        ok = glia_settings_fill(j->settings, t->settings[i], error);
    if (j->trained)
        begin_trained(j);
    return ok && (j->trained || begin_untrained(j, options.device, error)) &&
           (j->context = glia_context_create(j->store, (glia_context_options){.threads = options.threads}, error));
}

void glia_job_end(job *j) {
    if (j->state)
        j->task->free(j->state);
    glia_context_free(j->context);
    if (j->own) {
        glia_runner_free(&j->own->inference);
        glia_graph_free(j->own->head_graph);
        glia_source_close(&j->own->source);
        glia_settings_free(j->own->given);
        free(j->own->feature_cache);
        free(j->own);
    }
    if (!j->trained) {
        glia_graph_free(j->graph);
        glia_store_free(j->store);
        json_decref(j->record);
    }
    glia_settings_free(j->settings);
    glia_notes_free(&j->notes);
    json_decref(j->facts);
    free(j->train.items);
    free(j->held_out.items);
    *j = (job){0};
}

/* ---- Graphs ---- */

static glia_built build_imported(const job *j, glia_scope scope, glia_blueprint blueprint) {
    const glia_tensor *theirs = glia_imported_features(j->trained ? j->graph : j->own->source.whole.graph);
    glia_tensor *features =
        theirs ? glia_replay(scope, theirs) : glia_graph_fail(scope.graph, "the network is no classifier");
    return (glia_built){glia_network_head(j->network, scope, features, blueprint), features};
}

glia_built glia_job_network(job *j, glia_scope scope, glia_tensor *input) {
    glia_blueprint blueprint = {j->problem, j->settings};
    if (j->own->feature_width) {
        char dims[32];
        snprintf(dims, sizeof dims, "batch,%zu", j->own->feature_width);
        glia_tensor *features = glia_input(scope.graph, "features", GLIA_FLOAT32, dims);
        return (glia_built){glia_network_head(j->network, scope, features, blueprint), features};
    }
    glia_built built = j->network == &glia_imported_network ? build_imported(j, scope, blueprint)
                                                            : glia_network_build(j->network, scope, input, blueprint);
    j->own->rival = built.rival;
    if (scope.graph == j->graph)
        j->own->features = built.features;
    if (scope.frozen)
        memset(built.sides, 0, sizeof built.sides);
    return built;
}

static bool build_inference(job *j, glia_graph **graph, glia_error *error) {
    if (!(*graph = glia_graph_create(j->store, error)))
        return false;
    j->task->build(j, (glia_scope){.graph = *graph});
    return glia_graph_check(*graph, error);
}

bool glia_job_build(job *j, glia_error *error) {
    return build_inference(j, &j->graph, error);
}

static glia_tensor *build_turn(const job *j, glia_loss loss, glia_optimizer optimizer, shared_step **shared) {
    glia_tensor *output = NULL;
    if (!j->ranks)
        return glia_minimize(glia_loss_mean(loss), optimizer);
    *shared = glia_shared_step_build(j->ranks, loss, optimizer, &output);
    return output;
}

static void build_rival(const job *j, runner *r) {
    glia_optimizer optimizer = j->recipe.optimizer;
    optimizer.average = 0;
    r->rival.output = build_turn(j, j->own->rival, optimizer, &r->rival.shared);
    learned_weights own = glia_learned_weights(j->own->rival.sum, optimizer);
    for (size_t i = 0; i < own.count; i++)
        own.weights[i]->node->learned = false;
    for (const named_output *output = r->graph->outputs; output; output = output->next) {
        if (strncmp(output->name, HANDED_PREFIX, strlen(HANDED_PREFIX)) != 0)
            continue;
        if (r->handed == MAX_HANDED) {
            glia_graph_fail(r->graph, "at most %d tensors can be handed over", MAX_HANDED);
            return;
        }
        r->receivers[r->handed] = glia_find_input(r->graph, output->name);
        r->outputs[++r->handed] = output->tensor;
    }
}

bool glia_runner_for_training(job *j, runner *r, glia_error *error) {
    *r = (runner){.graph = glia_graph_create(j->store, error), .training = true};
    if (!r->graph)
        return false;
    glia_loss loss =
        j->task->build(j, (glia_scope){.graph = r->graph, .training = true, .frozen = j->problem.head_only});
    if (j->own->rival.sum)
        build_rival(j, r);
    r->output = build_turn(j, loss, j->recipe.optimizer, &r->shared);
    return glia_graph_check(r->graph, error);
}

static bool take_turn(const job *j, shared_step *shared, const glia_call *call, glia_array *results, float *loss,
                      glia_error *error) {
    if (shared)
        return glia_shared_step_take(shared, j->context, call, results, loss, error);
    if (!glia_run(j->context, call, results, error))
        return false;
    *loss = *(const float *)results->data;
    return true;
}

bool glia_runner_step(job *j, runner *r, float *loss, glia_error *error) {
    glia_array results[1 + MAX_HANDED];
    if (!take_turn(j, r->shared, &r->call, results, loss, error))
        return false;
    for (size_t i = 0; i < r->handed; i++)
        r->feeds[r->call.feed_count + i].values = results[1 + i];
    r->rival.call.learning_rate = r->call.learning_rate;
    r->rival.call.step = r->call.step;
    r->rival.call.first_example = r->call.first_example;
    return !r->rival.output || take_turn(j, r->rival.shared, &r->rival.call, results, &(float){0}, error);
}

void glia_runner_free(runner *r) {
    glia_shared_step_free(r->shared);
    glia_shared_step_free(r->rival.shared);
    if (r->training)
        glia_graph_free(r->graph);
    for (size_t i = 0; i < MAX_FEEDS; i++)
        free(r->batch.arrays[i].memory);
    *r = (runner){0};
}

/* ---- Batches ---- */

void *glia_batch_add(batch *b, const char *name, glia_type type, glia_shape shape, glia_error *error) {
    int64_t count = glia_shape_count(shape);
    if (b->array_count == MAX_FEEDS || count < 0) {
        glia_error_set(error, GLIA_ERROR_ARGUMENT, "a batch cannot hold \"%s\" %s", name, glia_shape_text(shape).text);
        return NULL;
    }
    struct batch_array *array = &b->arrays[b->array_count++];
    size_t bytes = b->examples ? (size_t)count * glia_type_size(type) : 0;
    if (!glia_grow(&array->memory, &array->capacity, bytes + 1, 1, error))
        return NULL;
    array->name = name;
    array->values = (glia_array){type, shape, array->memory};
    return array->memory;
}

static bool fill_features(const job *j, batch *b, glia_error *error) {
    size_t width = j->own->feature_width;
    float *rows =
        glia_batch_add(b, "features", GLIA_FLOAT32, (glia_shape){2, {(int64_t)b->count, (int64_t)width}}, error);
    for (size_t i = 0; rows && b->examples && i < b->count; i++)
        memcpy(rows + i * width, j->own->feature_cache + b->examples[i] * width, width * sizeof *rows);
    return rows != NULL;
}

bool glia_runner_fill(job *j, runner *r, const size_t *examples, size_t count, uint64_t key, glia_error *error) {
    batch *b = &r->batch;
    b->examples = examples;
    b->count = count;
    b->training = r->training;
    b->targets_only = j->own->feature_width && r->graph != j->graph;
    b->key = key;
    b->array_count = 0;
    if (!j->task->fill(j, b, error) || (b->targets_only && !fill_features(j, b, error)))
        return false;
    r->outputs[0] = r->output;
    r->call = (glia_call){r->feeds, b->array_count, r->outputs, 1 + r->handed, .seed = j->seed};
    r->rival.call = (glia_call){r->feeds, b->array_count + r->handed, &r->rival.output, 1, .seed = j->seed};
    for (size_t i = 0; i < r->handed; i++) {
        glia_feed *feed = &r->feeds[b->array_count + i];
        *feed = (glia_feed){r->receivers[i], {GLIA_FLOAT32, glia_shape_of(r->receivers[i])}};
        feed->values.shape.dims[0] = (int64_t)count;
    }
    for (size_t i = 0; i < b->array_count; i++) {
        r->feeds[i] = (glia_feed){glia_find_input(r->graph, b->arrays[i].name), b->arrays[i].values};
        if (!r->feeds[i].input)
            return glia_fail(error, GLIA_ERROR_DATA, "the model's graph has no input \"%s\"", b->arrays[i].name);
    }
    return true;
}

static bool measure(job *j, runner *r, size_t count, double *bytes, glia_error *error) {
    size_t planned, rivals = 0;
    if (!glia_runner_fill(j, r, NULL, count, 0, error) || !glia_measure(j->context, &r->call, &planned, error) ||
        (r->rival.output && !glia_measure(j->context, &r->rival.call, &rivals, error)))
        return false;
    *bytes = (double)planned + (double)rivals;
    for (size_t i = 0; i < r->call.feed_count; i++)
        *bytes += (double)glia_shape_count(r->feeds[i].values.shape) * (double)glia_type_size(r->feeds[i].values.type);
    return true;
}

bool glia_runner_check_memory(job *j, runner *r, size_t count, double more, double *bytes, glia_error *error) {
    double available = (double)glia_context_available(j->context), smaller;
    if (!measure(j, r, count, bytes, error))
        return false;
    if (*bytes + more <= available)
        return true;
    size_t fitting = 1;
    while (fitting * 2 < count)
        fitting *= 2;
    for (; fitting > 0; fitting /= 2) {
        if (!measure(j, r, fitting, &smaller, error))
            return false;
        if (smaller + more <= available * 0.9)
            break;
    }
    char advice[96] = "even --batch 1 would not fit, so choose a smaller network or size";
    if (fitting)
        snprintf(advice, sizeof advice, "--batch %zu would fit", fitting);
    return glia_fail(error, GLIA_ERROR_MEMORY, "a batch of %zu needs %.0f MB and %.0f MB are free; %s", count,
                     (*bytes + more) / 1e6, available / 1e6, advice);
}

/* ---- Inference ---- */

/* Fills one row of `*rows` per example, allocating them once their width is known. */
static bool infer(job *j, example_list examples, glia_tensor *output, const char *work, float **rows, size_t *width,
                  glia_error *error) {
    runner *r = &j->own->inference;
    r->graph = glia_graph_of(output);
    r->output = output;
    portion part = glia_ranks_part(j->ranks, examples.count);
    for (size_t done = 0, count; done < part.count; done += count) {
        count = (size_t)min64(min64(j->recipe.batch, LARGEST_INFERENCE_BATCH), (int64_t)(part.count - done));
        glia_array result;
        if (!glia_progress(j->monitor, work, j->task->unit, (int64_t)done, (int64_t)part.count, error) ||
            !glia_runner_fill(j, r, examples.items + part.first + done, count, 0, error) ||
            !glia_run(j->context, &r->call, &result, error))
            return false;
        size_t values = (size_t)glia_shape_count(result.shape);
        if (done == 0)
            *width = values / count;
        if (result.type != GLIA_FLOAT32 || result.shape.rank == 0 || result.shape.dims[0] != (int64_t)count ||
            values != count * *width)
            return glia_fail(error, GLIA_ERROR_DATA, "the network gives %s %s for %zu examples",
                             glia_type_name(result.type), glia_shape_text(result.shape).text, count);
        if (done == 0 && !(*rows = glia_allocate(examples.count, *width * sizeof **rows, error)))
            return false;
        memcpy(*rows + (part.first + done) * *width, result.data, values * sizeof **rows);
    }
    return !j->ranks || (glia_ranks_follow(j->ranks, width, sizeof *width, error) &&
                         (*rows || (*rows = glia_allocate(examples.count, *width * sizeof **rows, error))) &&
                         glia_ranks_gather(j->ranks, *rows, part.count * *width * sizeof **rows, error));
}

float *glia_job_infer(job *j, example_list examples, const char *output, size_t *width, glia_error *error) {
    const glia_graph *graph = j->own->head_graph ? j->own->head_graph : j->graph;
    glia_tensor *wanted = glia_find_output(graph, output);
    float *rows = NULL;
    if (!wanted)
        glia_error_set(error, GLIA_ERROR_DATA, "the model's graph has no output \"%s\"", output);
    else if (infer(j, examples, wanted, j->trained ? "scoring" : "validating", &rows, width, error))
        return rows;
    free(rows);
    return NULL;
}

bool glia_job_plan_features(job *j, glia_error *error) {
    struct job_private *own = j->own;
    if (!j->problem.head_only || glia_backbone_setting(j->network))
        return true;
    if (!own->features)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s has no separate head, so it cannot be frozen",
                         j->network->name);
    int64_t width = glia_dim(own->features, 1);
    if (j->augments || width <= 0 ||
        (double)own->example_count * (double)width * sizeof(float) > (double)glia_available_memory() / 2)
        return true;
    own->feature_width = (size_t)width;
    return build_inference(j, &own->head_graph, error);
}

bool glia_job_compute_features(job *j, glia_error *error) {
    struct job_private *own = j->own;
    if (!own->feature_width)
        return true;
    example_list all = {glia_allocate(own->example_count, sizeof *all.items, error), own->example_count};
    for (size_t i = 0; all.items && i < all.count; i++)
        all.items[i] = i;
    size_t width;
    bool ok = all.items && infer(j, all, own->features, "computing features", &own->feature_cache, &width, error);
    free(all.items);
    return ok;
}
