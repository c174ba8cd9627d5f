/* Logistic regression with a training loop of one's own: is an apple good, given its diameter and its looks? */
#include <glia/glia.h>
#include <stdio.h>

enum { APPLES = 12, STEPS = 500 };

/* Centimetres above or below the usual diameter, and looks from -2 to 2. */
static const float apples[APPLES][2] = {{1.2F, 1},  {0.4F, 2},   {2.0F, 0},  {0.9F, 0},  {-0.5F, 2},  {1.8F, -1},
                                        {-1.5F, 0}, {-0.2F, -1}, {0.6F, -2}, {-2.0F, 1}, {-0.9F, -1}, {-0.4F, 0}};
static const float good[APPLES] = {1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0};

/* Returns how many apples the trained model sorts rightly, or -1. */
static int learn(glia_graph *graph, glia_context *context, glia_error *error) {
    glia_tensor *x = glia_input(graph, "apples", GLIA_FLOAT32, "batch,2");
    glia_tensor *y = glia_input(graph, "good", GLIA_FLOAT32, "batch,1");
    glia_tensor *z = glia_linear((glia_scope){.graph = graph}, "boundary", x, (glia_dense){.out = 1});
    glia_tensor *chance = glia_sigmoid(z);
    glia_tensor *loss = glia_loss_mean(glia_binary_cross_entropy(z, y, NULL));
    glia_tensor *step = glia_minimize(loss, (glia_optimizer){.method = GLIA_SGD});
    if (!glia_graph_check(graph, error))
        return -1;

    glia_feed feeds[] = {{x, {GLIA_FLOAT32, {2, {APPLES, 2}}, apples}}, {y, {GLIA_FLOAT32, {2, {APPLES, 1}}, good}}};
    glia_call call = {.feeds = feeds, .feed_count = 2, .outputs = &step, .output_count = 1, .learning_rate = 0.5F};
    glia_array result;
    for (; call.step < STEPS; call.step++) {
        if (!glia_run(context, &call, &result, error))
            return -1;
        if (call.step % 100 == 0)
            printf("step %3d  loss %.4f\n", (int)call.step, *(const float *)result.data);
    }

    call = (glia_call){.feeds = feeds, .feed_count = 1, .outputs = &chance, .output_count = 1};
    if (!glia_run(context, &call, &result, error))
        return -1;
    int right = 0;
    for (int i = 0; i < APPLES; i++)
        right += (((const float *)result.data)[i] > 0.5F) == (good[i] == 1);
    printf("%d of %d apples are sorted rightly.\n", right, APPLES);
    return right;
}

int main(void) {
    glia_error error = {0};
    glia_store *store = glia_store_create((glia_store_options){0}, &error);
    glia_graph *graph = store ? glia_graph_create(store, &error) : NULL;
    glia_context *context = graph ? glia_context_create(store, (glia_context_options){0}, &error) : NULL;
    int right = context ? learn(graph, context, &error) : -1;
    if (right < 0)
        fprintf(stderr, "%s\n", error.message);
    glia_context_free(context);
    glia_graph_free(graph);
    glia_store_free(store);
    return right != APPLES;
}
