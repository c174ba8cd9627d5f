/* {"nodes": [...], "outputs": {NAME: TENSOR}}. A node has "op", and where they apply "layer", "inputs" and its
 * attributes by name, of which those that are 0 are left out. A tensor is its node's index, or [node, output]. */
#include "formats/graph_json.h"

#include "base/error.h"
#include "base/shape.h"
#include "formats/json.h"
#include "graph/store.h"
#include "ops/list.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

static json_t *tensor_json(const glia_tensor *t, const int *index) {
    int output = (int)(t - t->node->out[0]);
    return output ? json_pack("[ii]", index[t->node->id], output) : json_integer(index[t->node->id]);
}

bool glia_op_to_json(const node *n, json_t *json, glia_error *error) {
    bool ok = glia_json_set(json, "op", json_string(n->op->name), error);
    for (int i = 0; ok && i < MAX_INTS && n->op->ints[i]; i++)
        ok = !n->attr.ints[i] || glia_json_set(json, n->op->ints[i], json_integer(n->attr.ints[i]), error);
    for (int i = 0; ok && i < MAX_FLOATS && n->op->floats[i]; i++) {
        float value = n->attr.floats[i]; /* JSON has no infinity, but this rounds to it */
        ok = value == 0 || glia_json_set(json, n->op->floats[i],
                                         glia_json_number(isinf(value) ? copysign(1e300, value) : value), error);
    }
    return ok;
}

static bool describe_node(const node *n, const int *index, json_t *json, glia_error *error) {
    if (n->op->kind == OP_HOST)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED, "a graph with the custom op \"%s\" cannot be saved",
                         n->custom->name);
    bool ok = glia_json_set(json, "op", json_string(n->op->name), error);
    if (n->op->kind == OP_INPUT)
        return ok && glia_json_merge(json,
                                     json_pack("{ssssss}", "name", n->name, "type", glia_type_name(n->out[0]->type),
                                               "dims", n->dims),
                                     error);
    if (n->op->kind == OP_PARAMETER)
        return ok && glia_json_merge(json,
                                     json_pack("{sssb}", "name", n->entry->about.name, "learned",
                                               n->entry->about.role == GLIA_WEIGHT),
                                     error);
    ok = ok && (!*n->layer || glia_json_set(json, "layer", glia_json_text(n->layer), error)) &&
         glia_json_set(json, "inputs", json_array(), error);
    for (int i = 0; ok && i < n->input_count; i++)
        ok = glia_json_append(json_object_get(json, "inputs"), tensor_json(n->in[i], index), error);
    return ok && glia_op_to_json(n, json, error);
}

json_t *glia_graph_to_json(const glia_graph *graph, glia_error *error) {
    if (!glia_graph_check(graph, error))
        return NULL;
    bool *needed = glia_allocate(graph->node_count, sizeof *needed, error);
    int *index = glia_allocate(graph->node_count, sizeof *index, error), count = 0;
    json_t *json = json_object();
    bool ok = needed && index && glia_json_set(json, "nodes", json_array(), error) &&
              glia_json_set(json, "outputs", json_object(), error);
    for (const named_output *output = graph->outputs; ok && output; output = output->next)
        needed[output->tensor->node->id] = true;
    if (ok)
        glia_mark_ancestors(graph, needed, false);
    json_t *nodes = json_object_get(json, "nodes");
    for (size_t id = 0; ok && id < graph->node_count; id++)
        if (needed[id]) {
            index[id] = count++;
            ok = glia_json_append(nodes, json_object(), error) &&
                 describe_node(graph->nodes[id], index, json_array_get(nodes, (size_t)index[id]), error);
        }
    for (const named_output *output = graph->outputs; ok && output; output = output->next)
        ok = glia_json_set(json_object_get(json, "outputs"), output->name, tensor_json(output->tensor, index), error);
    free(needed);
    free(index);
    if (!ok)
        json_decref(json);
    return ok ? json : NULL;
}

static glia_tensor *read_tensor(const json_t *json, tensor_finder *find, void *user) {
    glia_tensor *first = find(json_is_array(json) ? json_array_get(json, 0) : json, user);
    json_int_t output = json_integer_value(json_array_get(json, 1));
    return first && output >= 0 && output < output_count(first->node) ? output ? first->node->out[output] : first
                                                                      : NULL;
}

static glia_tensor *read_source(glia_graph *graph, const json_t *json, bool input) {
    const char *name = glia_json_get_text(json, "name", "");
    if (input) {
        int type = 0;
        while (type < TYPE_COUNT && strcmp(glia_type_name((glia_type)type), glia_json_get_text(json, "type", "")) != 0)
            type++;
        return glia_input(graph, name, (glia_type)type, glia_json_get_text(json, "dims", NULL));
    }
    glia_entry entry;
    if (!glia_store_find(graph->store, name, &entry))
        return glia_graph_fail(graph, "the tensor \"%s\" is missing", name);
    bool learned = json_is_true(json_object_get(json, "learned"));
    return (learned ? glia_parameter : glia_buffer)((glia_scope){.graph = graph}, name, entry.shape, (glia_init){0});
}

glia_tensor *glia_op_from_json(glia_graph *graph, const json_t *json, tensor_finder *find, void *user) {
    const char *name = glia_json_get_text(json, "op", "");
    const json_t *inputs = json_object_get(json, "inputs");
    node model = {.op = glia_op_named(name),
                  .input_count = (int)min64((int64_t)json_array_size(inputs), MAX_INPUTS + 1)};
    if (!model.op)
        return glia_graph_fail(graph, "the op \"%s\" is unknown; a later version of glia may have it", name);
    if (model.op->kind == OP_ASSIGN || model.op->kind == OP_INPUT || model.op->kind == OP_PARAMETER ||
        model.input_count > MAX_INPUTS)
        return glia_graph_fail(graph, "a stored op changes no parameter, and has at most %d inputs", MAX_INPUTS);
    for (int i = 0; i < model.input_count; i++)
        model.in[i] = read_tensor(json_array_get(inputs, (size_t)i), find, user);
    for (int i = 0; i < MAX_INTS && model.op->ints[i]; i++)
        model.attr.ints[i] = json_integer_value(json_object_get(json, model.op->ints[i]));
    for (int i = 0; i < MAX_FLOATS && model.op->floats[i]; i++) {
        const json_t *value = json_object_get(json, model.op->floats[i]);
        double number = json_is_null(value) ? NAN : json_number_value(value);
        model.attr.floats[i] = (float)(fabs(number) > FLT_MAX ? copysign(INFINITY, number) : number);
    }
    return glia_append(graph, &model);
}

/* The first output of each node so far. */
typedef struct {
    glia_tensor **items;
    size_t count;
} made_nodes;

static glia_tensor *find_by_index(const json_t *index, void *user) {
    const made_nodes *made = user;
    json_int_t id = json_integer_value(index);
    return json_is_integer(index) && id >= 0 && (size_t)id < made->count ? made->items[id] : NULL;
}

static glia_tensor *read_node(glia_graph *graph, const json_t *json, made_nodes *made) {
    const char *name = glia_json_get_text(json, "op", "");
    graph->layer = glia_graph_format(graph, "%s", glia_json_get_text(json, "layer", ""));
    if (!strcmp(name, glia_input_op.name) || !strcmp(name, glia_parameter_op.name))
        return read_source(graph, json, !strcmp(name, glia_input_op.name));
    return glia_op_from_json(graph, json, find_by_index, made);
}

glia_graph *glia_graph_from_json(glia_store *store, const json_t *json, glia_error *error) {
    glia_graph *graph = glia_graph_create(store, error);
    if (!graph)
        return NULL;
    const json_t *nodes = json_object_get(json, "nodes");
    made_nodes made = {glia_graph_allocate(graph, json_array_size(nodes), sizeof(glia_tensor *))};
    while (made.items && made.count < json_array_size(nodes) &&
           (made.items[made.count] = read_node(graph, json_array_get(nodes, made.count), &made)))
        made.count++;
    graph->layer = "";
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(json, "outputs"), name, value) {
        if (!glia_output(name, read_tensor(value, find_by_index, &made)))
            glia_graph_fail(graph, "the output \"%s\" names no tensor", name);
    }
    if (!graph->outputs)
        glia_graph_fail(graph, "it has no outputs");
    if (!graph->error.status)
        return graph;
    glia_fail(error, graph->error.status == GLIA_ERROR_MEMORY ? GLIA_ERROR_MEMORY : GLIA_ERROR_DATA,
              "the stored graph: %s", graph->error.message);
    glia_graph_free(graph);
    return NULL;
}
