#include "tasks/match/inputs.h"

#include "data/image_file.h"

#include <stdlib.h>
#include <string.h>

enum { STRETCH = 256 };

char *glia_idx_of_name(const char *name, size_t *index) {
    const char *mark = strrchr(name, '#');
    if (!mark || !mark[1] || mark[1 + strspn(mark + 1, "0123456789")])
        return NULL;
    *index = strtoull(mark + 1, NULL, 10);
    char *path = glia_format(NULL, "%.*s", (int)(mark - name), name);
    if (path && glia_is_idx_images(path))
        return path;
    free(path);
    return NULL;
}

typedef struct {
    const picture_list *list;
    size_t places[STRETCH];
} stretch;

static bool load_listed(const matcher *m, const void *user, size_t index, signature *s, glia_error *error) {
    const picture_list *list = ((const stretch *)user)->list;
    size_t place = ((const stretch *)user)->places[index];
    const char *path = strcmp(list->names.items[place], "-") == 0 ? "/dev/stdin" : list->names.items[place];
    if (!list->idx && !m->own_size)
        return glia_signature_allocate(&m->prep, s, error) && glia_image_prepare_file(&m->prep, path, s->values, error);
    image picture = {0};
    bool ok = (list->idx ? glia_idx_picture(list->idx, place, &picture, error)
                         : glia_image_read_file(path, &picture, NULL, error)) &&
              glia_signature_prepare(m, &picture, s, error);
    glia_image_free(&picture);
    return ok;
}

bool glia_sign_pictures(glia_predictor *predictor, const picture_list *list, const size_t *places, size_t count,
                        signed_handler *each, void *user, glia_error *error) {
    stretch part = {list};
    signature signatures[STRETCH] = {{0}};
    glia_error *faults = glia_allocate((size_t)min64(STRETCH, (int64_t)count), sizeof *faults, error);
    bool ok = faults != NULL;
    for (size_t done = 0; ok && done < count; done += STRETCH) {
        signed_pictures some = {part.places, signatures, faults, (size_t)min64(STRETCH, (int64_t)(count - done))};
        for (size_t i = 0; i < some.count; i++)
            part.places[i] = places ? places[done + i] : done + i;
        ok = glia_matcher_sign(predictor->model->state, predictor->context,
                               (picture_source){load_listed, &part, 0, some.count}, signatures, faults, error) &&
             each(user, list, some, error);
        glia_signatures_clear(signatures, some.count);
    }
    free(faults);
    return ok;
}

bool glia_sign_input(glia_predictor *predictor, const char *input, answer_writer *writer, signed_handler *each,
                     void *user, glia_error *error) {
    picture_list list = {0};
    glia_error cause = {0};
    bool ok = glia_picture_list_open(writer, input, &list, &cause)
                  ? glia_sign_pictures(predictor, &list, NULL, list.names.count, each, user, error)
                  : glia_answers_fail(writer, input, cause.message, error);
    glia_picture_list_free(&list);
    return ok;
}
