/* Reverse-mode differentiation, which appends ordinary nodes. */
#include "graph/differentiate.h"

/* depends[id] tells whether a tensor varies with one of those that the gradient is taken with respect to. */
static void spread_dependence(const glia_graph *graph, int last, bool *depends) {
    for (int id = 0; id <= last; id++) {
        const node *n = graph->nodes[id];
        for (int i = 0; i < n->input_count; i++)
            for (int j = 0; j < output_count(n) && reads_values(n, i) && depends[n->in[i]->id]; j++)
                depends[n->out[j]->id] |= n->out[j]->type == GLIA_FLOAT32;
    }
}

static void propagate(glia_graph *graph, const node *n, const bool *depends, glia_tensor **sums) {
    glia_tensor *g[MAX_OUTPUTS] = {0}, *d[MAX_INPUTS] = {0};
    bool reached = false, wanted = false;
    for (int i = 0; i < output_count(n); i++)
        reached |= (g[i] = sums[n->out[i]->id]) != NULL;
    for (int i = 0; i < n->input_count; i++)
        wanted |= reads_values(n, i) && depends[n->in[i]->id];
    if (!reached || !wanted)
        return;
    graph->layer = n->layer;
    if (!n->op->gradient) {
        glia_refuse(n, "it has no gradient");
        return;
    }
    n->op->gradient(n, g, d);
    for (int i = 0; i < n->input_count; i++) {
        glia_tensor **sum = &sums[n->in[i]->id];
        if (d[i] && depends[n->in[i]->id])
            *sum = *sum ? glia_add(*sum, d[i]) : d[i];
    }
}

static glia_tensor *sum_or_zeros(glia_tensor **sums, glia_tensor *of) {
    return sums[of->id] = sums[of->id] ? sums[of->id] : glia_expand_like(glia_scalar(of->graph, 0), of);
}

void glia_watched_gradients(glia_tensor *loss, glia_tensor *const *of, glia_tensor **gradients, size_t count,
                            gradient_watcher watcher) {
    glia_graph *graph = glia_graph_of(loss);
    bool *depends = graph ? glia_graph_allocate(graph, (size_t)graph->tensor_count, sizeof *depends) : NULL;
    glia_tensor **sums = graph ? glia_graph_allocate(graph, (size_t)graph->tensor_count, sizeof(glia_tensor *)) : NULL;
    for (size_t i = 0; depends && i < count; i++)
        if (glia_graph_of(of[i]) == graph && of[i]->type == GLIA_FLOAT32)
            depends[of[i]->id] = true;
        else
            glia_graph_fail(graph, "a gradient is taken with respect to a float32 tensor of the loss's graph");
    bool ok = depends && sums && !graph->error.status;
    if (ok) {
        const char *layer = graph->layer;
        spread_dependence(graph, loss->node->id, depends);
        sums[loss->id] = glia_expand_like(glia_scalar(graph, 1), loss);
        size_t left = watcher.ready ? count : 0;
        for (int id = loss->node->id; id >= 0; id--) {
            for (; left && of[left - 1]->node->id >= id; left--)
                watcher.ready(left - 1, sum_or_zeros(sums, of[left - 1]), watcher.user);
            propagate(graph, graph->nodes[id], depends, sums);
        }
        graph->layer = layer;
        for (size_t i = 0; i < count; i++)
            sum_or_zeros(sums, of[i]);
    }
    for (size_t i = 0; i < count; i++)
        gradients[i] = ok && !graph->error.status ? sums[of[i]->id] : NULL;
}

void glia_gradients(glia_tensor *loss, glia_tensor *const *of, glia_tensor **gradients, size_t count) {
    glia_watched_gradients(loss, of, gradients, count, (gradient_watcher){0});
}
