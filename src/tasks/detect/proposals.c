/* Searching each picture once, before training. */
#include "tasks/detect/detect.h"

#include "base/error.h"
#include "base/monitor.h"
#include "graph/context.h"

#include <stdlib.h>

search_options glia_detect_search_options(const job *j) {
    return glia_network_takes(j->network, "grain")
               ? (search_options){(int)glia_settings_integer(j->settings, "proposals", 1),
                                  (int)glia_settings_integer(j->settings, "grain", 1)}
               : (search_options){0};
}

static bool search_all(job *j, detection *t, glia_error *error) {
    enum { PICTURES_PER_THREAD = 4 };
    thread_pool *pool = glia_context_pool(j->context);
    size_t total = t->set->count, most = PICTURES_PER_THREAD * (size_t)glia_pool_size(pool), *examples = NULL;
    float *values = NULL;
    bool ok = (t->proposals = glia_allocate(total, (size_t)t->search.count * sizeof *t->proposals, error)) &&
              (values = glia_allocate(most, image_prep_count(&t->prep) * sizeof *values, error)) &&
              (examples = glia_allocate(most, sizeof *examples, error));
    for (size_t done = 0, count; ok && done < total; done += count) {
        count = (size_t)min64((int64_t)most, (int64_t)(total - done));
        for (size_t i = 0; i < count; i++)
            examples[i] = done + i;
        ok = glia_image_set_fill(t->set, (image_batch){&t->prep, examples, count, .values = values}, pool, error) &&
             glia_search_pictures(&t->prep, values, count, t->search, proposals_of(t, done), pool, error) &&
             glia_progress(j->monitor, "searching", "images", (int64_t)(done + count), (int64_t)total, error);
    }
    free(values);
    free(examples);
    return ok;
}

/* The share of the training objects that some proposal overlaps by half. */
static double recall_of(const job *j, const detection *t) {
    double objects = 0, found = 0;
    for (const size_t *example = j->train.items; example < j->train.items + j->train.count; example++) {
        const labelled_picture *picture = picture_of(t, *example);
        for (size_t i = 0; i < picture->count; i++) {
            box truth = fitted_box(&t->prep, picture, i);
            bool hit = false;
            for (int k = 0; k < t->search.count && !hit; k++)
                hit = box_overlap(proposals_of(t, *example)[k], truth) >= 0.5F;
            objects += !picture->objects[i].ignored;
            found += hit && !picture->objects[i].ignored;
        }
    }
    return found / objects;
}

bool glia_detect_search(job *j, detection *t, glia_error *error) {
    const double usual_recall = 0.7;
    if (!search_all(j, t, error))
        return false;
    if (j->trained)
        return true;
    double recall = recall_of(j, t);
    (recall < usual_recall ? glia_warn : glia_say)(
        j->monitor, "Selective search finds %.0f%% of the objects in %d proposals%s", 100 * recall, t->search.count,
        recall < usual_recall ? "; more proposals, a lower grain or a larger --size may find more" : ".");
    return glia_json_set(j->facts, "proposal_recall", glia_json_number(recall), error);
}
