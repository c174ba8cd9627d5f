#include "data/image_augment.h"

#include "base/random.h"

static double random_shift(random_stream *random, int most) {
    return (double)random_below(random, 2 * (uint64_t)most + 1) - most;
}

image_view glia_augment_view(const image_augment *augment, int width, int height, uint64_t key) {
    random_stream random = {key};
    image_view view = {.width = width, .height = height};
    view.mirror = (random_next(&random) & 1) && augment->mirror;
    if (augment->shift > 0) {
        view.x = random_shift(&random, augment->shift);
        view.y = random_shift(&random, augment->shift);
    }
    if (augment->crop > 0 && augment->crop < 1) {
        /* As in Szegedy et al. (2015), the proportions change by up to 4:3, but here only as far as fits. */
        double area = augment->crop + (1 - augment->crop) * random_uniform(&random);
        double aspect = pow(fmin(4.0 / 3, 1 / area), 2 * random_uniform(&random) - 1);
        view.width = width * sqrt(area * aspect);
        view.height = height * sqrt(area / aspect);
        view.x += (width - view.width) * random_uniform(&random);
        view.y += (height - view.height) * random_uniform(&random);
    }
    return view;
}
