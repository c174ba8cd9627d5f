#include "cuda/order.h"

#include <stdlib.h>

typedef struct {
    uintptr_t start, end;
    bool written;
} range;

typedef struct {
    const step *step;
    range *ranges;
    size_t count, capacity;
    glia_error *error;
    bool failed;
} footprints;

static bool writes(const step *s, const glia_tensor *t) {
    if (s->node && (t->node == s->node || (s->node->op->kind == OP_ASSIGN && t->node->entry)))
        return true;
    for (int i = 0; s->epilogue && i < s->epilogue->count; i++) {
        const instruction *next = &s->epilogue->code[i];
        if ((next->what == DO_STORE && next->tensor == t) || (next->what == DO_REDUCE && next->tensor->node == t->node))
            return true;
    }
    return false;
}

static void add_range(footprints *f, const void *start, size_t bytes, bool written) {
    f->failed |= !glia_grow(&f->ranges, &f->capacity, f->count + 1, sizeof *f->ranges, f->error);
    if (!f->failed && bytes)
        f->ranges[f->count++] = (range){(uintptr_t)start, (uintptr_t)start + bytes, written};
}

static void add_tensor(const glia_tensor *t, void *user) {
    footprints *f = user;
    int64_t last = 0;
    for (int axis = 0; axis < t->shape.rank; axis++)
        last += (t->shape.dims[axis] - 1) * t->place.strides[axis];
    add_range(f, t->place.data, (size_t)(last + 1) * glia_type_size(t->type), writes(f->step, t));
}

/* A step's ranges run from bounds[0] to bounds[1]. */
static bool conflict(const range *ranges, const size_t *bounds, const size_t *other_bounds) {
    for (const range *a = ranges + bounds[0]; a < ranges + bounds[1]; a++)
        for (const range *b = ranges + other_bounds[0]; b < ranges + other_bounds[1]; b++)
            if (a->start < b->end && b->start < a->end && (a->written || b->written))
                return true;
    return false;
}

bool glia_order_steps(const plan *p, size_t first, size_t count, step_visitor *visit, void *user, glia_error *error) {
    size_t words = count / 64 + 1, *bounds = glia_allocate(2 * count + 1, sizeof *bounds, error);
    uint64_t *before = glia_allocate(count, words * sizeof *before, error); /* for each step, all that precede it */
    footprints f = {.error = error};
    bool ok = bounds && before;
    for (size_t i = 0; ok && i < count; i++) {
        f.step = &p->steps[first + i];
        glia_step_visit(f.step, add_tensor, &f);
        add_range(&f, p->arena + f.step->workspace_offset, f.step->workspace_bytes, true);
        bounds[i + 1] = f.count;
        uint64_t *own = before + i * words;
        size_t *waits = bounds + count + 1, wait_count = 0;
        for (size_t j = i; !f.failed && j-- > 0;) {
            if (own[j / 64] >> j % 64 & 1 || !conflict(f.ranges, bounds + i, bounds + j))
                continue;
            waits[wait_count++] = j;
            own[j / 64] |= UINT64_C(1) << j % 64;
            for (size_t word = 0; word < words; word++)
                own[word] |= before[j * words + word];
        }
        ok = !f.failed && visit(i, waits, wait_count, user, error);
    }
    free(f.ranges);
    free(before);
    free(bounds);
    return ok;
}
