/* Resizing is the same weighted sum along height and along width, forwards and for the gradient. */
#ifndef GLIA_OPS_RESIZE_H
#define GLIA_OPS_RESIZE_H

#include "ops/list.h"

GLIA_BEGIN

enum { RESIZE_FILTER };
enum { FILTER_REFLECT = GLIA_NEAREST + 1 }; /* the input keeps its scale, between mirror images of itself */

/* Which `source` pixels along one axis make each `target` pixel. Going backwards, the source is the output's gradient.
 */
typedef struct {
    int64_t sources, targets;
    int64_t filter;
    bool backward;
} resizing;

/* An output pixel mixes input pixel `first` with a share `far` of the one after it. */
typedef struct {
    int64_t first;
    float far;
} neighbours;

/* Any position, folded into 0 to count - 1 with neither end repeated. */
PORTABLE int64_t reflect(int64_t at, int64_t count) {
    int64_t period = count > 1 ? 2 * (count - 1) : 1, folded = (at < 0 ? -at : at) % period;
    return folded < count ? folded : period - folded;
}

PORTABLE neighbours neighbours_of(int64_t filter, int64_t output, int64_t outputs, int64_t inputs) {
    if (filter == FILTER_REFLECT) {
        neighbours reflected = {reflect(output - (outputs - inputs) / 2, inputs), 0};
        return reflected;
    }
    bool nearest = filter == GLIA_NEAREST;
    int64_t centre = (2 * output + 1) * inputs - outputs; /* times 2 * outputs */
    neighbours n = {nearest ? output * inputs / outputs : centre < 0 ? 0 : centre / (2 * outputs), 0};
    if (!nearest && centre > 0 && n.first + 1 < inputs)
        n.far = (float)(centre % (2 * outputs)) / (float)(2 * outputs);
    return n;
}

PORTABLE float resize_weight(const resizing *r, int64_t target, int64_t source) {
    int64_t input = r->backward ? target : source;
    neighbours n = r->backward ? neighbours_of(r->filter, source, r->sources, r->targets)
                               : neighbours_of(r->filter, target, r->targets, r->sources);
    return input == n.first ? 1 - n.far : input == n.first + 1 ? n.far : 0;
}

/* The sources outside [*first, *end) have no weight in the target. */
PORTABLE void resize_reach(const resizing *r, int64_t target, int64_t *first, int64_t *end) {
    *first = r->backward ? (target - 1) * r->sources / r->targets - 1
                         : neighbours_of(r->filter, target, r->targets, r->sources).first;
    *end = r->backward ? (target + 2) * r->sources / r->targets + 1 : *first + 2;
    if (r->backward && r->filter == FILTER_REFLECT) {
        int64_t pad = (r->sources - r->targets) / 2;
        *first = target <= pad ? 0 : target + pad;
        *end = target >= r->targets - 1 - pad ? r->sources : target + pad + 1;
    }
    *first = *first < 0 ? 0 : *first;
    *end = *end > r->sources ? r->sources : *end;
}

GLIA_END
#endif
