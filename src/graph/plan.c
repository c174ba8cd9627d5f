/* Making a plan with the passes, and what they and the back ends ask about one. */
#include "graph/plan.h"

#include "base/error.h"
#include "graph/store.h"

#include <stdlib.h>
#include <string.h>

plan *glia_plan_create(const glia_call *call, void *state, int threads, bool reference, glia_error *error) {
    const glia_graph *source = call->outputs[0]->graph;
    plan *p = glia_allocate(1, sizeof *p, error);
    if (!p || !(p->graph = glia_graph_create(source->store, error))) {
        free(p);
        return NULL;
    }
    p->device = glia_store_backend(source->store);
    p->reference = reference;
    p->source_serial = source->serial;
    bool ok = glia_bind(p, call, true) && glia_lay_out(p) && glia_fuse(p);
    for (size_t i = 0; ok && i < p->step_count; i++) {
        step *s = &p->steps[i];
        p->graph->layer = glia_step_node(s)->layer;
        s->operations = glia_node_operations(glia_step_node(s));
        ok = p->device->prepare(state, p, s, &p->graph->error) && !p->graph->error.status;
    }
    if (ok && glia_place(p, threads))
        return p;
    glia_graph_check(p->graph, error);
    glia_plan_free(p, state);
    return NULL;
}

void glia_plan_free(plan *p, void *state) {
    if (!p)
        return;
    if (p->device->forget)
        p->device->forget(state, p);
    glia_graph_free(p->graph);
    free(p);
}

bool glia_plan_attach(plan *p, char *arena, glia_error *error) {
    for (size_t i = 0; i < p->node_count; i++)
        for (int j = 0; j < output_count(p->nodes[i]); j++) {
            glia_tensor *t = p->nodes[i]->out[j], *owner = t->place.owner;
            if (!owner)
                continue;
            store_entry *entry = owner->node->entry;
            char *start = entry ? glia_store_memory(p->graph->store, entry, error) : arena + p->offsets[owner->id];
            if (!start)
                return false;
            t->place.data = start + t->place.offset * (int64_t)glia_type_size(t->type);
        }
    p->arena = arena;
    return true;
}

wishes glia_wishes(const plan *p, const node *n) {
    wishes w = {0};
    if (n->op->kind == OP_HOST) {
        for (int i = 0; i < n->input_count; i++)
            w.in[i] = glia_row_major(n->in[i]->shape.rank);
        w.out[0] = glia_row_major(n->out[0]->shape.rank);
        w.dense = ~0U;
        w.dense_outputs = true;
    } else if (!p->reference) {
        p->device->wish(n, &w);
    }
    for (int i = 0; n->op->row_major_outputs && i < output_count(n); i++)
        w.out[i] = glia_row_major(n->out[i]->shape.rank);
    return w;
}

static void visit_program(const program *p, void (*visit)(const glia_tensor *tensor, void *user), void *user) {
    for (int i = 0; p && i < p->count; i++) {
        const instruction *next = &p->code[i];
        if (next->what == DO_LOAD || next->what == DO_STORE)
            visit(next->tensor, user);
        for (int j = 0; next->what == DO_REDUCE && j < output_count(next->tensor->node); j++)
            visit(sibling(next->tensor, j), user);
    }
}

void glia_step_visit(const step *s, void (*visit)(const glia_tensor *tensor, void *user), void *user) {
    const node *n = s->node;
    for (int i = 0; n && i < n->input_count; i++)
        if (s->loads[i])
            visit_program(s->loads[i], visit, user);
        else if (reads_values(n, i))
            visit(n->in[i], user);
    for (int i = s->epilogue != NULL; n && n->op->kind != OP_ASSIGN && i < output_count(n); i++)
        visit(n->out[i], user);
    visit_program(s->epilogue, visit, user);
}

const node *glia_step_node(const step *s) {
    if (s->node)
        return s->node;
    const instruction *first = s->epilogue->code;
    while (first->what == DO_LOAD)
        first++;
    return first->tensor->node;
}

double glia_node_operations(const node *n) {
    if (n->op->operations)
        return n->op->operations(n);
    if (n->op->kind == OP_VIEW || n->op->kind == OP_CONCAT || !n->input_count)
        return 0;
    return (double)max64(count_of(n->out[0]), reads_values(n, 0) ? count_of(n->in[0]) : 0);
}

static void view_of(const glia_tensor *t, view *v) {
    *v = (view){.data = t->place.data, .type = t->type, .shape = t->shape};
    memcpy(v->strides, t->place.strides, sizeof v->strides);
}

void glia_operands(const node *n, operands *k) {
    for (int i = 0; i < n->input_count; i++)
        view_of(n->in[i], &k->in[i]);
    for (int i = 0; i < output_count(n); i++)
        view_of(n->out[i], &k->out[i]);
    k->input_count = n->input_count;
    k->attr = n->attr;
}

int64_t glia_items(const node *n) {
    return n->op->items ? n->op->items(n) : count_of(n->out[0]);
}

bool glia_run_host(const plan *p, const node *n, glia_error *error) {
    bool ok = true, shared = p->device->shares_memory;
    glia_array inputs[MAX_INPUTS];
    void *copies[MAX_INPUTS] = {0};
    for (int i = 0; i < n->input_count; i++) {
        const glia_tensor *t = n->in[i];
        if (ok && !shared && reads_values(n, i))
            ok = (copies[i] = glia_allocate(bytes_in(t), 1, error)) &&
                 p->device->download(copies[i], t->place.data, bytes_in(t), error);
        inputs[i] = (glia_array){t->type, t->shape, shared ? t->place.data : copies[i]};
    }
    const glia_tensor *y = n->out[0];
    void *output = shared ? y->place.data : glia_allocate(bytes_in(y), 1, error);
    ok = ok && output &&
         (n->op->host(n, inputs, output) ||
          glia_fail(error, GLIA_ERROR_ARGUMENT, "the custom op \"%s\" failed", n->custom->name)) &&
         (shared || p->device->upload(y->place.data, output, bytes_in(y), error));
    for (int i = 0; i < n->input_count; i++)
        free(copies[i]);
    free(shared ? NULL : output);
    return ok;
}
