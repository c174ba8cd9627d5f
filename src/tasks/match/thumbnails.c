#include "tasks/match/thumbnails.h"

#include "base/memory.h"
#include "data/image_file.h"
#include "tasks/match/inputs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void glia_thumbnails_free(thumbnails *t) {
    glia_idx_free(t->files[0]);
    glia_idx_free(t->files[1]);
}

static bool is_open(const idx_images *file, const char *path) {
    return file && strcmp(file->path, path) == 0;
}

static bool read_idx(thumbnails *t, const char *name, image *picture) {
    size_t index;
    char *path = glia_idx_of_name(name, &index);
    if (path && !is_open(t->files[0], path)) {
        idx_images *older = t->files[1];
        t->files[1] = t->files[0];
        t->files[0] = is_open(older, path) ? older : glia_idx_open(path, NULL);
        if (t->files[0] != older)
            glia_idx_free(older);
    }
    bool ok = path && t->files[0] && index < t->files[0]->count && glia_idx_picture(t->files[0], index, picture, NULL);
    free(path);
    return ok;
}

float *glia_thumbnail(thumbnails *t, const char *name, image_prep *prep) {
    struct stat status;
    image picture = {0};
    bool is_file = stat(name, &status) == 0 && S_ISREG(status.st_mode);
    if (!(is_file ? glia_image_probe_file(name, &picture, NULL) : read_idx(t, name, &picture)))
        return NULL;
    double zoom = THUMBNAIL_SIDE / fmax(picture.width, picture.height);
    *prep = (image_prep){(int)fmax(1, round(picture.width * zoom)), (int)fmax(1, round(picture.height * zoom)), 3,
                         .low = t->model->prep.low, .high = t->model->prep.high};
    float *values = glia_allocate(image_prep_count(prep), sizeof *values, NULL);
    bool ok = values && (is_file ? glia_image_prepare_file(prep, name, values, NULL)
                                 : glia_image_prepare(prep, &picture, values, NULL));
    glia_image_free(&picture);
    if (ok)
        return values;
    free(values);
    return NULL;
}

void glia_thumbnail_figure(thumbnails *t, page *p, const char *name, const char *label, float similarity, bool bad) {
    image_prep prep;
    size_t size;
    const char *media_type;
    float *values = glia_thumbnail(t, name, &prep);
    void *bytes = values ? glia_image_thumbnail(&prep, values, THUMBNAIL_SIDE, &size, &media_type, NULL) : NULL;
    fputs("<figure style=\"flex:none;width:152px\">", p->stream);
    if (bytes)
        glia_page_picture(p, media_type, bytes, size, name);
    else
        fputs("<small>no picture</small>", p->stream);
    fputs(bad ? "<span class=bad>" : "<span>", p->stream);
    if (!isnan(similarity))
        fprintf(p->stream, "<b>%.3f</b> ", similarity);
    glia_page_text(p, label ? label : "");
    fputs("</span><small>", p->stream);
    glia_page_text(p, glia_base_name(name));
    fputs("</small></figure>\n", p->stream);
    free(bytes);
    free(values);
}
