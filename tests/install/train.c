/* A user's program on libglia: train TABLE.csv RUN */
#include <glia/glia.h>

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    glia_error error = {0};
    glia_training training = {.task = "classify", .data = argv[1], .network = "mlp", .run = argv[2]};
    glia_summary *result = glia_train(training, (glia_options){0}, &error);
    if (!result) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    glia_summary_free(result);
    return 0;
}
