/* A two-layer network with L2 decay, whose gradients from glia are checked against back-propagation by hand.
 *
 *     z = W1 x    h = sigmoid(z)    o = W2 h    J = |o - y|^2 / 2 + lambda (|W1|^2 + |W2|^2) / 2
 *
 *     dJ/do = o - y                     dJ/dW2 = dJ/do h' + lambda W2
 *     dJ/dz = (W2' dJ/do) h (1 - h)     dJ/dW1 = dJ/dz x' + lambda W1 */
#include <glia/glia.h>
#include <math.h>
#include <stdio.h>

enum { IN = 3, HIDDEN = 4, OUT = 2 };

static const float x[IN] = {0.5F, -1, 2}, y[OUT] = {1, -1}, lambda = 0.1F;

typedef struct {
    float w1[HIDDEN][IN], w2[OUT][HIDDEN];
} weights;

static weights gradients_by_hand(const weights *w) {
    weights gradient;
    float h[HIDDEN], d_o[OUT];
    for (int j = 0; j < HIDDEN; j++) {
        float z = 0;
        for (int i = 0; i < IN; i++)
            z += w->w1[j][i] * x[i];
        h[j] = 1 / (1 + expf(-z));
    }
    for (int k = 0; k < OUT; k++) {
        d_o[k] = -y[k];
        for (int j = 0; j < HIDDEN; j++)
            d_o[k] += w->w2[k][j] * h[j];
    }
    for (int j = 0; j < HIDDEN; j++) {
        float d_h = 0;
        for (int k = 0; k < OUT; k++) {
            gradient.w2[k][j] = d_o[k] * h[j] + lambda * w->w2[k][j];
            d_h += w->w2[k][j] * d_o[k];
        }
        for (int i = 0; i < IN; i++)
            gradient.w1[j][i] = d_h * h[j] * (1 - h[j]) * x[i] + lambda * w->w1[j][i];
    }
    return gradient;
}

static glia_tensor *half_square(glia_tensor *t) {
    return glia_scale(glia_sum(glia_square(t), GLIA_ALL_AXES, false), 0.5F);
}

static bool compare(glia_store *store, glia_graph *graph, glia_context *context, glia_error *error) {
    glia_scope scope = {.graph = graph};
    glia_init init = {GLIA_INIT_NORMAL, 1};
    glia_tensor *input = glia_input(graph, "x", GLIA_FLOAT32, "3,1");
    glia_tensor *target = glia_input(graph, "y", GLIA_FLOAT32, "2,1");
    glia_tensor *w[] = {glia_parameter(scope, "w1", (glia_shape){2, {HIDDEN, IN}}, init),
                        glia_parameter(scope, "w2", (glia_shape){2, {OUT, HIDDEN}}, init)};
    glia_tensor *h = glia_sigmoid(glia_matmul(w[0], input, false, false));
    glia_tensor *o = glia_matmul(w[1], h, false, false);
    glia_tensor *decay = glia_scale(glia_add(half_square(w[0]), half_square(w[1])), lambda);
    glia_tensor *gradients[2];
    glia_gradients(glia_add(half_square(glia_subtract(o, target)), decay), w, gradients, 2);

    glia_feed feeds[] = {{input, {GLIA_FLOAT32, {2, {IN, 1}}, x}}, {target, {GLIA_FLOAT32, {2, {OUT, 1}}, y}}};
    glia_call call = {.feeds = feeds, .feed_count = 2, .outputs = gradients, .output_count = 2};
    glia_array results[2];
    weights now;
    if (!glia_graph_check(graph, error) || !glia_store_read(store, "w1", now.w1, sizeof now.w1, error) ||
        !glia_store_read(store, "w2", now.w2, sizeof now.w2, error) || !glia_run(context, &call, results, error))
        return false;

    weights expected = gradients_by_hand(&now);
    const float *d_w1 = results[0].data, *d_w2 = results[1].data;
    float difference = 0;
    for (int i = 0; i < HIDDEN * IN; i++)
        difference += fabsf(d_w1[i] - expected.w1[i / IN][i % IN]);
    for (int i = 0; i < OUT * HIDDEN; i++)
        difference += fabsf(d_w2[i] - expected.w2[i / HIDDEN][i % HIDDEN]);
    printf("The gradients differ from the formulas' by %g in all.\n", difference);
    return difference < 1e-4F;
}

int main(void) {
    glia_error error = {0};
    glia_store *store = glia_store_create((glia_store_options){0}, &error);
    glia_graph *graph = store ? glia_graph_create(store, &error) : NULL;
    glia_context *context = graph ? glia_context_create(store, (glia_context_options){0}, &error) : NULL;
    bool same = context && compare(store, graph, context, &error);
    if (error.status != GLIA_OK)
        fprintf(stderr, "%s\n", error.message);
    glia_context_free(context);
    glia_graph_free(graph);
    glia_store_free(store);
    return !same;
}
