/* The memory plan: buffers whose lifetimes do not meet share addresses in one arena. */
#include "base/error.h"
#include "graph/plan.h"

#include <stdlib.h>

enum { ALIGNMENT = 64, PAGE = 4096, SMALL = 4096, LARGEST_OVERLAPPING = 32 << 20 };

typedef struct buffer {
    size_t bytes, *offset;
    int64_t first, last; /* steps */
    struct buffer *next; /* among those placed, by offset */
} buffer;

typedef struct {
    plan *plan;
    buffer *buffers; /* by tensor, then by step */
    int64_t now;
} pass;

static void touch(const glia_tensor *tensor, void *user) {
    pass *m = user;
    const glia_tensor *owner = tensor->place.owner;
    buffer *b = &m->buffers[owner->id];
    if (!b->bytes) {
        size_t bytes = (size_t)count_of(owner) * glia_type_size(owner->type);
        *b = (buffer){(size_t)round_up((int64_t)bytes, ALIGNMENT), NULL, m->now, m->now};
        if (owner->node->op->kind == OP_PARAMETER)
            m->plan->parameter_bytes += bytes;
        else
            b->offset = &m->plan->offsets[owner->id];
    }
    b->last = m->now;
}

static int larger_first(const void *x, const void *y) {
    const buffer *a = x, *b = y;
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes)
                                : (a->first > b->first) - (a->first < b->first);
}

/* Puts the buffer in the lowest gap among those placed that live at the same time. */
static void fit(buffer *b, buffer **placed, size_t floor) {
    *b->offset = floor;
    for (const buffer *other = *placed; other && *other->offset < *b->offset + b->bytes; other = other->next)
        if (other->first <= b->last && b->first <= other->last && *other->offset + other->bytes > *b->offset)
            *b->offset = *other->offset + other->bytes;
    while (*placed && *(*placed)->offset < *b->offset)
        placed = &(*placed)->next;
    b->next = *placed;
    *placed = b;
}

bool glia_place(plan *p, int threads) {
    size_t tensors = (size_t)p->graph->tensor_count, count = 0;
    pass m = {p, glia_allocate(tensors + p->step_count, sizeof *m.buffers, &p->graph->error), -1};
    if (!m.buffers || !(p->offsets = glia_graph_allocate(p->graph, tensors, sizeof *p->offsets))) {
        free(m.buffers);
        return false;
    }
    for (size_t i = 0; i < p->input_count; i++)
        if (p->inputs[i].tensor->place.owner) /* unless only its shape is read */
            touch(p->inputs[i].tensor, &m);
    for (m.now = 0; m.now < (int64_t)p->step_count; m.now++) {
        step *s = &p->steps[m.now];
        glia_step_visit(s, touch, &m);
        m.buffers[tensors + (size_t)m.now] =
            (buffer){(size_t)round_up((int64_t)s->workspace_bytes, ALIGNMENT), &s->workspace_offset, m.now, m.now};
        p->scratch_bytes = (size_t)max64((int64_t)p->scratch_bytes, round_up((int64_t)s->scratch_bytes, PAGE));
    }
    for (size_t i = 0; i < p->output_count; i++) {
        const glia_tensor *t = p->outputs[i].tensor;
        touch(t, &m);
        p->result_bytes += (size_t)round_up(count_of(t) * (int64_t)glia_type_size(t->type), ALIGNMENT);
    }

    for (size_t i = 0; i < tensors + p->step_count; i++)
        if (m.buffers[i].bytes && m.buffers[i].offset)
            m.buffers[count++] = m.buffers[i];
    qsort(m.buffers, count, sizeof *m.buffers, larger_first);
    size_t floor = p->arena_bytes = p->scratch_bytes * (size_t)threads;
    buffer *placed = NULL;
    for (buffer *b = m.buffers; b < m.buffers + count; b++) {
        b->last += b->bytes <= LARGEST_OVERLAPPING ? p->device->overlapping_steps : 0;
        if (p->reference || b->bytes <= SMALL) /* searching for a gap would take longer than it is worth */
            *b->offset = p->arena_bytes;
        else
            fit(b, &placed, floor);
        p->arena_bytes = (size_t)max64((int64_t)p->arena_bytes, (int64_t)(*b->offset + b->bytes));
        if (p->arena_bytes > (size_t)1 << 56)
            break; /* no allocation can follow, and the sums must not wrap round */
    }
    free(m.buffers);
    return true;
}
