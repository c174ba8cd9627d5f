/* The first pass: a copy of the nodes that a call needs, with free dimensions bound and composite ops lowered. */
#include "base/error.h"
#include "base/shape.h"
#include "graph/plan.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_HOISTED = 8192 };

const glia_graph *glia_call_graph(const glia_call *call, glia_error *error) {
    const glia_graph *graph = NULL;
    for (size_t i = 0; call && call->outputs && i < call->output_count && !graph; i++)
        graph = glia_graph_of(call->outputs[i]);
    for (size_t i = 0; call && i < call->feed_count && !graph; i++)
        graph = glia_graph_of(call->feeds[i].input);
    if (graph && !glia_graph_check(graph, error))
        return NULL;
    bool valid = graph && call->outputs && call->output_count;
    for (size_t i = 0; valid && i < call->output_count; i++)
        valid = glia_graph_of(call->outputs[i]) == graph;
    if (!valid)
        glia_fail(error, GLIA_ERROR_ARGUMENT,
                  "a call needs outputs, all of one graph; glia_graph_check explains a NULL");
    return valid ? graph : NULL;
}

bool glia_call_feed(const glia_call *call, const glia_tensor *input, fed_input *fed) {
    for (size_t i = 0; i < call->feed_count; i++)
        if (call->feeds[i].input == input) {
            fed->values = call->feeds[i].values;
            return true;
        }
    fed->clock[CLOCK_SEED] = (int64_t)call->seed;
    fed->clock[CLOCK_STEP] = call->step;
    fed->clock[CLOCK_FIRST_EXAMPLE] = call->first_example;
    bool clock = !strcmp(input->node->name, CLOCK_INPUT);
    fed->values = clock ? (glia_array){GLIA_INT64, {1, {CLOCK_COUNT}}, fed->clock}
                        : (glia_array){GLIA_FLOAT32, {0}, &call->learning_rate};
    return clock || !strcmp(input->node->name, RATE_INPUT);
}

/* Checks the newest input's free dimensions against all earlier ones of the same name. */
static void check_names(plan *p) {
    const glia_tensor *x = p->inputs[p->input_count - 1].tensor;
    for (size_t i = 0; i < p->input_count; i++) {
        const glia_tensor *y = p->inputs[i].tensor;
        for (int a = 0; a < x->shape.rank; a++)
            for (int b = 0; b < y->shape.rank; b++) {
                size_t length, other_length;
                const char *name = glia_dim_text(x->node->dims, a, &length);
                const char *other = glia_dim_text(y->node->dims, b, &other_length);
                if (length == other_length && !memcmp(name, other, length) && x->shape.dims[a] != y->shape.dims[b])
                    glia_graph_fail(p->graph, "%.*s is %" PRId64 " in input \"%s\" but %" PRId64 " in \"%s\"",
                                    (int)length, name, x->shape.dims[a], x->node->name, y->shape.dims[b],
                                    y->node->name);
            }
    }
}

static glia_tensor *bind_input(plan *p, const glia_call *call, const node *n) {
    const glia_tensor *input = n->out[0];
    fed_input fed;
    if (!glia_call_feed(call, input, &fed))
        return glia_graph_fail(p->graph, "input \"%s\" is needed but was not fed", n->name);
    glia_shape shape = fed.values.shape;
    bool fits = fed.values.type == input->type && shape.rank == input->shape.rank;
    for (int axis = 0; fits && axis < shape.rank; axis++)
        fits = shape.dims[axis] > 0 &&
               (input->shape.dims[axis] == GLIA_FREE || input->shape.dims[axis] == shape.dims[axis]);
    if (!fits)
        return glia_graph_fail(p->graph, "input \"%s\" takes %s [%s], not %s %s", n->name, glia_type_name(input->type),
                               n->dims, glia_type_name(fed.values.type), glia_shape_text(shape).text);
    node model = *n;
    memcpy(model.attr.ints + 2, shape.dims, sizeof shape.dims);
    glia_tensor *bound = glia_append(p->graph, &model);
    if (bound) {
        p->inputs[p->input_count++] = (plan_port){input, bound};
        check_names(p);
    }
    return bound;
}

/* Lists the live nodes. Small ones that depend on no data go first, so that they keep nothing from fusing, and
 * assignments go last, so that every read sees the old value. */
static bool list_nodes(plan *p, bool reorder) {
    glia_graph *graph = p->graph;
    size_t count = graph->node_count;
    bool *live = glia_graph_allocate(graph, count, sizeof *live),
         *late = glia_graph_allocate(graph, count, sizeof *late);
    if (!live || !late || !(p->nodes = glia_graph_allocate(graph, count, sizeof(node *))))
        return false;
    for (size_t id = 0; id < count; id++) {
        const node *n = graph->nodes[id];
        live[id] = n->op->kind == OP_ASSIGN;
        if (n->op->kind == OP_INPUT)
            late[id] = strcmp(n->name, CLOCK_INPUT) != 0 && strcmp(n->name, RATE_INPUT) != 0;
        else if (n->op->kind != OP_PARAMETER && n->op->kind != OP_VIEW)
            late[id] = count_of(n->out[0]) > MOST_HOISTED;
        for (int i = 0; i < n->input_count; i++)
            late[id] |= late[n->in[i]->node->id];
    }
    for (size_t i = 0; i < p->output_count; i++)
        live[p->outputs[i].tensor->node->id] = true;
    glia_mark_ancestors(graph, live, true);
    for (int turn = 0; turn < 3; turn++)
        for (size_t id = 0; id < count; id++)
            if (live[id] && turn == (!reorder ? 0 : graph->nodes[id]->op->kind == OP_ASSIGN ? 2 : late[id]))
                p->nodes[p->node_count++] = graph->nodes[id];
    return true;
}

bool glia_bind(plan *p, const glia_call *call, bool lower) {
    const glia_graph *source = call->outputs[0]->graph;
    glia_graph *graph = p->graph;
    size_t input_count = 0;
    for (size_t id = 0; id < source->node_count; id++)
        input_count += source->nodes[id]->op->kind == OP_INPUT;
    bool *needed = glia_graph_allocate(graph, source->node_count, sizeof *needed);
    glia_tensor **bound = glia_graph_allocate(graph, (size_t)source->tensor_count, sizeof(glia_tensor *));
    p->inputs = glia_graph_allocate(graph, input_count, sizeof *p->inputs);
    p->outputs = glia_graph_allocate(graph, call->output_count, sizeof *p->outputs);
    if (!needed || !bound || !p->inputs || !p->outputs)
        return false;
    for (size_t i = 0; i < call->output_count; i++)
        needed[call->outputs[i]->node->id] = true;
    glia_mark_ancestors(source, needed, false);

    graph->bound = lower;
    for (size_t id = 0; id < source->node_count; id++) {
        const node *n = source->nodes[id];
        if (!needed[id])
            continue;
        node model = *n;
        for (int i = 0; i < n->input_count; i++)
            model.in[i] = bound[n->in[i]->id];
        graph->layer = n->layer;
        glia_tensor *first = n->op->kind == OP_INPUT ? bind_input(p, call, n) : glia_append(graph, &model);
        if (!first || graph->error.status)
            return false;
        for (int i = 0; i < output_count(n); i++)
            bound[n->out[i]->id] = i ? sibling(first, i) : first;
    }
    for (; p->output_count < call->output_count; p->output_count++) {
        const glia_tensor *output = call->outputs[p->output_count];
        p->outputs[p->output_count] = (plan_port){output, bound[output->id]};
    }
    return list_nodes(p, lower);
}
