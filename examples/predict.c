/* Predicting inside an application. This needs only libglia-core.
 *
 *     glia train regress examples/houses.csv -o houses && example_predict houses */
#include <glia/model.h>
#include <stdio.h>

int main(int argc, char **argv) {
    const char *columns[] = {"area", "age"}, *cells[] = {"100", "10"};
    glia_rows house = {.columns = columns, .column_count = 2, .cells = cells, .row_count = 1};

    glia_error error = {0};
    glia_model *model = glia_model_load(argc > 1 ? argv[1] : "houses", (glia_model_options){0}, &error);
    glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){0}, &error) : NULL;
    const glia_answer *answer = predictor ? glia_predict_rows(predictor, house, &error) : NULL;
    if (answer)
        printf("A house of 100 square metres and 10 years costs %.1f.\n", answer->value);
    else
        fprintf(stderr, "%s\n", error.message);

    glia_predictor_free(predictor);
    glia_model_free(model);
    return error.status != GLIA_OK;
}
