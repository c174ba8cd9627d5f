#include "cuda/sweep.h"

enum {
    MOST_THREADS = 256,
    MOST_SHARED_BYTES = 48 << 10, /* what every GPU gives a block unasked */
    NARROWEST_BLOCK = 32,         /* threads side by side, if the grid is that wide */
    MOST_BLOCKS = 4096,
    MOST_REDUCING_BLOCKS = 1024, /* fixed, so that sums do not depend on the GPU */
    FEWEST_REDUCED_ROWS = 4,     /* for each thread */
};

typedef struct {
    sweep_job *job;
    const program *source;
    grid size;
    int slot_of[MAX_INSTRUCTIONS], last_use[MAX_INSTRUCTIONS];
    int slot_count, free_count, free_slots[MAX_INSTRUCTIONS];
} compiler;

static bool is_load(const instruction *i) {
    return i->what == DO_LOAD || i->what == DO_RESULT;
}

/* Whether it is a store that the step's own kernel can make by itself. */
static bool stores_result(const program *source, const instruction *i) {
    const glia_tensor *t = i->tensor;
    return i->what == DO_STORE && source->code[0].what == DO_RESULT && t == source->code[0].tensor &&
           glia_is_dense(t->shape, t->place.strides, source->order);
}

static grid strides_of(const compiler *c, const instruction *i) {
    grid strides = {c->size.rows * c->size.columns, c->size.columns, 1};
    if (i->what != DO_RESULT)
        glia_grid_strides(i->tensor->shape, i->tensor->place.strides, c->source->shape, c->source->order, &strides);
    return strides;
}

static bool is_fixed(const compiler *c, const instruction *i) {
    return i->what == DO_LOAD && !strides_of(c, i).rows && !strides_of(c, i).images;
}

/* A value's slot is free after its last use, unless the next row needs it too. */
static void release_arguments(compiler *c, int index) {
    for (int i = 0; i < index; i++)
        if (c->last_use[i] == index && !is_fixed(c, &c->source->code[i]))
            c->free_slots[c->free_count++] = c->slot_of[i];
}

static void append(compiler *c, int index) {
    const instruction *from = &c->source->code[index];
    const node *n = from->tensor->node;
    sweep *s = &c->job->kernel;
    c->job->sources[s->count] = from;
    sweep_operation *o = &s->operations[s->count++];
    for (int i = 0; i < from->argument_count; i++)
        o->in[i] = (uint8_t)c->slot_of[from->arguments[i]];
    release_arguments(c, index);
    int new_slots = 0;
    if (from->what == DO_APPLY) {
        o->code = (uint8_t)n->op->code;
        o->settings[0] = n->attr.floats[0];
        o->settings[1] = n->attr.floats[1];
        new_slots = !c->free_count;
        c->slot_of[index] = c->free_count ? c->free_slots[--c->free_count] : 0;
    } else if (from->what == DO_REDUCE) {
        o->code = n->op->kind == OP_SUM ? SWEEP_SUM : SWEEP_MOMENTS;
        new_slots = o->code == SWEEP_SUM ? 1 : MOMENT_COUNT;
        s->reduces = true;
    } else {
        grid strides = strides_of(c, from);
        o->code = is_load(from) ? SWEEP_LOAD : SWEEP_STORE;
        o->column_stride = (uint8_t)strides.columns;
        o->row_stride = strides.rows;
        o->image_gap = strides.images - strides.rows * c->size.rows;
        s->image_rows = o->image_gap ? c->size.rows : s->image_rows;
        new_slots = is_load(from);
    }
    if (new_slots)
        c->slot_of[index] = c->slot_count;
    c->slot_count += new_slots;
    o->out = (uint8_t)c->slot_of[index];
}

/* Loads can all go first, and so be in flight together, because a program's stores come after everything else. */
static void compile(compiler *c) {
    const program *source = c->source;
    sweep *s = &c->job->kernel;
    for (int i = 0; i < source->count; i++) {
        c->job->staged &= !stores_result(source, &source->code[i]);
        for (int j = 0; j < source->code[i].argument_count; j++)
            c->last_use[source->code[i].arguments[j]] = i;
    }
    for (int i = 0; i < source->count; i++)
        if (is_fixed(c, &source->code[i]))
            append(c, i);
    s->fixed_count = s->count;
    for (int i = 0; i < source->count; i++)
        if (is_load(&source->code[i]) && !is_fixed(c, &source->code[i]))
            append(c, i);
    s->load_count = s->count;
    for (int i = 0; i < source->count; i++)
        if (!is_load(&source->code[i]) && !stores_result(source, &source->code[i]))
            append(c, i);
    s->count = s->count == s->load_count ? 0 : s->count;
}

static void divide(sweep_job *j, int slots) {
    sweep *s = &j->kernel;
    int64_t threads = MOST_THREADS, vectors = divide_up(s->columns, LANES);
    while (threads * slots * (int64_t)sizeof(lanes) > MOST_SHARED_BYTES)
        threads /= 2;
    j->column_blocks = divide_up(vectors, min64(threads, max64(NARROWEST_BLOCK, threads / s->rows)));
    s->width = (int)divide_up(vectors, j->column_blocks);
    s->height = (int)min64(s->rows, threads / s->width);
    s->parts = (int)min64(divide_up(s->rows, s->height * (s->reduces ? FEWEST_REDUCED_ROWS : 1)),
                          divide_up(s->reduces ? MOST_REDUCING_BLOCKS : MOST_BLOCKS, j->column_blocks));
    j->shared_bytes = (size_t)(s->width * s->height * slots) * sizeof(lanes);
}

static size_t staged_bytes(const sweep_job *j) {
    return j->staged ? (size_t)round_up(j->kernel.rows * j->kernel.columns * 4, WORKSPACE_ALIGNMENT) : 0;
}

static size_t record_bytes(const sweep *s, const sweep_operation *o) {
    int64_t sums = o->code == SWEEP_MOMENTS ? MOMENT_COUNT : o->code == SWEEP_SUM;
    return (size_t)round_up(sums * s->columns * s->parts * (int64_t)sizeof(double), WORKSPACE_ALIGNMENT);
}

sweep_job *glia_sweep_create(plan *p, const program *source) {
    sweep_job *j = glia_graph_allocate(p->graph, 1, sizeof *j);
    if (!j)
        return NULL;
    compiler c = {j, source, glia_grid(source->shape, source->order)};
    for (int i = 0; i < source->count; i++)
        c.last_use[i] = -1;
    j->kernel.rows = c.size.images * c.size.rows;
    j->kernel.columns = c.size.columns;
    j->staged = source->code[0].what == DO_RESULT;
    compile(&c);
    divide(j, c.slot_count);
    j->workspace_bytes = staged_bytes(j);
    for (int i = 0; i < j->kernel.count; i++)
        j->workspace_bytes += record_bytes(&j->kernel, &j->kernel.operations[i]);
    return j;
}

void glia_sweep_attach(sweep_job *j, char *workspace) {
    sweep *s = &j->kernel;
    char *records = workspace + staged_bytes(j);
    for (int i = 0; i < max64(s->count, s->load_count); i++) {
        sweep_operation *o = &s->operations[i];
        const instruction *from = j->sources[i];
        if (from->what == DO_REDUCE) {
            o->records = (double *)records;
            records += record_bytes(s, o);
        } else if (from->what != DO_APPLY) {
            o->data = from->what == DO_RESULT && j->staged ? (float *)workspace : from->tensor->place.data;
            o->whole = o->column_stride && (uintptr_t)o->data % sizeof(lanes) == 0 && o->row_stride % LANES == 0 &&
                       o->image_gap % LANES == 0;
            j->result = from->what == DO_RESULT ? o->data : j->result;
        }
    }
}

bool glia_sweep_total(const sweep_job *j, int operation, sweep_total *total) {
    const sweep *s = &j->kernel;
    const sweep_operation *o = &s->operations[operation];
    const glia_tensor *t = j->sources[operation]->tensor;
    if (j->sources[operation]->what != DO_REDUCE)
        return false;
    *total = (sweep_total){o->records, count_of(t),   s->columns * s->parts / count_of(t),
                           s->rows,    t->place.data, o->code == SWEEP_MOMENTS ? sibling(t, 1)->place.data : NULL};
    return true;
}
