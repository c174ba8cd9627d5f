#include "data/image_augment.h"

#include "base/random.h"

static double random_shift(random_stream *random, int most) {
    return (double)random_below(random, 2 * (uint64_t)most + 1) - most;
}

static double random_factor(random_stream *random, double most) {
    return pow(most, 2 * random_uniform(random) - 1);
}

static float lit(float value, float gain) {
    return value * gain < 1 ? value * gain : 1;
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
    if (augment->zoom > 1) {
        double scale = random_factor(&random, augment->zoom), aspect = random_factor(&random, cbrt(augment->zoom));
        view.x += view.width * (1 - scale * aspect) * random_uniform(&random);
        view.y += view.height * (1 - scale / aspect) * random_uniform(&random);
        view.width *= scale * aspect;
        view.height *= scale / aspect;
    }
    return view;
}

void glia_augment_light(const image_augment *augment, float *values, size_t pixels, int channels, uint64_t key) {
    enum { BLOCK = 12 }; /* values: whole pixels, and whole vectors */
    if (!(augment->light > 1))
        return;
    random_stream random = {~key};
    double gain = random_factor(&random, augment->light);
    float gains[BLOCK];
    for (int i = 0; i < BLOCK; i++)
        gains[i] =
            i < channels ? (float)(gain * random_factor(&random, pow(augment->light, 0.25))) : gains[i - channels];
    size_t count = pixels * (size_t)channels, whole = count - count % BLOCK;
    for (size_t at = 0; at < whole; at += BLOCK)
        for (int i = 0; i < BLOCK; i++)
            values[at + i] = lit(values[at + i], gains[i]);
    for (size_t at = whole; at < count; at++)
        values[at] = lit(values[at], gains[at - whole]);
}
