/* The executor: finds a call's plan, feeds it and runs it. */
#include "graph/context.h"

#include "base/error.h"
#include "base/shape.h"
#include "base/system.h"
#include "graph/plan.h"
#include "graph/store.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PLANS = 64 };

struct glia_context {
    glia_store *store;
    const backend *device;
    void *state;
    thread_pool *pool;
    bool reference;
    plan *plans[MOST_PLANS]; /* the most recently used first */
    char *arena, *results;
    size_t arena_bytes, result_bytes;
};

glia_context *glia_context_create(glia_store *store, glia_context_options options, glia_error *error) {
    if (!store) {
        glia_fail(error, GLIA_ERROR_ARGUMENT, "a context needs a store");
        return NULL;
    }
    glia_context *context = glia_allocate(1, sizeof *context, error);
    if (!context)
        return NULL;
    *context = (glia_context){.store = store, .device = glia_store_backend(store), .reference = options.reference};
    if ((context->pool = glia_pool_create(options.threads, error)) &&
        (context->state = context->device->open(context->pool, error)))
        return context;
    glia_context_free(context);
    return NULL;
}

void glia_context_free(glia_context *context) {
    if (!context)
        return;
    for (int i = 0; i < MOST_PLANS; i++)
        glia_plan_free(context->plans[i], context->state);
    context->device->release(context->arena);
    if (context->state)
        context->device->close(context->state);
    glia_pool_free(context->pool);
    free(context->results);
    free(context);
}

int glia_context_threads(const glia_context *context) {
    return glia_pool_size(context->pool);
}

const char *glia_context_kernels(const glia_context *context) {
    return context->reference ? "reference" : context->device->kernels(context->state);
}

thread_pool *glia_context_pool(glia_context *context) {
    return context->pool;
}

void *glia_context_device(glia_context *context) {
    return context->state;
}

size_t glia_context_available(const glia_context *context) {
    return context->device->available ? context->device->available() + context->arena_bytes : glia_available_memory();
}

static bool serves(const plan *p, const glia_graph *graph, const glia_call *call) {
    if (p->source_serial != graph->serial || p->output_count != call->output_count)
        return false;
    for (size_t i = 0; i < p->output_count; i++)
        if (p->outputs[i].source != call->outputs[i])
            return false;
    for (const plan_port *input = p->inputs; input < p->inputs + p->input_count; input++) {
        fed_input fed;
        if (!glia_call_feed(call, input->source, &fed) || fed.values.type != input->tensor->type ||
            !glia_shape_equal(fed.values.shape, input->tensor->shape))
            return false;
    }
    return true;
}

plan *glia_context_plan(glia_context *context, const glia_call *call, glia_error *error) {
    const glia_graph *graph = glia_call_graph(call, error);
    if (!graph)
        return NULL;
    if (!context || graph->store != context->store) {
        glia_fail(error, GLIA_ERROR_ARGUMENT, "a graph runs in a context of its own store");
        return NULL;
    }
    plan **plans = context->plans;
    size_t at = 0;
    while (at < MOST_PLANS - 1 && plans[at] && !serves(plans[at], graph, call))
        at++;
    plan *p = plans[at];
    if (!p || !serves(p, graph, call)) {
        if (!(p = glia_plan_create(call, context->state, glia_context_threads(context), context->reference, error)))
            return NULL;
        glia_plan_free(plans[at], context->state);
    }
    memmove(plans + 1, plans, at * sizeof(plan *));
    return plans[0] = p;
}

plan *glia_context_load(glia_context *context, const glia_call *call, glia_error *error) {
    plan *p = glia_context_plan(context, call, error);
    if (!p)
        return NULL;
    if (!context->arena || p->arena_bytes > context->arena_bytes) {
        context->device->release(context->arena);
        context->arena_bytes = p->arena_bytes;
        if (!(context->arena = context->device->allocate(p->arena_bytes, error)))
            return NULL;
    }
    if (p->arena != context->arena && !glia_plan_attach(p, context->arena, error))
        return NULL;
    for (const plan_port *input = p->inputs; input < p->inputs + p->input_count; input++) {
        const glia_tensor *t = input->tensor;
        fed_input fed;
        if (!t->place.owner)
            continue;
        if (!glia_call_feed(call, input->source, &fed) || !fed.values.data) {
            glia_fail(error, GLIA_ERROR_ARGUMENT, "input \"%s\" was fed no data", t->node->name);
            return NULL;
        }
        if (!(p->device->feed ? p->device->feed(context->state, t->place.data, fed.values.data, bytes_in(t), error)
                              : p->device->upload(t->place.data, fed.values.data, bytes_in(t), error)))
            return NULL;
    }
    return p;
}

bool glia_run(glia_context *context, const glia_call *call, glia_array *results, glia_error *error) {
    plan *p = glia_context_load(context, call, error);
    /* The feeds may be the last run's results, so those move only now. */
    if (!p || !glia_grow(&context->results, &context->result_bytes, p->result_bytes, 1, error) ||
        !context->device->run(context->state, p, 0, p->step_count, error))
        return false;
    char *next = context->results;
    for (size_t i = 0; results && i < p->output_count; i++) {
        const glia_tensor *t = p->outputs[i].tensor;
        if (!context->device->download(next, t->place.data, bytes_in(t), error))
            return false;
        results[i] = (glia_array){t->type, t->shape, next};
        next += round_up((int64_t)bytes_in(t), 16);
    }
    return true;
}
