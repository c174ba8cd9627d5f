#include "nn/replay.h"

#include "graph/store.h"
#include "ops/list.h"

static glia_tensor *replay_node(glia_scope scope, const node *n, glia_tensor *const *copies) {
    if (n->op->kind == OP_INPUT) {
        glia_tensor *input = glia_find_input(scope.graph, n->name);
        return input ? input : glia_graph_fail(scope.graph, "the network needs an input \"%s\"", n->name);
    }
    if (n->entry)
        return (n->learned ? glia_parameter : glia_buffer)((glia_scope){scope.graph, .frozen = scope.frozen},
                                                           n->entry->about.name, n->out[0]->shape, (glia_init){0});
    node model = *n;
    for (int i = 0; i < n->input_count; i++)
        model.in[i] = copies[n->in[i]->id];
    if (n->op == &glia_batch_norm_op && n->in[3]->node->entry && n->in[4]->node->entry)
        return glia_batch_norm_of(scope, model.in[0], model.in + 1, (glia_norm){.epsilon = n->attr.floats[0]});
    return glia_append(scope.graph, &model);
}

glia_tensor *glia_replay(glia_scope scope, const glia_tensor *result) {
    const glia_graph *source = result->graph;
    bool *needed = glia_graph_allocate(scope.graph, source->node_count, sizeof *needed);
    glia_tensor **copies = glia_graph_allocate(scope.graph, (size_t)source->tensor_count, sizeof(glia_tensor *));
    if (!needed || !copies)
        return NULL;
    needed[result->node->id] = true;
    glia_mark_ancestors(source, needed, false);
    for (size_t id = 0; id < source->node_count; id++) {
        const node *n = source->nodes[id];
        if (!needed[id])
            continue;
        scope.graph->layer = glia_graph_format(scope.graph, "%s", n->layer);
        glia_tensor *first = replay_node(scope, n, copies);
        for (int i = 0; i < output_count(n); i++)
            copies[n->out[i]->id] = i ? sibling(first, i) : first;
    }
    scope.graph->layer = "";
    return copies[result->id];
}
