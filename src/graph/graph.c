/* Appending nodes, and the graph's sticky error. */
#include "graph/graph.h"

#include "base/error.h"
#include "base/shape.h"
#include "graph/store.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NODES = 4000000 };

glia_graph *glia_graph_create(glia_store *store, glia_error *error) {
    if (!store) {
        glia_fail(error, GLIA_ERROR_ARGUMENT, "a graph needs a store");
        return NULL;
    }
    glia_graph *graph = glia_allocate(1, sizeof *graph, error);
    if (graph)
        *graph = (glia_graph){.store = store, .serial = glia_store_next_serial(store), .layer = ""};
    return graph;
}

void glia_graph_free(glia_graph *graph) {
    if (!graph)
        return;
    glia_region_free(&graph->memory);
    free(graph->nodes);
    free(graph);
}

bool glia_graph_check(const glia_graph *graph, glia_error *error) {
    if (!graph)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "there is no graph");
    if (graph->error.status && error)
        *error = graph->error;
    return !graph->error.status;
}

glia_tensor *glia_graph_fail(glia_graph *graph, const char *format, ...) {
    if (!graph || graph->error.status)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    glia_error_set_v(&graph->error, GLIA_ERROR_ARGUMENT, format, arguments);
    va_end(arguments);
    if (*graph->layer)
        glia_error_prefix(&graph->error, "%s", graph->layer);
    return NULL;
}

bool glia_refuse(const node *n, const char *format, ...) {
    char reason[512], shapes[MAX_INPUTS * (sizeof(shape_text) + 8)] = "", *end = shapes;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    for (int i = 0; i < n->input_count; i++)
        end = stpcpy(stpcpy(end, i ? " and " : " of "), glia_shape_text(n->in[i]->shape).text);
    glia_graph_fail(n->out[0]->graph, "%s%s: %s", n->op->name, shapes, reason);
    return false;
}

static void *or_fail(glia_graph *graph, void *memory) {
    if (!memory && !graph->error.status)
        glia_fail_memory(&graph->error);
    return memory;
}

void *glia_graph_allocate(glia_graph *graph, size_t count, size_t size) {
    return or_fail(graph, glia_region_allocate(&graph->memory, count, size));
}

const char *glia_graph_format(glia_graph *graph, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = or_fail(graph, glia_region_format_v(&graph->memory, format, arguments));
    va_end(arguments);
    return text ? text : "";
}

const char *glia_scoped_name(glia_scope scope, const char *name) {
    const char *prefix = scope.prefix ? scope.prefix : "", *last = name ? name : "";
    return scope.graph ? glia_graph_format(scope.graph, "%s%s%s", prefix, *prefix && *last ? "." : "", last) : "";
}

glia_scope glia_nest(glia_scope scope, const char *format, ...) {
    if (!scope.graph)
        return scope;
    va_list arguments;
    va_start(arguments, format);
    const char *part = or_fail(scope.graph, glia_region_format_v(&scope.graph->memory, format, arguments));
    va_end(arguments);
    scope.prefix = glia_scoped_name(scope, part);
    return scope;
}

static bool check_node(node *n) {
    const op *what = n->op;
    if (n->input_count < what->least_inputs || n->input_count > max64(what->least_inputs, what->most_inputs))
        return glia_refuse(n, "it cannot take %d inputs", n->input_count);
    for (int i = 0; i < n->input_count; i++)
        if (n->in[i]->type != GLIA_FLOAT32 && !((what->any_type | what->shape_only) >> i & 1))
            return glia_refuse(n, "input %d is %s; cast it to float32", i + 1, glia_type_name(n->in[i]->type));
    if (!what->shape(n))
        return false;
    for (int i = 0; i < output_count(n); i++) {
        glia_shape known = n->out[i]->shape;
        bool valid = known.rank >= 0 && known.rank <= GLIA_MAX_RANK;
        for (int axis = 0; valid && axis < known.rank; axis++) {
            if (known.dims[axis] == GLIA_FREE && !n->out[i]->graph->bound)
                known.dims[axis] = 1;
            valid = known.dims[axis] > 0;
        }
        if (!valid || glia_shape_count(known) == GLIA_FREE || glia_shape_count(known) > INT64_C(1) << 40)
            return glia_refuse(n, "the result's shape %s is empty or too large",
                               glia_shape_text(n->out[i]->shape).text);
    }
    return true;
}

glia_tensor *glia_append(glia_graph *graph, const node *model) {
    if (!graph || graph->error.status)
        return NULL;
    for (int i = 0; i < model->input_count; i++)
        if (!model->in[i] || model->in[i]->graph != graph)
            return glia_graph_fail(graph, "%s: input %d is NULL or of another graph", model->op->name, i + 1);
    if (graph->node_count >= MOST_NODES)
        return glia_graph_fail(graph, "a graph may have at most %d nodes", MOST_NODES);
    node *n = glia_graph_allocate(graph, 1, sizeof *n);
    glia_tensor *outputs = glia_graph_allocate(graph, (size_t)output_count(model), sizeof *outputs);
    if (!n || !outputs ||
        !glia_grow(&graph->nodes, &graph->node_capacity, graph->node_count + 1, sizeof(node *), &graph->error))
        return NULL;
    *n = *model;
    n->id = (int)graph->node_count;
    n->layer = graph->layer;
    n->out[0] = outputs;
    for (int i = 0; i < output_count(n); i++) {
        outputs[i] = (glia_tensor){.graph = graph, .node = n, .id = graph->tensor_count++};
        n->out[i] = &outputs[i];
    }
    if (!check_node(n))
        return NULL;
    graph->nodes[graph->node_count++] = n;
    return graph->bound && n->op->lower ? n->op->lower(n) : outputs;
}

glia_tensor *glia_apply(const op *what, glia_tensor *const *inputs, size_t count, attributes attr) {
    node model = {.op = what, .input_count = (int)count, .attr = attr};
    glia_graph *graph = NULL;
    for (size_t i = 0; i < count; i++) {
        model.in[i] = inputs[i];
        graph = graph ? graph : glia_graph_of(inputs[i]);
    }
    return glia_append(graph, &model);
}

void glia_mark_ancestors(const glia_graph *graph, bool *needed, bool values) {
    for (size_t id = graph->node_count; id-- > 0;) {
        const node *n = graph->nodes[id];
        for (int i = 0; needed[id] && i < n->input_count; i++)
            needed[n->in[i]->node->id] |= !values || reads_values(n, i);
    }
}

glia_tensor *glia_output(const char *name, glia_tensor *tensor) {
    if (!tensor)
        return NULL;
    glia_graph *graph = tensor->graph;
    if (!name || glia_find_output(graph, name))
        return glia_graph_fail(graph, "each output needs a name of its own, and \"%s\" is not one", name ? name : "");
    named_output **end = &graph->outputs;
    while (*end)
        end = &(*end)->next;
    if (!(*end = glia_graph_allocate(graph, 1, sizeof **end)))
        return NULL;
    **end = (named_output){glia_graph_format(graph, "%s", name), tensor, NULL};
    return tensor;
}

glia_tensor *glia_find_output(const glia_graph *graph, const char *name) {
    for (const named_output *output = graph && name ? graph->outputs : NULL; output; output = output->next)
        if (!strcmp(output->name, name))
            return output->tensor;
    return NULL;
}

glia_shape glia_shape_of(const glia_tensor *tensor) {
    return tensor ? tensor->shape : (glia_shape){0};
}

int64_t glia_dim(const glia_tensor *tensor, int axis) {
    int rank = glia_shape_of(tensor).rank, index = axis < 0 ? axis + rank : axis;
    return tensor && index >= 0 && index < rank ? tensor->shape.dims[index] : 1;
}

glia_type glia_type_of(const glia_tensor *tensor) {
    return tensor ? tensor->type : GLIA_FLOAT32;
}

glia_graph *glia_graph_of(const glia_tensor *tensor) {
    return tensor ? tensor->graph : NULL;
}
