#include "formats/onnx/import.h"

#include "base/error.h"
#include "formats/graph_json.h"
#include "formats/json.h"
#include "formats/onnx/lowering.h"
#include "graph/onnx.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A name of the file's. An initialiser is read when it is first used. */
typedef struct {
    value v;
    const tensor_message *unread;
    const char *refusal; /* why a node did not give this output */
} named;

typedef struct {
    const onnx_file *file;
    glia_graph *graph;
    json_t *places; /* by name, in `values` */
    named *values;
    size_t count, capacity;
} importer;

static void define(importer *im, const char *name, named entry) {
    glia_error *error = &im->graph->error;
    if (error->status || !name || !*name || !glia_grow(&im->values, &im->capacity, im->count + 1, sizeof entry, error))
        return;
    im->values[im->count] = entry;
    if (json_object_set_new_nocheck(im->places, name, json_integer((json_int_t)im->count++)))
        glia_fail_memory(error);
}

static value find(importer *im, const char *name) {
    const json_t *place = name ? json_object_get(im->places, name) : NULL;
    named *entry = place && im->values ? &im->values[json_integer_value(place)] : NULL;
    if (entry && entry->unread)
        *entry =
            (named){glia_read_constant(im->graph, im->file, entry->unread, glia_graph_format(im->graph, "%s", name))};
    if (!entry || entry->refusal)
        glia_graph_fail(im->graph, "\"%s\" %s", name ? name : "",
                        entry ? entry->refusal : "is used before any node gives it");
    return entry ? entry->v : (value){0};
}

/* What follows ONNX_NOTE, or NULL if the node has no note. */
static const char *note_of(const GliaOnnx__NodeProto *n) {
    return n->doc_string && !strncmp(n->doc_string, ONNX_NOTE, strlen(ONNX_NOTE)) ? n->doc_string + strlen(ONNX_NOTE)
                                                                                  : NULL;
}

static void check_ops(importer *im) {
    const char *missing = "";
    for (size_t i = 0; i < im->file->graph->n_node && strlen(missing) < sizeof im->graph->error.message; i++) {
        const GliaOnnx__NodeProto *n = im->file->graph->node[i];
        bool standard = glia_is_standard_domain(n->domain);
        if (note_of(n) || (standard && im->file->opset > 0 && glia_lowering_named(n->op_type)))
            continue;
        int64_t opset = standard ? im->file->opset : 0;
        for (size_t j = 0; !standard && j < im->file->model->n_opset_import; j++)
            if (im->file->model->opset_import[j]->domain &&
                !strcmp(im->file->model->opset_import[j]->domain, n->domain))
                opset = im->file->model->opset_import[j]->version;
        const char *entry = glia_graph_format(im->graph, " %s%s%s (opset %" PRId64 ")", standard ? "" : n->domain,
                                              standard ? "" : ".", n->op_type ? n->op_type : "", opset);
        if (!strstr(missing, entry))
            missing = glia_graph_format(im->graph, "%s%s%s", missing, *missing ? "," : "", entry);
    }
    if (*missing)
        glia_graph_fail(im->graph, "glia lacks these ops:%s", missing);
}

/* ---- Inputs and outputs ---- */

static bool engine_type(glia_graph *graph, const char *name, int type, glia_type *result) {
    for (*result = GLIA_FLOAT32; *result < GLIA_FLOAT64; ++*result)
        if (onnx_type(*result) == type)
            return true;
    glia_graph_fail(graph, "\"%s\" holds %s; glia takes float32, int32, int64, uint8 and bool", name,
                    glia_onnx_type_name(type));
    return false;
}

static value given_constant(importer *im, const glia_onnx_constant *given) {
    glia_array a = given->values;
    int64_t count = glia_shape_count(a.shape);
    if (count < 0 || !glia_type_size(a.type) || (count && !a.data))
        return value_of(glia_graph_fail(im->graph, "the constant \"%s\" needs a type, a shape and values", given->name),
                        0);
    tensor_message message = {.n_dims = (size_t)a.shape.rank,
                              .dims = a.shape.dims,
                              .data_type = onnx_type(a.type),
                              .has_raw_data = true,
                              .raw_data = {(size_t)count * glia_type_size(a.type), (uint8_t *)a.data}};
    return glia_read_constant(im->graph, im->file, &message, NULL);
}

/* Free dimensions keep the file's names where glia can spell them, so that they must agree in a run. */
static value new_input(importer *im, const GliaOnnx__ValueInfoProto *info, size_t index) {
    glia_graph *graph = im->graph;
    glia_shape shape;
    glia_type type;
    int declared;
    if (graph->error.status || !glia_onnx_declared(info, &declared, &shape, &graph->error) ||
        !engine_type(graph, info->name, declared, &type))
        return (value){0};
    const char *dims = "";
    for (int axis = 0; axis < shape.rank; axis++) {
        const GliaOnnx__TensorShapeProto__Dimension *dim = info->type->tensor_type->shape->dim[axis];
        const char *name =
            dim->value_case == GLIA_ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM ? dim->dim_param : "";
        if (shape.dims[axis] != GLIA_FREE)
            name = glia_graph_format(graph, "%" PRId64, shape.dims[axis]);
        else if ((*name | ' ') < 'a' || (*name | ' ') > 'z' || strpbrk(name, ", "))
            name = glia_graph_format(graph, "input%zu.axis%d", index, axis);
        dims = glia_graph_format(graph, "%s%s%s", dims, axis ? "," : "", name);
    }
    glia_tensor *x = glia_input(graph, info->name, type, dims);
    return value_of(type == GLIA_FLOAT32 ? x : glia_cast(x, GLIA_FLOAT32), declared);
}

static void define_inputs(importer *im, const onnx_binding *binding) {
    const GliaOnnx__GraphProto *graph = im->file->graph;
    for (size_t i = 0; i < graph->n_initializer; i++)
        define(im, graph->initializer[i]->name, (named){.unread = graph->initializer[i]});
    for (size_t i = 0; i < binding->constant_count; i++)
        define(im, binding->constants[i].name, (named){given_constant(im, &binding->constants[i])});
    for (size_t i = 0; i < graph->n_input; i++) {
        const GliaOnnx__ValueInfoProto *info = graph->input[i];
        glia_shape shape;
        int type;
        if (!info->name || json_object_get(im->places, info->name))
            continue;
        if (!binding->input_name || strcmp(binding->input_name, info->name) != 0)
            define(im, info->name, (named){new_input(im, info, i)});
        else if (glia_onnx_declared(info, &type, &shape, NULL))
            define(im, info->name, (named){value_of(binding->input, type)});
    }
}

static glia_tensor *make_output(importer *im, const char *name) {
    value v = find(im, name);
    glia_tensor *t = glia_tensor_of(im->graph, v);
    glia_type type;
    return !t || !engine_type(im->graph, name, v.type, &type) ? NULL : type == GLIA_FLOAT32 ? t : glia_cast(t, type);
}

/* ---- Nodes ---- */

static glia_tensor *find_by_name(const json_t *name, void *user) {
    importer *im = user;
    return glia_tensor_of(im->graph, find(im, json_string_value(name)));
}

static void follow_note(importer *im, const GliaOnnx__NodeProto *n) {
    json_t *note = json_loads(note_of(n), 0, NULL);
    glia_tensor *result = note && n->n_output ? glia_op_from_json(im->graph, note, find_by_name, im) : NULL;
    if (result && result->type == GLIA_FLOAT32)
        define(im, n->output[0], (named){value_of(result, AS_FLOAT)});
    else
        glia_graph_fail(im->graph, "the note on its node is damaged");
    json_decref(note);
}

static void lower_node(importer *im, const GliaOnnx__NodeProto *n, int64_t batch) {
    glia_graph *graph = im->graph;
    const lowering_row *row = glia_lowering_named(n->op_type);
    graph->layer = glia_graph_format(graph, "%s", n->name && *n->name ? n->name : n->n_output ? n->output[0] : "");
    if (note_of(n)) {
        if (*note_of(n))
            follow_note(im, n);
        return;
    }
    lowering l = {graph, im->file, n, im->file->opset, batch, row->code};
    l.in = glia_graph_allocate(graph, n->n_input + MOST_NODE_INPUTS, sizeof(value));
    l.out = glia_graph_allocate(graph, n->n_output + MAX_OUTPUTS, sizeof(value));
    for (size_t i = 0; l.in && (i < n->n_input || i < (size_t)row->least_inputs); i++) {
        bool given = i < n->n_input && *n->input[i];
        if (given ? i >= (size_t)row->most_inputs
                  : i < (size_t)row->least_inputs || row->most_inputs > MOST_NODE_INPUTS)
            REFUSE(&l, "input %zu is %s", i + 1, given ? "not supported" : "missing");
        else if (given)
            l.in[i] = find(im, n->input[i]);
    }
    if (!graph->error.status)
        row->lower(&l);
    for (size_t i = 0; i < n->n_attribute; i++)
        if (i >= MOST_ATTRIBUTES || !(l.read >> i & 1))
            REFUSE(&l, "the attribute \"%s\" is not supported", n->attribute[i]->name ? n->attribute[i]->name : "");
    if (graph->error.status) {
        glia_error_prefix(&graph->error, "%s (opset %" PRId64 ")", row->name, l.opset);
        return;
    }
    for (size_t i = 0; i < n->n_output; i++)
        define(im, n->output[i],
               (named){l.out[i], .refusal = l.out[i].type
                                                ? NULL
                                                : glia_graph_format(graph, "is output %zu of %s, which glia lacks",
                                                                    i + 1, row->name)});
}

glia_tensor *glia_onnx_lower(const onnx_file *file, glia_graph *graph, onnx_binding binding) {
    importer im = {file, graph, json_object()};
    if (!im.places)
        glia_fail_memory(&graph->error);
    check_ops(&im);
    define_inputs(&im, &binding);
    for (size_t i = 0; i < file->graph->n_node && !graph->error.status; i++)
        lower_node(&im, file->graph->node[i], binding.batch);
    graph->layer = "";
    glia_tensor *first = file->graph->n_output ? NULL : glia_graph_fail(graph, "it has no outputs");
    for (size_t i = 0; i < file->graph->n_output && (binding.name_outputs || !i); i++) {
        glia_tensor *output = make_output(&im, file->graph->output[i]->name);
        first = i ? first : output;
        if (binding.name_outputs)
            glia_output(file->graph->output[i]->name, output);
    }
    json_decref(im.places);
    free(im.values);
    return graph->error.status ? NULL : first;
}

bool glia_onnx_check(const onnx_file *file, const glia_graph *graph, glia_error *error) {
    glia_status status = graph->error.status;
    return !status || glia_fail(error, status == GLIA_ERROR_ARGUMENT ? GLIA_ERROR_UNSUPPORTED : status, "%s: %s",
                                file->path, graph->error.message);
}

glia_graph *glia_onnx_import(glia_store *store, const char *path, const glia_onnx_constant *constants,
                             size_t constant_count, glia_error *error) {
    onnx_file file = {0};
    glia_graph *graph = glia_onnx_open(&file, path, error) ? glia_graph_create(store, error) : NULL;
    if (graph)
        glia_onnx_lower(&file, graph, (onnx_binding){constants, constant_count, .name_outputs = true});
    if (graph && !glia_onnx_check(&file, graph, error)) {
        glia_graph_free(graph);
        graph = NULL;
    }
    glia_onnx_close(&file);
    return graph;
}
