/* Looking at a call: its memory, its layers and the time of each step. */
#include "base/system.h"
#include "graph/context.h"
#include "graph/plan.h"
#include "graph/store.h"

#include <stdlib.h>

bool glia_measure(glia_context *context, const glia_call *call, size_t *bytes, glia_error *error) {
    const plan *p = glia_context_plan(context, call, error);
    if (p)
        *bytes = p->arena_bytes + p->parameter_bytes + p->result_bytes;
    return p;
}

bool glia_describe(const glia_call *call, void (*each)(const glia_layer *layer, void *user), void *user,
                   glia_error *error) {
    const glia_graph *source = glia_call_graph(call, error);
    plan p = {.graph = source ? glia_graph_create(source->store, error) : NULL};
    if (!p.graph)
        return false;
    bool *counted = glia_bind(&p, call, false) ? glia_graph_allocate(p.graph, p.graph->node_count, sizeof(bool)) : NULL;
    for (size_t i = 0; counted && i < p.node_count; i++) {
        const node *n = p.nodes[i];
        glia_layer layer = {n->layer, n->op->name, n->out[0]->shape, .operations = glia_node_operations(n)};
        for (int j = 0; j < n->input_count; j++) {
            const node *from = n->in[j]->node;
            if (from->entry && from->entry->about.role == GLIA_WEIGHT && !counted[from->id])
                layer.parameters += count_of(n->in[j]);
            counted[from->id] = true;
        }
        if (n->input_count)
            each(&layer, user);
    }
    bool ok = glia_graph_check(p.graph, error);
    glia_graph_free(p.graph);
    return ok;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

typedef struct {
    const glia_tensor *last;
    double bytes;
} traffic;

static void add_bytes(const glia_tensor *tensor, void *user) {
    traffic *t = user;
    if (tensor != t->last)
        t->bytes +=
            (double)min64(count_of(tensor), count_of(tensor->place.owner)) * (double)glia_type_size(tensor->type);
    t->last = tensor;
}

bool glia_profile(glia_context *context, const glia_call *call, int repeats,
                  void (*each)(const glia_step_profile *step, void *user), void *user, glia_error *error) {
    size_t runs = (size_t)max64(repeats, 1);
    plan *p = glia_context_load(context, call, error);
    double *seconds = p ? glia_allocate(p->step_count, runs * sizeof *seconds, error) : NULL, peak = 0, bandwidth = 0;
    void *state = p ? glia_context_device(context) : NULL;
    bool ok = seconds && p->device->run(state, p, 0, p->step_count, error);
    for (size_t run = 0; ok && run < runs; run++) {
        ok = glia_context_load(context, call, error);
        for (size_t i = 0; ok && i < p->step_count; i++) {
            double start = glia_now();
            ok = p->device->run(state, p, i, 1, error);
            seconds[i * runs + run] = glia_now() - start;
        }
    }
    ok = ok && p->device->peak(state, &peak, &bandwidth, error);
    for (size_t i = 0; ok && i < p->step_count; i++) {
        const step *s = &p->steps[i];
        const node *n = glia_step_node(s);
        traffic moved = {0};
        glia_step_visit(s, add_bytes, &moved);
        qsort(seconds + i * runs, runs, sizeof *seconds, ascending);
        each(&(glia_step_profile){n->layer, n->op->name, s->kernel, s->node ? n->out[0]->shape : s->epilogue->shape,
                                  s->tasks, 1e3 * seconds[i * runs + runs / 2], s->operations, moved.bytes,
                                  1e3 * fmax(s->operations / peak, moved.bytes / bandwidth)},
             user);
    }
    free(seconds);
    return ok;
}
