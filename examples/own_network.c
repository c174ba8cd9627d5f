/* A network of one's own, trained by glia's trainer on arrays, then loaded from its file like any other model. It tells
 * two spirals apart.
 *
 *     example_own_network spirals */
#include <glia/glia.h>
#include <math.h>
#include <stdio.h>

enum { POINTS = 400, WIDTH = 32 };

static float points[POINTS][2];
static int32_t arms[POINTS];

/* Two residual blocks. The trainer adds the head that turns `features` into classes. */
static glia_built build(glia_scope scope, glia_tensor *x, const glia_blueprint *blueprint) {
    (void)blueprint;
    x = glia_linear(scope, "stem", x, (glia_dense){.out = WIDTH});
    for (int i = 0; i < 2; i++) {
        glia_scope block = glia_nest(scope, "block%d", i);
        glia_tensor *y = glia_relu(glia_linear(block, "up", x, (glia_dense){.out = 2 * WIDTH}));
        x = glia_add(x, glia_linear(block, "down", y, (glia_dense){.out = WIDTH}));
    }
    return (glia_built){.features = x};
}

static const glia_network residual_mlp = {.name = "residual-mlp", .input = GLIA_INPUT_TABLE, .build = build};

static bool train(const char *run, glia_error *error) {
    glia_examples examples = {.inputs = {GLIA_FLOAT32, {2, {POINTS, 2}}, points},
                              .targets = {GLIA_INT32, {1, {POINTS}}, arms},
                              .classes = (const char *[]){"first", "second", NULL}};
    glia_training training = {.task = "classify", .examples = &examples, .own = &residual_mlp, .run = run};
    glia_summary *summary = glia_train(training, (glia_options){.settings = (const char *[]){"lr=0.01", NULL}}, error);
    if (!summary)
        return false;
    printf("Validation accuracy %.3f; see %s\n", glia_summary_number(summary, "validation.accuracy"),
           glia_summary_string(summary, "report"));
    glia_summary_free(summary);
    return true;
}

static int count_right(const char *run, glia_error *error) {
    glia_model *model = glia_model_load(run, (glia_model_options){0}, error);
    glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){0}, error) : NULL;
    glia_array all = {GLIA_FLOAT32, {2, {POINTS, 2}}, points};
    const glia_answer *answers = predictor ? glia_predict_array(predictor, all, error) : NULL;
    int right = 0;
    for (int i = 0; answers && i < POINTS; i++)
        right += answers[i].labels[0].index == (size_t)arms[i];
    glia_predictor_free(predictor);
    glia_model_free(model);
    return right;
}

int main(int argc, char **argv) {
    for (int i = 0; i < POINTS; i++) {
        float radius = 0.3F + 2.0F * (float)i / POINTS, angle = 3 * radius + 3.14159265F * (float)(i % 2);
        points[i][0] = radius * cosf(angle);
        points[i][1] = radius * sinf(angle);
        arms[i] = i % 2;
    }
    const char *run = argc > 1 ? argv[1] : "spirals";
    glia_error error = {0};
    int right = train(run, &error) ? count_right(run, &error) : 0;
    if (error.status != GLIA_OK)
        fprintf(stderr, "%s\n", error.message);
    else
        printf("The loaded model puts %d of %d points on the right spiral.\n", right, POINTS);
    return right < POINTS * 9 / 10;
}
