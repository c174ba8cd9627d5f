/* The nodes that a graph starts from: inputs and parameters. */
#include "base/shape.h"
#include "graph/graph.h"
#include "graph/store.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* An input's attributes are its type, its rank and its dimensions. */
static bool input_shape(node *n) {
    n->out[0]->type = (glia_type)n->attr.ints[0];
    n->out[0]->shape.rank = (int)n->attr.ints[1];
    memcpy(n->out[0]->shape.dims, n->attr.ints + 2, sizeof n->out[0]->shape.dims);
    return true;
}

const op glia_input_op = {.name = "input", .kind = OP_INPUT, .shape = input_shape};

const char *glia_dim_text(const char *dims, int axis, size_t *length) {
    for (; axis > 0 && dims; axis--)
        dims = (dims = strchr(dims, ',')) ? dims + 1 : NULL;
    if (dims) {
        dims += strspn(dims, " ");
        *length = strcspn(dims, ", ");
    }
    return dims;
}

glia_tensor *glia_input(glia_graph *graph, const char *name, glia_type type, const char *dims) {
    if (!graph)
        return NULL;
    if (!name || !dims || !glia_type_size(type) || glia_find_input(graph, name))
        return glia_graph_fail(graph, "each input needs a name of its own, a type and dimensions");
    node model = {.op = &glia_input_op, .attr = INTS(type)};
    size_t length;
    const char *text;
    for (int axis = 0; *dims && (text = glia_dim_text(dims, axis, &length)); axis++) {
        bool number = strspn(text, "0123456789") == length;
        if (axis == GLIA_MAX_RANK || !length || (!number && !isalpha((unsigned char)*text)))
            return glia_graph_fail(graph, "input \"%s\": expected up to %d numbers or names, not \"%s\"", name,
                                   GLIA_MAX_RANK, dims);
        model.attr.ints[1] = axis + 1;
        model.attr.ints[2 + axis] = number ? strtoll(text, NULL, 10) : GLIA_FREE;
    }
    model.name = glia_graph_format(graph, "%s", name);
    model.dims = glia_graph_format(graph, "%s", dims);
    return glia_append(graph, &model);
}

glia_tensor *glia_find_input(const glia_graph *graph, const char *name) {
    for (size_t i = 0; graph && name && i < graph->node_count; i++)
        if (graph->nodes[i]->op == &glia_input_op && !strcmp(graph->nodes[i]->name, name))
            return graph->nodes[i]->out[0];
    return NULL;
}

glia_tensor *glia_clock(glia_graph *graph) {
    glia_tensor *clock = glia_find_input(graph, CLOCK_INPUT);
    return clock ? clock : glia_input(graph, CLOCK_INPUT, GLIA_INT64, "3");
}

glia_tensor *glia_learning_rate(glia_graph *graph) {
    glia_tensor *rate = glia_find_input(graph, RATE_INPUT);
    return rate ? rate : glia_input(graph, RATE_INPUT, GLIA_FLOAT32, "");
}

static bool parameter_shape(node *n) {
    n->out[0]->type = n->entry->about.type;
    n->out[0]->shape = n->entry->about.shape;
    return true;
}

const op glia_parameter_op = {.name = "parameter", .kind = OP_PARAMETER, .shape = parameter_shape};

glia_tensor *glia_stored(glia_graph *graph, const char *name, glia_shape shape, glia_init init, glia_role role) {
    if (!graph || graph->error.status)
        return NULL;
    bool named_before;
    store_entry *entry = glia_store_declare(graph->store, (glia_entry){name, GLIA_FLOAT32, shape, role}, init,
                                            graph->serial, &named_before, &graph->error);
    if (!entry)
        return NULL;
    for (size_t i = 0; named_before && i < graph->node_count; i++)
        if (graph->nodes[i]->entry == entry)
            return graph->nodes[i]->out[0];
    return glia_append(graph, &(node){.op = &glia_parameter_op, .entry = entry});
}

glia_tensor *glia_parameter(glia_scope scope, const char *name, glia_shape shape, glia_init init) {
    glia_tensor *weight = glia_stored(scope.graph, glia_scoped_name(scope, name), shape, init, GLIA_WEIGHT);
    if (weight)
        weight->node->learned |= !scope.frozen;
    return weight;
}

glia_tensor *glia_buffer(glia_scope scope, const char *name, glia_shape shape, glia_init init) {
    return glia_stored(scope.graph, glia_scoped_name(scope, name), shape, init, GLIA_BUFFER);
}
