#include "data/image_settings.h"

#include "base/error.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static bool read_size(const char *text, image_prep *prep, glia_error *error) {
    char *end;
    long width = strtol(text, &end, 10), height = width;
    end += strspn(end, " ");
    size_t cross = *end == 'x' || *end == 'X' ? 1 : strncmp(end, "\xc3\x97", 2) == 0 ? 2 : 0;
    if (cross)
        height = strtol(end + cross, &end, 10);
    if (*end || width < 1 || height < 1 || width > MAX_IMAGE_SIDE || height > MAX_IMAGE_SIDE)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "the size is \"%s\"; expected pixels, such as 224 or 320x240",
                         text);
    prep->width = (int)width;
    prep->height = (int)height;
    return true;
}

static bool read_statistic(const glia_settings *settings, const char *key, int channels, float values[3],
                           glia_error *error) {
    double numbers[3];
    size_t count = glia_settings_numbers(settings, key, numbers, COUNT_OF(numbers));
    if (count > 1 && count != (size_t)channels)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "the setting \"%s\" has %zu numbers for images of %d channel%s",
                         key, count, channels, channels == 1 ? "" : "s");
    for (size_t i = 0; count && i < 3; i++)
        values[i] = (float)numbers[count == 1 ? 0 : i];
    return true;
}

bool glia_image_settings_apply(const glia_settings *settings, image_prep *prep, glia_error *error) {
    const char *size = glia_settings_text(settings, "size", NULL), *fit = glia_settings_text(settings, "fit", NULL);
    int channels = (int)glia_settings_integer(settings, "channels", prep->channels);
    if (channels != prep->channels)
        *prep = (image_prep){prep->width, prep->height, channels, prep->fit, prep->filter, prep->crop_fraction};
    if (prep->std[0] == 0 && !glia_settings_text(settings, "mean", NULL) != !glia_settings_text(settings, "std", NULL))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "set both mean and std, or neither");
    if (fit)
        prep->crop_fraction = 0;
    return (!size || read_size(size, prep, error)) && (!fit || glia_image_fit_parse(fit, &prep->fit, error)) &&
           read_statistic(settings, "mean", channels, prep->mean, error) &&
           read_statistic(settings, "std", channels, prep->std, error);
}

glia_tensor *glia_image_task_input(glia_graph *graph, const image_prep *prep, bool any_size) {
    image_prep sized = *prep;
    if (any_size)
        sized.width = sized.height = 0;
    return glia_image_input(graph, "image", &sized);
}

bool glia_image_of_pixels(const glia_pixels *given, image *picture, glia_error *error) {
    *picture = (image){given->width,  given->height,      given->channels, given->depth ? given->depth : 8,
                       given->stride, (void *)given->data};
    return given->data ? glia_image_check(picture, error) : glia_fail(error, GLIA_ERROR_ARGUMENT, "it has no pixels");
}

size_t glia_image_chunk(const image_prep *prep) {
    enum { MOST_PIXELS = 1 << 20, MOST_PICTURES = 128 };
    size_t count = MOST_PICTURES;
    while (count > 1 && count * (size_t)prep->width * (size_t)prep->height > MOST_PIXELS)
        count /= 2;
    return count;
}
