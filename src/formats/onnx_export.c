#include "formats/onnx_export.h"

#include "base/error.h"
#include "base/file.h"
#include "formats/graph_json.h"
#include "formats/json.h"
#include "formats/onnx/file.h"
#include "graph/onnx.h"
#include "graph/store.h"
#include "ops/list.h"

#include <onnx.pb-c.h>
#include <stdlib.h>
#include <string.h>

enum { IR_VERSION = 8 }; /* the one that came with the opset */

/* A repeated field's messages. */
typedef struct {
    void **items;
    size_t count, capacity;
} message_list;

typedef struct {
    onnx_writer writer; /* first, so that the writer's functions can find the rest */
    const glia_graph *graph;
    onnx_export_options options;
    const char **names;   /* of the graph's tensors, by id */
    const char *layer;    /* of the node being written */
    const char **batches; /* by node: the name of the free first dimension of the input that it comes from */
    const char *missing;
    message_list nodes, initializers, inputs, outputs, metadata;
    region memory;
    glia_error error; /* the first */
} exporter;

/* ---- Memory. After a failure, messages are dropped and strings are empty. ---- */

static void *allocate(exporter *e, size_t count, size_t size) {
    void *memory = e->error.status ? NULL : glia_region_allocate(&e->memory, count, size);
    if (!memory && !e->error.status)
        glia_fail_memory(&e->error);
    return memory;
}

static GLIA_PRINTF(2, 3) char *text(exporter *e, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *result = glia_region_format_v(&e->memory, format, arguments);
    va_end(arguments);
    if (!result)
        glia_fail_memory(&e->error);
    return result ? result : "";
}

static void *duplicate(exporter *e, const void *items, size_t count, size_t size) {
    void *copy = allocate(e, count, size);
    return copy ? memcpy(copy, items, count * size) : NULL;
}

#define KEEP(e, message) duplicate(e, &(message), 1, sizeof(message))

static void append(exporter *e, message_list *list, void *message) {
    if (message && glia_grow(&list->items, &list->capacity, list->count + 1, sizeof message, &e->error))
        list->items[list->count++] = message;
}

/* ---- Messages ---- */

static GliaOnnx__AttributeProto *attribute_message(exporter *e, const onnx_attribute *given) {
    GliaOnnx__AttributeProto message = GLIA_ONNX__ATTRIBUTE_PROTO__INIT;
    message.name = text(e, "%s", given->name);
    message.has_type = true;
    message.type = (GliaOnnx__AttributeProto__AttributeType)given->kind;
    message.has_f = given->kind == ONNX_FLOAT;
    message.f = given->real;
    message.has_i = given->kind == ONNX_INT;
    message.i = given->ints[0];
    message.has_s = given->kind == ONNX_TEXT;
    if (message.has_s)
        message.s = (ProtobufCBinaryData){strlen(given->text), (uint8_t *)given->text};
    message.n_ints = given->count;
    message.ints = duplicate(e, given->ints, given->count, sizeof *given->ints);
    return KEEP(e, message);
}

static const char *add_node(exporter *e, const char *output, const char *type, const char *const *inputs,
                            const onnx_attribute *settings) {
    GliaOnnx__NodeProto message = GLIA_ONNX__NODE_PROTO__INIT;
    message.op_type = text(e, "%s", type);
    message.name = text(e, "%s", output);
    message.n_output = 1;
    message.output = KEEP(e, message.name);
    while (inputs[message.n_input])
        message.n_input++;
    message.input = duplicate(e, inputs, message.n_input, sizeof *inputs);
    while (settings && settings[message.n_attribute].name)
        message.n_attribute++;
    message.attribute = allocate(e, message.n_attribute, sizeof *message.attribute);
    for (size_t i = 0; message.attribute && i < message.n_attribute; i++)
        message.attribute[i] = attribute_message(e, &settings[i]);
    append(e, &e->nodes, KEEP(e, message));
    return output;
}

static size_t byte_count(glia_type type, glia_shape shape) {
    return (size_t)glia_shape_count(shape) * glia_type_size(type);
}

/* The values must last as long as the exporter. */
static const char *add_initializer(exporter *e, const char *name, glia_array values) {
    GliaOnnx__TensorProto message = GLIA_ONNX__TENSOR_PROTO__INIT;
    message.name = text(e, "%s", name);
    message.n_dims = (size_t)values.shape.rank;
    message.dims = duplicate(e, values.shape.dims, message.n_dims, sizeof *message.dims);
    message.has_data_type = message.has_raw_data = true;
    message.data_type = onnx_type(values.type);
    message.raw_data = (ProtobufCBinaryData){byte_count(values.type, values.shape), (uint8_t *)values.data};
    append(e, &e->initializers, KEEP(e, message));
    return name;
}

/* An input or an output. A free dimension takes its name from `dim_names`, or has none. */
static void declare(exporter *e, message_list *list, const char *name, const glia_tensor *tensor,
                    const char *const *dim_names) {
    GliaOnnx__TensorShapeProto shape = GLIA_ONNX__TENSOR_SHAPE_PROTO__INIT;
    shape.n_dim = (size_t)tensor->shape.rank;
    shape.dim = allocate(e, shape.n_dim, sizeof *shape.dim);
    for (size_t axis = 0; shape.dim && axis < shape.n_dim; axis++) {
        GliaOnnx__TensorShapeProto__Dimension dim = GLIA_ONNX__TENSOR_SHAPE_PROTO__DIMENSION__INIT;
        if (tensor->shape.dims[axis] != GLIA_FREE) {
            dim.value_case = GLIA_ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
            dim.dim_value = tensor->shape.dims[axis];
        } else if (dim_names[axis]) {
            dim.value_case = GLIA_ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
            dim.dim_param = text(e, "%s", dim_names[axis]);
        }
        shape.dim[axis] = KEEP(e, dim);
    }
    GliaOnnx__TypeProto__Tensor tensor_type = GLIA_ONNX__TYPE_PROTO__TENSOR__INIT;
    tensor_type.has_elem_type = true;
    tensor_type.elem_type = onnx_type(tensor->type);
    tensor_type.shape = KEEP(e, shape);
    GliaOnnx__TypeProto type = GLIA_ONNX__TYPE_PROTO__INIT;
    type.value_case = GLIA_ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    type.tensor_type = KEEP(e, tensor_type);
    GliaOnnx__ValueInfoProto message = GLIA_ONNX__VALUE_INFO_PROTO__INIT;
    message.name = text(e, "%s", name);
    message.type = KEEP(e, type);
    append(e, list, KEEP(e, message));
}

static void add_metadata(exporter *e) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)e->options.metadata, key, value) {
        char *dumped = json_is_string(value) ? NULL : glia_json_dump(value, JSON_ENCODE_ANY, &e->error);
        GliaOnnx__StringStringEntryProto message = GLIA_ONNX__STRING_STRING_ENTRY_PROTO__INIT;
        message.key = text(e, "%s", key);
        message.value = text(e, "%s", dumped ? dumped : json_is_string(value) ? json_string_value(value) : "");
        append(e, &e->metadata, KEEP(e, message));
        free(dumped);
    }
}

/* ---- The writer that ops' rules see ---- */

static const char *write_node(onnx_writer *w, const char *type, const char *const *inputs,
                              const onnx_attribute *settings) {
    exporter *e = (exporter *)w;
    return add_node(e, text(e, "%s/%s_%zu", e->layer, type, e->nodes.count), type, inputs, settings);
}

static const char *write_constant(onnx_writer *w, glia_array values) {
    exporter *e = (exporter *)w;
    values.data = duplicate(e, values.data, byte_count(values.type, values.shape), 1);
    return add_initializer(e, text(e, "%s/constant_%zu", e->layer, e->initializers.count), values);
}

/* ---- Walking the graph ---- */

/* `fed` is the node of an input, or the permutation of one that the file takes in its place. */
static const char *export_input(exporter *e, const node *fed) {
    bool permuted = fed->op == &glia_permute_op;
    const node *input = permuted ? fed->in[0]->node : fed;
    const char *dim_names[GLIA_MAX_RANK] = {0};
    for (int axis = 0; axis < fed->out[0]->shape.rank; axis++) {
        size_t length;
        const char *start = glia_dim_text(input->dims, permuted ? (int)fed->attr.ints[axis] : axis, &length);
        dim_names[axis] = text(e, "%.*s", (int)length, start);
    }
    if (glia_dim(fed->out[0], 0) == GLIA_FREE)
        e->batches[fed->id] = dim_names[0];
    declare(e, &e->inputs, input->name, fed->out[0], dim_names);
    return input->name;
}

static const char *export_parameter(exporter *e, glia_entry entry) {
    size_t bytes = byte_count(entry.type, entry.shape);
    void *values = allocate(e, bytes, 1);
    if (values)
        glia_store_read(e->graph->store, entry.name, values, bytes, &e->error);
    return add_initializer(e, entry.name, (glia_array){entry.type, entry.shape, values});
}

static const char *add_output(exporter *e, GliaOnnx__NodeProto *message) {
    char *added = text(e, "%s_%zu", message->name, message->n_output);
    char *outputs[] = {message->name, message->n_output > 1 ? message->output[1] : added, added};
    message->output = KEEP(e, outputs);
    message->n_output++;
    return added;
}

static const char *write_second(onnx_writer *w) {
    exporter *e = (exporter *)w;
    return e->error.status ? "" : add_output(e, e->nodes.items[e->nodes.count - 1]);
}

/* A pool's choices are asked for only if something reads them, as that slows a runtime's pooling. */
static const char *name_of(exporter *e, const glia_tensor *t) {
    for (size_t i = 0; !e->names[t->id] && t->node->op == &glia_max_pool_op && i < e->nodes.count; i++) {
        GliaOnnx__NodeProto *pool = e->nodes.items[i];
        if (strcmp(pool->name, e->names[t->node->out[0]->id]) != 0)
            continue;
        e->names[t->id] = add_output(e, pool);
    }
    return e->names[t->id];
}

/* Their ONNX forms compute with free dimensions, or have shapes that depend on values. */
static bool needs_note(const node *n) {
    static const op *const ops[] = {&glia_adaptive_average_pool_op, &glia_anchors_op,   &glia_count_op,
                                    &glia_decode_boxes_op,          &glia_expand_op,    &glia_max_unpool_op,
                                    &glia_reflect_pad_op,           &glia_roi_align_op, &glia_roi_pool_op,
                                    &glia_select_boxes_op};
    bool found = n->op == &glia_convolve_transposed_op && n->input_count > 2;
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        found |= ops[i] == n->op;
    return found;
}

/* Says on the nodes from `first` on which op they stand for, so that glia can import it whole. */
static void write_note(exporter *e, const node *n, size_t first) {
    json_t *note = json_pack("{s[]}", "inputs");
    bool ok = glia_op_to_json(n, note, &e->error);
    for (int i = 0; ok && i < n->input_count; i++) {
        const glia_tensor *leader = n->in[i]->node->out[0];
        ok = glia_json_append(json_object_get(note, "inputs"),
                              json_pack("[oi]", glia_json_text(e->names[leader->id]), (int)(n->in[i] - leader)),
                              &e->error);
    }
    char *dumped = ok ? glia_json_dump(note, JSON_COMPACT, &e->error) : NULL;
    for (size_t i = first; dumped && i < e->nodes.count; i++)
        ((GliaOnnx__NodeProto *)e->nodes.items[i])->doc_string =
            text(e, ONNX_NOTE "%s", i + 1 < e->nodes.count ? "" : dumped);
    free(dumped);
    json_decref(note);
}

static const char *export_op(exporter *e, const node *n) {
    bool known = n->op->onnx;
    for (int i = 0; i < n->input_count; i++)
        known &= (e->writer.in[i] = name_of(e, n->in[i])) != NULL;
    e->writer.in[n->input_count] = NULL;
    e->layer = n->layer;
    e->writer.other = NULL;
    size_t first = e->nodes.count;
    const char *result = known ? n->op->onnx(n, &e->writer) : NULL;
    if (e->writer.other)
        e->names[n->out[1]->id] = e->writer.other;
    if (result && needs_note(n) && !e->error.status)
        write_note(e, n, first);
    if (result)
        return result;
    const char *quoted = text(e, "\"%s\"", n->op->name);
    if (!strstr(e->missing, quoted))
        e->missing = text(e, "%s%s%s", e->missing, *e->missing ? ", " : "", quoted);
    return "";
}

static bool is_planar(const exporter *e, const node *n) {
    return e->options.planar && n->op == &glia_input_op && n->out[0]->shape.rank == 4;
}

static const char *export_node(exporter *e, const node *n) {
    for (int i = 0; i < n->input_count && !e->batches[n->id]; i++)
        e->batches[n->id] = e->batches[n->in[i]->node->id];
    if (n->op == &glia_input_op)
        return is_planar(e, n) ? NULL : export_input(e, n);
    if (n->op == &glia_permute_op && is_planar(e, n->in[0]->node))
        return export_input(e, n);
    return n->op == &glia_parameter_op ? export_parameter(e, n->entry->about) : export_op(e, n);
}

static bool is_wanted(const exporter *e, const named_output *output) {
    return !e->options.without || strcmp(output->name, e->options.without) != 0;
}

static bool export_graph(exporter *e) {
    const glia_graph *graph = e->graph;
    bool *needed = allocate(e, graph->node_count, sizeof *needed);
    e->names = allocate(e, (size_t)graph->tensor_count, sizeof *e->names);
    e->batches = allocate(e, graph->node_count, sizeof *e->batches);
    if (!needed || !e->names || !e->batches)
        return false;
    for (const named_output *output = graph->outputs; output; output = output->next)
        needed[output->tensor->node->id] |= is_wanted(e, output);
    glia_mark_ancestors(graph, needed, false);
    for (size_t i = 0; i < graph->node_count; i++)
        if (needed[i])
            e->names[graph->nodes[i]->out[0]->id] = export_node(e, graph->nodes[i]);

    for (const named_output *output = graph->outputs; output; output = output->next) {
        const char *source = e->names[output->tensor->id];
        if (!is_wanted(e, output))
            continue;
        if (!source)
            return glia_fail(&e->error, GLIA_ERROR_UNSUPPORTED, "the output \"%s\" has no ONNX form", output->name);
        add_node(e, output->name, "Identity", (const char *[]){source, NULL}, NULL);
        declare(e, &e->outputs, output->name, output->tensor,
                (const char *[GLIA_MAX_RANK]){e->batches[output->tensor->node->id]});
    }
    add_metadata(e);
    if (*e->missing && !e->error.status)
        return glia_fail(&e->error, GLIA_ERROR_UNSUPPORTED, "these ops, as used here, have no ONNX form: %s",
                         e->missing);
    return !e->error.status;
}

/* ---- The file ---- */

typedef struct {
    ProtobufCBuffer buffer;
    FILE *stream;
} file_buffer;

static void write_bytes(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes) {
    (void)fwrite(bytes, 1, size, ((file_buffer *)buffer)->stream);
}

static bool write_model(exporter *e, const char *path) {
    GliaOnnx__GraphProto graph = GLIA_ONNX__GRAPH_PROTO__INIT;
    GliaOnnx__ModelProto model = GLIA_ONNX__MODEL_PROTO__INIT;
    GliaOnnx__OperatorSetIdProto opset = GLIA_ONNX__OPERATOR_SET_ID_PROTO__INIT, *opsets = &opset;
#define SET_LIST(message, field, list) ((message).n_##field = (list).count, (message).field = (void *)(list).items)
    SET_LIST(graph, node, e->nodes);
    SET_LIST(graph, initializer, e->initializers);
    SET_LIST(graph, input, e->inputs);
    SET_LIST(graph, output, e->outputs);
    SET_LIST(model, metadata_props, e->metadata);
    graph.name = "main";
    opset.domain = "";
    opset.has_version = model.has_ir_version = true;
    opset.version = ONNX_OPSET;
    model.ir_version = IR_VERSION;
    model.n_opset_import = 1;
    model.opset_import = &opsets;
    model.producer_name = "glia";
    model.producer_version = GLIA_VERSION;
    model.graph = &graph;
    if (glia_onnx__model_proto__get_packed_size(&model) > INT32_MAX)
        return glia_fail(&e->error, GLIA_ERROR_UNSUPPORTED,
                         "the model is larger than the 2 GiB that an ONNX file holds");

    atomic_file file;
    if (!glia_atomic_open(&file, path, &e->error))
        return false;
    glia_onnx__model_proto__pack_to_buffer(&model, &(file_buffer){{write_bytes}, file.stream}.buffer);
    return glia_atomic_commit(&file, &e->error);
}

bool glia_onnx_export(const char *path, const glia_graph *graph, onnx_export_options options, glia_error *error) {
    exporter e = {
        {.node = write_node, .second = write_second, .constant = write_constant}, graph, options, .missing = ""};
    bool ok = glia_graph_check(graph, &e.error) && export_graph(&e) && write_model(&e, path);
    if (!ok && error)
        *error = e.error;
    free(e.nodes.items);
    free(e.initializers.items);
    free(e.inputs.items);
    free(e.outputs.items);
    free(e.metadata.items);
    glia_region_free(&e.memory);
    return ok;
}
