#include "data/image_prep.h"

#include "base/error.h"
#include "base/memory.h"

#include <glia/ops.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *const fit_names[] = {"stretch", "pad", "crop"};
static const char *const filter_names[] = {"bilinear", "bicubic"};

bool glia_image_fit_parse(const char *name, image_fit *fit, glia_error *error) {
    for (*fit = 0; *fit < COUNT_OF(fit_names); ++*fit)
        if (strcmp(name, fit_names[*fit]) == 0)
            return true;
    return glia_fail(error, GLIA_ERROR_ARGUMENT, "unknown fit \"%s\"; expected stretch, pad or crop", name);
}

bool glia_image_filter_parse(const char *name, image_filter *filter, glia_error *error) {
    for (*filter = 0; *filter < COUNT_OF(filter_names); ++*filter)
        if (strcmp(name, filter_names[*filter]) == 0)
            return true;
    return glia_fail(error, GLIA_ERROR_DATA, "unknown filter \"%s\"; expected bilinear or bicubic", name);
}

bool glia_image_prep_check(const image_prep *prep, glia_error *error) {
    if (prep->channels != 1 && prep->channels != 3)
        return glia_fail(error, GLIA_ERROR_DATA, "the input has %d channels; expected 1 or 3", prep->channels);
    if (!glia_image_check(&(image){prep->width, prep->height, prep->channels, 8}, error))
        return glia_fail_within(error, "the input's size");
    if (prep->crop_fraction != 0 && !(prep->crop_fraction >= 0.01 && prep->crop_fraction <= 1))
        return glia_fail(error, GLIA_ERROR_DATA, "the crop fraction is %g; expected 0.01 to 1", prep->crop_fraction);
    if (prep->low < 0 || prep->high > UINT16_MAX || prep->low >= (prep->high ? prep->high : 1))
        return glia_fail(error, GLIA_ERROR_DATA, "%d to %d is not a range of 16-bit values", prep->low, prep->high);
    for (int c = 0; prep->std[0] != 0 && c < prep->channels; c++)
        if (!isfinite(prep->mean[c]) || !isnormal(prep->std[c]) || prep->std[c] < 0)
            return glia_fail(error, GLIA_ERROR_DATA, "cannot normalise by a mean of %g and a deviation of %g",
                             prep->mean[c], prep->std[c]);
    return true;
}

json_t *glia_image_prep_to_json(const image_prep *prep, glia_error *error) {
    if (!glia_image_prep_check(prep, error))
        return NULL;
    json_t *json =
        json_pack("{sisisisssssfs[ii]s[fff]s[fff]}", "width", prep->width, "height", prep->height, "channels",
                  prep->channels, "fit", fit_names[prep->fit], "filter", filter_names[prep->filter], "crop_fraction",
                  prep->crop_fraction, "range16", prep->low, prep->high, "mean", prep->mean[0], prep->mean[1],
                  prep->mean[2], "std", prep->std[0], prep->std[1], prep->std[2]);
    if (!json)
        glia_fail_memory(error);
    return json;
}

bool glia_image_prep_from_json(const json_t *json, image_prep *prep, glia_error *error) {
    json_int_t whole[5];
    double mean[3], std[3];
    const char *fit, *filter;
    json_error_t problem;
    *prep = (image_prep){0};
    if (json_unpack_ex((json_t *)json, &problem, 0, "{sIsIsIsssssFs[II]s[FFF]s[FFF]}", "width", &whole[0], "height",
                       &whole[1], "channels", &whole[2], "fit", &fit, "filter", &filter, "crop_fraction",
                       &prep->crop_fraction, "range16", &whole[3], &whole[4], "mean", &mean[0], &mean[1], &mean[2],
                       "std", &std[0], &std[1], &std[2]) != 0)
        return glia_fail(error, GLIA_ERROR_DATA, "image preprocessing: %s", problem.text);
    int *fields[] = {&prep->width, &prep->height, &prep->channels, &prep->low, &prep->high};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = (int)max64(min64(whole[i], INT32_MAX), INT32_MIN);
    for (int c = 0; c < 3; c++) {
        prep->mean[c] = (float)mean[c];
        prep->std[c] = (float)std[c];
    }
    return (glia_image_fit_parse(fit, &prep->fit, error) && glia_image_filter_parse(filter, &prep->filter, error) &&
            glia_image_prep_check(prep, error)) ||
           glia_fail_within(error, "image preprocessing");
}

enum { MOST_CHANNELS = 6 };

/* [1, channels, 1, 1], from scalars so that the store holds only the network's own entries. */
static glia_tensor *per_channel(glia_graph *graph, const float *values, int channels) {
    glia_tensor *parts[MOST_CHANNELS];
    for (int c = 0; c < channels; c++)
        parts[c] = glia_reshape(glia_scalar(graph, values[c]), (glia_shape){4, {1, 1, 1, 1}}, NULL);
    return channels == 1 ? parts[0] : glia_concat(parts, (size_t)channels, 1);
}

glia_tensor *glia_image_input(glia_graph *graph, const char *name, const image_prep *prep) {
    return glia_image_stack_input(graph, name, prep, 1);
}

glia_tensor *glia_image_stack_input(glia_graph *graph, const char *name, const image_prep *prep, int stack) {
    int channels = stack * prep->channels;
    char dims[64];
    if (prep->width)
        snprintf(dims, sizeof dims, "batch,%d,%d,%d", prep->height, prep->width, channels);
    else
        snprintf(dims, sizeof dims, "batch,height,width,%d", channels);
    glia_tensor *pixels = glia_permute(glia_input(graph, name, GLIA_FLOAT32, dims), (int[]){0, 3, 1, 2});
    if (prep->std[0] == 0)
        return pixels;
    float scale[MOST_CHANNELS], offset[MOST_CHANNELS];
    for (int c = 0; c < channels; c++) {
        scale[c] = 1 / prep->std[c % prep->channels];
        offset[c] = -prep->mean[c % prep->channels] / prep->std[c % prep->channels];
    }
    glia_tensor *scales = per_channel(graph, scale, channels);
    return glia_multiply_add(pixels, scales, per_channel(graph, offset, channels));
}

/* The picture is resized to a whole number of pixels, and the input is laid on its centre. The roundings are those of
 * torchvision's Resize and CenterCrop, as timm calls them. */
image_view glia_image_prep_view(const image_prep *prep, int width, int height) {
    double fraction = prep->crop_fraction ? prep->crop_fraction : 1;
    int64_t across = (int64_t)(prep->width / fraction), down = (int64_t)(prep->height / fraction);
    bool wider = width * down > height * across;
    if (prep->fit != FIT_STRETCH && wider == (prep->fit == FIT_CROP))
        across = max64(down * width / height, 1);
    else if (prep->fit != FIT_STRETCH)
        down = max64(across * height / width, 1);
    return (image_view){.x = nearbyint((double)(across - prep->width) / 2) * width / (double)across,
                        .y = nearbyint((double)(down - prep->height) / 2) * height / (double)down,
                        .width = (double)prep->width * width / (double)across,
                        .height = (double)prep->height * height / (double)down};
}

bool glia_image_fit(const image_prep *prep, const image *picture, image_view view, image *fitted, glia_error *error) {
    int channels = picture->channels > 2 ? prep->channels : 1; /* grey is cheaper to resize before it is tripled */
    image converted = {0}, resized = {prep->width, prep->height, channels, picture->depth};
    *fitted = (image){0};
    bool ok = (picture->channels == channels || glia_image_convert(picture, channels, &converted, error)) &&
              glia_image_allocate(&resized, error) &&
              glia_image_resample(converted.pixels ? &converted : picture, view, prep->filter, &resized, error);
    glia_image_free(&converted);
    if (ok && channels == prep->channels) {
        *fitted = resized;
        return true;
    }
    ok = ok && glia_image_convert(&resized, prep->channels, fitted, error);
    glia_image_free(&resized);
    return ok;
}

bool glia_image_prepare(const image_prep *prep, const image *picture, float *values, glia_error *error) {
    if (!picture->pixels)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "a picture has no pixels");
    image fitted = {0};
    bool ok =
        glia_image_check(picture, error) &&
        glia_image_fit(prep, picture, glia_image_prep_view(prep, picture->width, picture->height), &fitted, error) &&
        glia_image_render(prep, &fitted, NULL, values, error);
    glia_image_free(&fitted);
    return ok;
}
