#include "data/masks/planes.h"

#include "base/memory.h"

#include <math.h>

image glia_working_plane(const working_scale *scale, int width, int height) {
    if (scale->stretch)
        return (image){scale->prep.width, scale->prep.height, 1, 8};
    return (image){(int)divide_up(width, scale->shrink), (int)divide_up(height, scale->shrink), 1, 8};
}

static image_prep at_size(const image_prep *prep, int width, int height) {
    image_prep sized = *prep;
    sized.width = width;
    sized.height = height;
    return sized;
}

bool glia_working_picture(const working_scale *scale, const image *picture, image *working, glia_error *error) {
    image size = glia_working_plane(scale, picture->width, picture->height);
    image_prep prep = at_size(&scale->prep, size.width, size.height);
    prep.channels = picture->channels > 2 ? prep.channels : 1;
    *working = *picture;
    return (size.width == picture->width && size.height == picture->height && picture->channels == prep.channels) ||
           glia_image_fit(&prep, picture, (image_view){0, 0, picture->width, picture->height}, working, error);
}

bool glia_render_window(const image_prep *prep, const image *working, image_view view, int width, int height,
                        float *values, glia_error *error) {
    image_prep window = at_size(prep, width, height);
    image fitted;
    bool ok = glia_image_fit(&window, working, view, &fitted, error) &&
              glia_image_render(&window, &fitted, &(image_view){0, 0, width, height, view.mirror}, values, error);
    glia_image_free(&fitted);
    return ok;
}

void glia_plane_resample(const image *source, image_view view, const image *target) {
    double across = view.width / target->width, down = view.height / target->height;
    for (int y = 0; y < target->height; y++) {
        double row = view.y + (y + 0.5) * down;
        const uint8_t *from = row >= 0 && row < source->height ? image_row(source, (int)row) : NULL;
        uint8_t *to = image_row(target, y);
        for (int x = 0; x < target->width; x++) {
            double column = view.x + (x + 0.5) * across;
            to[view.mirror ? target->width - 1 - x : x] =
                from && column >= 0 && column < source->width ? from[(int)column] : IGNORED;
        }
    }
}

bool glia_plane_resize(image *plane, int width, int height, glia_error *error) {
    image resized = {width, height, 1, 8};
    if (width == plane->width && height == plane->height)
        return true;
    if (!glia_image_allocate(&resized, error))
        return false;
    glia_plane_resample(plane, (image_view){0, 0, plane->width, plane->height}, &resized);
    glia_image_free(plane);
    *plane = resized;
    return true;
}
