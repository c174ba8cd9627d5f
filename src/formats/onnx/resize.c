/* Resize. PyTorch's usual forms have a kernel; any other is, along each axis, a weighted sum of gathered elements. */
#include "formats/onnx/lowering.h"

enum { NEAREST, LINEAR, CUBIC };
enum { HALF_PIXEL, PYTORCH_HALF_PIXEL, ALIGN_CORNERS, ASYMMETRIC, TF_HALF_PIXEL };
enum { PREFER_FLOOR, PREFER_CEIL, ROUND_DOWN, ROUND_UP };

typedef struct {
    int mode, coordinates, rounding;
    double curve; /* the cubic's coefficient */
    bool exclude_outside;
    element sizes[GLIA_MAX_RANK];
    double scales[GLIA_MAX_RANK];
} resizing;

static double source_of(const resizing *r, int axis, double size, double index) {
    double scale = r->scales[axis], outputs = r->sizes[axis].number;
    if (r->coordinates == ALIGN_CORNERS)
        return outputs > 1 ? index * (size - 1) / (outputs - 1) : 0;
    if (r->coordinates == ASYMMETRIC || r->coordinates == TF_HALF_PIXEL)
        return (index + (r->coordinates == TF_HALF_PIXEL) * 0.5) / scale;
    return r->coordinates == PYTORCH_HALF_PIXEL && outputs == 1 ? 0 : (index + 0.5) / scale - 0.5;
}

/* Keys's kernel for a cubic. */
static double tap_weight(const resizing *r, double distance) {
    double d = fabs(distance), a = r->curve;
    return r->mode == LINEAR ? 1 - d
           : d <= 1          ? ((a + 2) * d - (a + 3)) * d * d + 1
                             : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
}

static value resize_axis(lowering *l, const resizing *r, value x, int axis) {
    int taps = 1 << r->mode;
    double size = (double)x.shape.dims[axis];
    glia_shape along = {x.shape.rank - axis, {whole_number(r->sizes[axis].number), 1, 1, 1, 1, 1}};
    value indices[4], weights[4];
    for (int tap = 0; tap < taps; tap++) {
        indices[tap] = glia_new_known(l->graph, AS_INT64, (glia_shape){1, {along.dims[0]}});
        weights[tap] = glia_new_known(l->graph, AS_FLOAT, along);
    }
    for (int64_t i = 0; i < along.dims[0] && !l->graph->error.status; i++) {
        double source = source_of(r, axis, size, (double)i), sum = 0;
        const double nearest[] = {ceil(source - 0.5), floor(source + 0.5), floor(source), ceil(source)};
        for (int tap = 0; tap < taps; tap++) {
            double at = r->mode == NEAREST ? nearest[r->rounding] : floor(source) + tap - (r->mode == CUBIC);
            indices[tap].known[i].number = fmax(0, fmin(at, size - 1));
            sum += weights[tap].known[i].number =
                r->exclude_outside && (at < 0 || at >= size) ? 0 : tap_weight(r, source - at);
        }
        for (int tap = 0; tap < taps && r->exclude_outside; tap++)
            weights[tap].known[i].number /= sum;
    }
    if (r->mode == NEAREST)
        return glia_value_take(l->graph, x, axis, indices[0]);
    glia_tensor *y = scalar(l, 0);
    for (int tap = 0; tap < taps; tap++) {
        glia_tensor *taken = glia_tensor_of(l->graph, glia_value_take(l->graph, x, axis, indices[tap]));
        y = glia_multiply_add(taken, glia_tensor_of(l->graph, weights[tap]), y);
    }
    return value_of(y, x.type);
}

/* False after refusing them. */
static bool read_sizes(lowering *l, resizing *r) {
    value x = l->in[0], given = l->opset < 11 ? l->in[1] : l->in[3].type && value_count(l->in[3]) ? l->in[3] : l->in[2];
    bool by_scale = given.type == AS_FLOAT;
    numbers axes = glia_numbers(l, "axes", -1);
    for (int axis = 0; axis < x.shape.rank; axis++) {
        r->sizes[axis] = glia_dim_element(x, axis);
        r->scales[axis] = 1;
    }
    if (!given.known || value_count(given) != (axes.count < 0 ? x.shape.rank : axes.count))
        REFUSE(l, "the sizes or scales must be constants or dimensions, one for each axis");
    for (int i = 0; given.known && !l->graph->error.status && i < value_count(given); i++) {
        int axis = glia_axis(l, axes.count < 0 ? i : axes.at[i], x.shape.rank);
        element own = r->sizes[axis], wanted = given.known[i];
        bool same_batch = !axis && own.of && !by_scale && (wanted.of || wanted.number == (double)l->batch);
        if (by_scale ? wanted.number == 1 : same_batch)
            continue;
        if (by_scale && own.of)
            REFUSE(l, "scaling needs images of a fixed size");
        r->sizes[axis] = by_scale ? (element){floor(own.number * wanted.number)} : wanted;
        if (by_scale && r->coordinates == ALIGN_CORNERS &&
            fabs(own.number * wanted.number - r->sizes[axis].number) > 1e-4)
            REFUSE(l, "runtimes disagree on align_corners where the scaled size is not whole");
        r->scales[axis] = own.of || wanted.of ? NAN : by_scale ? wanted.number : wanted.number / own.number;
    }
    return !l->graph->error.status;
}

void glia_lower_resize(lowering *l) {
    value x = l->in[0];
    resizing r = {glia_choice_attribute(l, "mode", "nearest linear cubic"), ASYMMETRIC, ROUND_DOWN,
                  glia_float_attribute(l, "cubic_coeff_a", -0.75F), glia_int_attribute(l, "exclude_outside", 0)};
    if (l->opset >= 11) {
        r.coordinates =
            glia_choice_attribute(l, "coordinate_transformation_mode",
                                  "half_pixel pytorch_half_pixel align_corners asymmetric tf_half_pixel_for_nn");
        r.rounding = glia_choice_attribute(l, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil");
    }
    glia_choice_attribute(l, "keep_aspect_ratio_policy", "stretch");
    glia_attribute(l, "extrapolation_value"); /* which is only about cropping */
    if (glia_int_attribute(l, "antialias", 0) || (r.mode != NEAREST && x.type != AS_FLOAT))
        REFUSE(l, "antialiasing, and interpolating whole numbers, are not supported");
    if (!read_sizes(l, &r))
        return;

    bool native = x.shape.rank == 4 && r.scales[0] == 1 && r.scales[1] == 1 &&
                  (r.mode == NEAREST ? r.coordinates == ASYMMETRIC && r.rounding == ROUND_DOWN
                                     : r.mode == LINEAR && r.coordinates <= PYTORCH_HALF_PIXEL);
    for (int axis = 2; native && axis < 4; axis++) /* the kernel takes its scale from the sizes */
        native = (isnan(r.scales[axis]) ||
                  fabs(r.scales[axis] * (double)x.shape.dims[axis] - r.sizes[axis].number) < 1e-5) &&
                 (r.coordinates != PYTORCH_HALF_PIXEL || r.sizes[axis].of || r.sizes[axis].number > 1);
    if (native) {
        glia_tensor *images = input(l, 0);
        give(l,
             glia_resize(images, glia_outline(l->graph, r.sizes, 4), r.mode == LINEAR ? GLIA_BILINEAR : GLIA_NEAREST));
        return;
    }
    for (int axis = 0; axis < l->in[0].shape.rank && !l->graph->error.status; axis++)
        if (isnan(r.scales[axis]))
            REFUSE(l, "this form needs images of a fixed size");
        else if (r.scales[axis] != 1)
            x = resize_axis(l, &r, x, axis);
    l->out[0] = x;
}
