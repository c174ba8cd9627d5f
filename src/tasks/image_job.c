#include "tasks/image_job.h"

#include <string.h>

bool glia_job_follow_weights(const job *j, image_prep *prep, glia_error *error) {
    const json_t *theirs = json_object_get(j->start, "image");
    image_prep ours = *prep;
    if (!theirs)
        return true;
    if (!glia_image_prep_from_json(theirs, prep, error))
        return false;
    if (strcmp(glia_json_get_text(j->start, "task", ""), j->task->name) != 0) {
        prep->width = ours.width;
        prep->height = ours.height;
        prep->fit = ours.fit;
        prep->crop_fraction = 0;
        prep->low = prep->high = 0;
    }
    return true;
}

bool glia_job_imagine_image(job *j, image_prep *prep, glia_error *error) {
    *prep = (image_prep){j->problem.width, j->problem.height,
                         (int)glia_settings_integer(j->settings, "channels", j->problem.channels),
                         .mean = {0.5F, 0.5F, 0.5F}, .std = {0.25F, 0.25F, 0.25F}};
    bool ok = j->trained ? glia_image_prep_from_json(json_object_get(j->record, "image"), prep, error)
                         : glia_image_settings_apply(j->settings, prep, error) && glia_image_prep_check(prep, error);
    j->problem.channels = prep->channels;
    j->problem.height = prep->height;
    j->problem.width = prep->width;
    return ok;
}
