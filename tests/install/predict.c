/* A user's program on libglia-core. It prints a label and its score:
 *
 *     predict TABLE-MODEL X Y
 *     predict IMAGE-MODEL WIDTH HEIGHT < GREY-BYTES
 */
#include <glia/model.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const glia_answer *ask(const glia_model *model, glia_predictor *predictor, const char *const *words,
                              glia_error *error) {
    static const char *const columns[] = {"x", "y"};
    static unsigned char grey[1 << 20];
    if (strcmp(glia_model_input(model), "table") == 0)
        return glia_predict_rows(predictor, (glia_rows){columns, 2, words, 1}, error);
    glia_pixels picture = {grey, (int)strtol(words[0], NULL, 10), (int)strtol(words[1], NULL, 10), .channels = 1};
    if (fread(grey, 1, sizeof grey, stdin) == (size_t)picture.width * picture.height)
        return glia_predict_pixels(predictor, &picture, 1, error);
    snprintf(error->message, sizeof error->message, "standard input is not a picture of that size");
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    glia_error error = {0};
    glia_model *model = glia_model_load(argv[1], (glia_model_options){0}, &error);
    glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){0}, &error) : NULL;
    const glia_answer *answer = predictor ? ask(model, predictor, (const char *const *)argv + 2, &error) : NULL;
    if (answer)
        printf("%s %.9g\n", answer->label, answer->score);
    else
        fprintf(stderr, "%s\n", error.message);
    glia_predictor_free(predictor);
    glia_model_free(model);
    return !answer;
}
