#include "train/imported.h"

#include "base/error.h"
#include "base/monitor.h"
#include "data/image_settings.h"
#include "formats/onnx/import.h"
#include "ops/list.h"

#include <inttypes.h>
#include <string.h>

enum { USUAL_SIDE = 224, MOST_CLASSES = 1 << 20 };

/* Exporters fold batch norm into the weights, and without it a network bears only small steps. */
static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    if (!blueprint->problem.head_only)
        recipe->schedule.peak = fminf(recipe->schedule.peak, 1e-4F);
}

const glia_network glia_imported_network = {
    "classify",         "imported",         GLIA_INPUT_IMAGE, "a network from an ONNX file",
    .fixed_size = true, .head = "new_head", .tune = tune};

const glia_tensor *glia_imported_features(const glia_graph *graph) {
    const glia_tensor *logits = glia_find_output(graph, "logits"), *t = logits;
    if (t && !strcmp(t->node->op->name, "add"))
        t = t->node->in[0];
    return t && t->node->op == &glia_matmul_op && !t->node->attr.ints[0] ? t->node->in[0] : logits;
}

typedef struct {
    onnx_file file;
    const glia_settings *settings;
    const char *device;
    model_file *model;
    const char *input; /* the file's first */
    glia_shape shape;  /* of that */
    int type;
} reading;

static bool start_graph(reading *r, glia_error *error) {
    model_file *m = r->model;
    glia_graph_free(m->graph);
    glia_store_free(m->store);
    m->graph = NULL;
    return (m->store = glia_store_create((glia_store_options){r->device}, error)) &&
           (m->graph = glia_graph_create(m->store, error));
}

/* ---- glia's own ---- */

/* The exporter writes a string as it is and anything else as JSON. */
static bool read_record(reading *r, glia_error *error) {
    const GliaOnnx__ModelProto *m = r->file.model;
    bool ok = (r->model->record = json_object()) || glia_fail_memory(error);
    for (size_t i = 0; ok && m->producer_name && !strcmp(m->producer_name, "glia") && i < m->n_metadata_props; i++) {
        const char *key = m->metadata_props[i]->key, *text = m->metadata_props[i]->value;
        json_t *parsed = key && text ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
        ok = !key || !text || glia_json_set(r->model->record, key, parsed ? parsed : glia_json_text(text), error);
    }
    return ok;
}

/* Its graph normalises by itself. Images come planar in the file, and interleaved from glia's readers. */
static bool read_own(reading *r, glia_error *error) {
    onnx_binding binding = {.name_outputs = true};
    if (!start_graph(r, error))
        return false;
    const char *input = glia_json_get_text(r->model->record, "input", "");
    if ((!strcmp(input, "image") || !strcmp(input, "page")) && r->shape.rank == 4) {
        image_prep plain = {(int)max64(0, r->shape.dims[3]), (int)max64(0, r->shape.dims[2]), (int)r->shape.dims[1]};
        binding.input_name = r->input;
        binding.input = glia_image_input(r->model->graph, r->input, &plain);
    }
    glia_onnx_lower(&r->file, r->model->graph, binding);
    return glia_onnx_check(&r->file, r->model->graph, error);
}

/* ---- Other programs' ---- */

/* Whether the examples of a batch stay on the first axis, and apart from each other. */
static bool keeps_examples_apart(const glia_graph *graph) {
    for (size_t id = 0; id < graph->node_count; id++) {
        const node *n = graph->nodes[id];
        bool batched = false, fixed = false;
        for (int i = 0; i < n->input_count; i++)
            if (reads_values(n, i))
                *(glia_dim(n->in[i], 0) == GLIA_FREE ? &batched : &fixed) = true;
        if (batched && (glia_dim(n->out[0], 0) != GLIA_FREE || (n->op == &glia_concat_op && fixed) ||
                        ((n->op == &glia_softmax_op || n->op == &glia_concat_op) && !n->attr.ints[0])))
            return false;
    }
    return true;
}

/* Softmax is left to the predictor, and one logit, with or without its sigmoid, is the second of two classes. */
static glia_tensor *logits_of(glia_tensor *y) {
    glia_shape shape = glia_shape_of(y);
    bool flat = shape.rank >= 2 && shape.dims[1] != GLIA_FREE;
    for (int axis = 2; axis < shape.rank; axis++)
        flat &= shape.dims[axis] == 1;
    if (!flat)
        return NULL;
    const node *last = y->node;
    while (last->op == &glia_reshape_op)
        last = last->in[0]->node;
    bool single = shape.dims[1] == 1;
    if (single ? !strcmp(last->op->name, "sigmoid")
               : last->op == &glia_softmax_op && glia_dim(last->in[0], (int)last->attr.ints[0]) == shape.dims[1])
        y = last->in[0];
    y = y->shape.rank == 2 ? y : glia_flatten(y);
    return single ? glia_concat((glia_tensor *[]){glia_zeros((glia_shape){2, {GLIA_DIM_OF(0), 1}}, y), y}, 2, 1) : y;
}

static bool is_channels(int64_t dim) {
    return dim == 1 || dim == 3;
}

/* Sets `logits` if the network turns out to classify images. */
static bool read_classifier(reading *r, glia_monitor monitor, glia_tensor **logits, glia_error *error) {
    const int64_t *dims = r->shape.dims;
    bool planar = is_channels(dims[1]), sized = dims[1 + planar] != GLIA_FREE && dims[2 + planar] != GLIA_FREE;
    image_prep prep = {sized ? (int)min64(dims[2 + planar], INT32_MAX) : USUAL_SIDE,
                       sized ? (int)min64(dims[1 + planar], INT32_MAX) : USUAL_SIDE, (int)dims[planar ? 1 : 3],
                       .std = {1, 1, 1}};
    if (!glia_image_settings_apply(r->settings, &prep, error) || !glia_image_prep_check(&prep, error) ||
        !start_graph(r, error))
        return false;
    glia_graph *graph = r->model->graph;
    glia_tensor *x = glia_image_input(graph, "image", &prep);
    onnx_binding binding = {
        .input_name = r->input, .input = planar ? x : glia_permute(x, (int[]){0, 2, 3, 1}), .batch = max64(0, dims[0])};
    *logits = glia_output("logits", logits_of(glia_onnx_lower(&r->file, graph, binding)));
    if (!glia_onnx_check(&r->file, graph, error) || !*logits)
        return !graph->error.status;
    bool mixes = binding.batch && !keeps_examples_apart(graph);
    if (mixes && binding.batch > 1)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                         "%s works only on a batch of %" PRId64 "; export it with a dynamic batch size", r->file.path,
                         dims[0]);
    if (!sized && !glia_settings_text(r->settings, "size", NULL))
        glia_say(monitor, "%s takes images of any size, so they are resized to %d; --size chooses another.",
                 r->file.path, USUAL_SIDE);
    if (!glia_settings_text(r->settings, "mean", NULL) && !glia_settings_text(r->settings, "std", NULL))
        glia_say(monitor,
                 "%s records no preprocessing, so it gets pixels from 0 to 1; if it expects others, give --set mean=M "
                 "--set std=S.",
                 r->file.path);

    json_t *record = r->model->record;
    int classes = (int)min64(glia_dim(*logits, 1), MOST_CLASSES);
    bool ok = (!mixes || glia_json_set(record, "one_at_a_time", json_true(), error)) &&
              glia_json_set(record, "image", glia_image_prep_to_json(&prep, error), error) &&
              glia_json_merge(record,
                              json_pack("{sssss[]s{sisisisi}}", "task", "classify", "input", "image", "classes",
                                        "problem", "channels", prep.channels, "height", prep.height, "width",
                                        prep.width, "outputs", classes),
                              error);
    for (int i = 0; ok && i < classes; i++)
        ok = glia_json_append(json_object_get(record, "classes"), json_sprintf("%d", i), error);
    return ok;
}

/* The first axis counts examples, and "size" gives any other that is free. */
static bool read_arrays(reading *r, glia_error *error) {
    image_prep size = {USUAL_SIDE, USUAL_SIDE, 3, .std = {1, 1, 1}};
    json_t *dims = json_array();
    if (!glia_json_set(r->model->record, "array", dims, error) ||
        !glia_image_settings_apply(r->settings, &size, error) || !start_graph(r, error))
        return false;
    glia_graph *graph = r->model->graph;
    const char *text = r->shape.dims[0] == GLIA_FREE ? "batch" : glia_graph_format(graph, "%" PRId64, r->shape.dims[0]);
    for (int axis = 1; axis < r->shape.rank; axis++) {
        int64_t dim = r->shape.dims[axis] != GLIA_FREE ? r->shape.dims[axis]
                      : axis == r->shape.rank - 1      ? size.width
                                                       : size.height;
        text = glia_graph_format(graph, "%s,%" PRId64, text, dim);
        if (!glia_json_append(dims, json_integer(dim), error))
            return false;
    }
    onnx_binding binding = {.input_name = r->input, .input = glia_input(graph, "input", GLIA_FLOAT32, text)};
    glia_output("value", glia_onnx_lower(&r->file, graph, binding));
    return glia_onnx_check(&r->file, graph, error) &&
           glia_json_merge(r->model->record, json_pack("{ssss}", "task", "regress", "input", "array"), error);
}

static bool read_foreign(reading *r, glia_monitor monitor, glia_error *error) {
    glia_tensor *logits = NULL;
    bool images =
        r->type == AS_FLOAT && r->shape.rank == 4 && (is_channels(r->shape.dims[1]) || is_channels(r->shape.dims[3]));
    if (glia_onnx_input(&r->file, 1) || !r->shape.rank) {
        if (start_graph(r, error)) /* missing ops are the more useful complaint */
            glia_onnx_lower(&r->file, r->model->graph, (onnx_binding){0});
        return r->model->graph && glia_onnx_check(&r->file, r->model->graph, error) &&
               glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                         "%s does not take one batch of examples; the library's glia_onnx_import can run it",
                         r->file.path);
    }
    return (!images || read_classifier(r, monitor, &logits, error)) && (logits || read_arrays(r, error)) &&
           glia_json_set(r->model->record, "network", json_string(glia_imported_network.name), error);
}

bool glia_imported_read(const char *path, const glia_settings *settings, const char *device, glia_monitor monitor,
                        model_file *model, glia_error *error) {
    reading r = {.settings = settings, .device = device, .model = model};
    bool ok = glia_onnx_open(&r.file, path, error) && read_record(&r, error);
    const GliaOnnx__ValueInfoProto *first = ok ? glia_onnx_input(&r.file, 0) : NULL;
    if (first && (ok = glia_onnx_declared(first, &r.type, &r.shape, error) || glia_fail_within(error, "%s", path)))
        r.input = first->name;
    ok = ok && (json_object_get(model->record, "task") ? read_own(&r, error) : read_foreign(&r, monitor, error));
    glia_onnx_close(&r.file);
    return ok;
}
