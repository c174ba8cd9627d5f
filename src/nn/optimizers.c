/* Optimisers as pointwise nodes, which the plan fuses into the steps that compute the gradients. */
#include "nn/optimizers.h"

#include "graph/store.h"
#include "ops/elementwise.h"
#include "ops/sequence.h"

typedef struct {
    glia_optimizer o;
    glia_tensor *result;  /* the loss, after every assignment so far */
    glia_tensor *rate;    /* with Adam's bias corrections, and negative */
    glia_tensor *epsilon; /* with the second correction */
    glia_tensor *factor;  /* that clips the gradients, or NULL */
    glia_tensor *newest;  /* this step's share of the averages, or NULL */
} update;

static void assign(update *u, glia_tensor *parameter, glia_tensor *value) {
    u->result = glia_after(u->result, APPLY(&glia_assign_op, NO_ATTRIBUTES, parameter, value));
}

static glia_tensor *state(glia_tensor *weight, const char *kind) {
    const char *name = glia_graph_format(weight->graph, "optimizer.%s.%s", kind, weight->node->entry->about.name);
    return glia_stored(weight->graph, name, weight->shape, (glia_init){GLIA_INIT_CONSTANT, 0}, GLIA_OPTIMIZER_STATE);
}

static void average(update *u, glia_tensor *parameter, glia_tensor *value) {
    glia_tensor *mean = u->newest ? state(parameter, "average") : NULL;
    if (mean)
        assign(u, mean, glia_multiply_add(glia_subtract(value, mean), u->newest, mean));
}

static void assign_weight(update *u, glia_tensor *weight, glia_tensor *value) {
    assign(u, weight, value);
    average(u, weight, value);
}

static void sgd(update *u, glia_tensor *weight, glia_tensor *g, glia_tensor *rate, float decay) {
    if (decay != 0)
        g = EW_WITH(blend, 1, decay, g, weight);
    if (u->o.momentum != 0) {
        glia_tensor *velocity = state(weight, "velocity"), *next = EW_WITH(blend, u->o.momentum, 1, velocity, g);
        assign(u, velocity, next);
        g = u->o.nesterov ? EW_WITH(blend, 1, u->o.momentum, g, next) : next;
    }
    assign_weight(u, weight, glia_multiply_add(g, rate, weight));
}

/* `kept` is the share of the weight that decay leaves, or NULL. */
static void adamw(update *u, glia_tensor *weight, glia_tensor *g, glia_tensor *rate, glia_tensor *kept) {
    glia_tensor *mean = state(weight, "mean"), *square = state(weight, "square");
    glia_tensor *next_mean = EW_WITH(blend, u->o.momentum, 1 - u->o.momentum, mean, g);
    glia_tensor *next_square = EW_WITH(blend_square, u->o.beta2, 1 - u->o.beta2, square, g);
    glia_tensor *direction = EW(over_root, next_mean, next_square, u->epsilon);
    assign(u, mean, next_mean);
    assign(u, square, next_square);
    assign_weight(u, weight,
                  kept ? glia_multiply_add(weight, kept, glia_multiply(direction, rate))
                       : glia_multiply_add(direction, rate, weight));
}

static void update_rows(update *u, glia_tensor *table, const node *unlookup, glia_tensor *rate, glia_tensor *kept,
                        float decay) {
    bool adam = u->o.method == GLIA_ADAMW;
    glia_tensor *one = glia_scalar(table->graph, 1),
                *firsts = APPLY(&glia_chain_ids_op, NO_ATTRIBUTES, unlookup->in[1]);
    glia_tensor *inputs[] = {table,
                             unlookup->in[0],
                             firsts,
                             sibling(firsts, 1),
                             u->factor ? u->factor : one,
                             rate,
                             adam && decay != 0 ? kept : one,
                             adam ? u->epsilon : one,
                             NULL,
                             NULL};
    size_t count = ROWS_MEAN;
    if (u->o.momentum != 0)
        inputs[count++] = state(table, adam ? "mean" : "velocity");
    if (adam)
        inputs[count++] = state(table, "square");
    attributes attr = {{u->o.nesterov}, {u->o.momentum, u->o.beta2, adam ? 0 : decay}};
    u->result = glia_after(u->result, glia_apply(&glia_update_rows_op, inputs, count, attr));
}

/* Returns the factor, which sparse gradients have yet to take. */
static glia_tensor *clip(glia_tensor **gradients, size_t count, float limit) {
    glia_graph *graph = glia_graph_of(gradients[0]);
    glia_tensor *squares = glia_scalar(graph, 0);
    for (size_t i = 0; i < count; i++) {
        glia_tensor *g = is_sparse(gradients[i]) ? gradients[i]->node->in[0] : gradients[i];
        squares = glia_add(squares, glia_sum(glia_square(g), GLIA_ALL_AXES, false));
    }
    glia_tensor *ratio = glia_divide(glia_scalar(graph, limit), EW_WITH(affine, 1, 1e-6F, glia_sqrt(squares)));
    glia_tensor *factor = EW_WITH(clamp, 0, 1, ratio);
    for (size_t i = 0; i < count; i++)
        gradients[i] = is_sparse(gradients[i]) ? gradients[i] : glia_multiply(gradients[i], factor);
    return factor;
}

static void start_averages(update *u, glia_graph *graph) {
    glia_tensor *taken = glia_slice(glia_cast(glia_clock(graph), GLIA_FLOAT32), 0, CLOCK_STEP, 1);
    u->newest = glia_divide(glia_scalar(graph, 1), EW_WITH(affine, u->o.average, 1, taken));
    for (size_t id = 0, count = graph->node_count; id < count; id++)
        if (graph->nodes[id]->entry && graph->nodes[id]->entry->about.role == GLIA_BUFFER)
            average(u, graph->nodes[id]->out[0], graph->nodes[id]->out[0]);
}

static void prepare(update *u, glia_graph *graph) {
    u->rate = glia_negate(glia_learning_rate(graph));
    if (u->o.method != GLIA_ADAMW)
        return;
    u->o.momentum = u->o.momentum != 0 ? u->o.momentum : 0.9F;
    u->o.beta2 = u->o.beta2 != 0 ? u->o.beta2 : 0.999F;
    glia_tensor *clock = glia_clock(graph), *first = APPLY(&glia_bias_correction_op, FLOATS(u->o.momentum), clock);
    glia_tensor *second = glia_sqrt(APPLY(&glia_bias_correction_op, FLOATS(u->o.beta2), clock));
    u->rate = glia_multiply(u->rate, glia_divide(second, first));
    u->epsilon = glia_scale(second, u->o.epsilon != 0 ? u->o.epsilon : 1e-8F);
}

learned_weights glia_learned_weights(glia_tensor *loss, glia_optimizer optimizer) {
    if (!loss)
        return (learned_weights){0};
    glia_graph *graph = loss->graph;
    size_t nodes = graph->node_count, count = 0;
    bool *needed = glia_graph_allocate(graph, nodes, sizeof *needed);
    float *shares = glia_graph_allocate(graph, nodes, sizeof *shares);
    glia_tensor **weights = glia_graph_allocate(graph, 2 * nodes, sizeof(glia_tensor *));
    if (!needed || !shares || !weights)
        return (learned_weights){0};
    needed[loss->node->id] = true;
    glia_mark_ancestors(graph, needed, true);
    for (size_t id = 0; id < nodes; id++) {
        const node *n = graph->nodes[id];
        if (!needed[id] || !n->learned)
            continue;
        shares[count] = optimizer.rate_of ? optimizer.rate_of(n->entry->about.name, optimizer.user) : 1;
        weights[count] = n->out[0];
        count += shares[count] != 0;
    }
    if (!count)
        glia_graph_fail(graph, "the loss depends on no parameter that may change");
    return (learned_weights){count, weights, weights + nodes, shares};
}

glia_tensor *glia_update_weights(learned_weights learned, glia_optimizer optimizer, glia_tensor *result) {
    glia_tensor **weights = learned.weights, **gradients = learned.gradients;
    const float *shares = learned.shares;
    size_t count = learned.count;
    glia_graph *graph = weights[0]->graph;
    update u = {optimizer, result};
    graph->layer = "optimizer";
    if (optimizer.clip_norm > 0)
        u.factor = clip(gradients, count, optimizer.clip_norm);
    prepare(&u, graph);
    if (optimizer.average > 0)
        start_averages(&u, graph);
    glia_tensor *rate = NULL, *kept = NULL;
    for (size_t i = 0; i < count; i++) {
        float decay = weights[i]->shape.rank > 1 || optimizer.decay_vectors ? optimizer.weight_decay : 0;
        if (!i || shares[i] != shares[i - 1]) {
            rate = glia_scale(u.rate, shares[i]);
            kept = EW_WITH(affine, -shares[i] * optimizer.weight_decay, 1, glia_learning_rate(graph));
        }
        if (is_sparse(gradients[i]))
            update_rows(&u, weights[i], gradients[i]->node, rate, kept, decay);
        else if (optimizer.method == GLIA_ADAMW)
            adamw(&u, weights[i], gradients[i], rate, decay != 0 ? kept : NULL);
        else
            sgd(&u, weights[i], gradients[i], rate, decay);
    }
    graph->layer = "";
    return u.result;
}

glia_tensor *glia_minimize(glia_tensor *loss, glia_optimizer optimizer) {
    learned_weights learned = glia_learned_weights(loss, optimizer);
    if (!learned.count)
        return NULL;
    glia_gradients(loss, learned.weights, learned.gradients, learned.count);
    return glia_update_weights(learned, optimizer, loss);
}
