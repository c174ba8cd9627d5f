#include "cpu/program.h"

#include <string.h>

enum { CHUNK = 1024, FLOATS_PER_BURST = 200 };
enum { MAX_SLOTS = 2 * MAX_INSTRUCTIONS, BUFFER_SLOT = 0 };

/* Where a value is: the caller's buffer, a tensor, or a temporary. */
typedef struct {
    const glia_tensor *tensor;
    grid strides;
    int temporary;
} slot;

typedef struct {
    enum { MAP, SPREAD, SUM, MOMENTS } kind;
    int out, in[MAX_ARGUMENTS]; /* slots; a reduction's `out` is its first row in the records */
    map_function *map;
    const node *node;
    const float *attributes;
} operation;

struct cpu_program {
    grid size;
    bool by_image; /* some tensor's rows do not run on evenly from one image to the next */
    int slot_count, operation_count, temporaries, record_rows;
    slot *slots;
    operation *operations;
};

typedef struct {
    const program *source;
    const simd *simd;
    cpu_program program;
    slot slots[MAX_SLOTS];
    operation operations[MAX_SLOTS];
    int slot_of[MAX_INSTRUCTIONS], last_use[MAX_INSTRUCTIONS];
    int busy_until[MAX_SLOTS]; /* for a temporary's slot, the last instruction that reads it */
    bool done[MAX_INSTRUCTIONS];
} compiler;

static int tensor_slot(compiler *c, const glia_tensor *tensor) {
    slot *s = &c->slots[c->program.slot_count];
    *s = (slot){.tensor = tensor};
    glia_grid_strides(tensor->shape, tensor->place.strides, c->source->shape, c->source->order, &s->strides);
    c->program.by_image |= s->strides.images != s->strides.rows * c->program.size.rows;
    return c->program.slot_count++;
}

static int temporary_slot(compiler *c, int value) {
    int at = BUFFER_SLOT + 1;
    while (at < c->program.slot_count && (c->slots[at].tensor || c->busy_until[at] > value))
        at++;
    if (at == c->program.slot_count)
        c->slots[c->program.slot_count++] = (slot){.temporary = c->program.temporaries++};
    c->busy_until[at] = c->last_use[value];
    return at;
}

static void add(compiler *c, operation next) {
    c->operations[c->program.operation_count++] = next;
}

static void add_copy(compiler *c, int to, int from) {
    static const float none[MAX_FLOATS];
    add(c, (operation){MAP, to, {from}, c->simd->map[ELEMENTWISE_copy], .attributes = none});
}

/* A value goes straight to the tensor that stores it, unless that tensor's old value is still to be read. */
static int result_slot(compiler *c, int value, bool is_load) {
    const program *p = c->source;
    if (is_load && value == p->count - 1)
        return BUFFER_SLOT;
    for (int i = value + 1; i < p->count; i++) {
        if (p->code[i].what != DO_STORE || p->code[i].arguments[0] != value)
            continue;
        bool in_use = false;
        for (int j = 0; j < p->count; j++)
            in_use |= p->code[j].what == DO_LOAD && p->code[j].tensor == p->code[i].tensor && c->last_use[j] > value;
        if (!in_use) {
            c->done[i] = true;
            return tensor_slot(c, p->code[i].tensor);
        }
    }
    return temporary_slot(c, value);
}

static void compile_instruction(compiler *c, int index, bool is_load) {
    const instruction *next = &c->source->code[index];
    const node *n = next->tensor->node;
    operation o = {.node = n, .attributes = n->attr.floats};
    for (int i = 0; i < next->argument_count; i++)
        o.in[i] = c->slot_of[next->arguments[i]];
    if (next->what == DO_LOAD) {
        int from = c->slot_of[index] = tensor_slot(c, next->tensor);
        if (!c->slots[from].strides.columns)
            add(c, (operation){SPREAD, c->slot_of[index] = temporary_slot(c, index), {from}});
    } else if (next->what == DO_APPLY) {
        o.map = c->simd->map[n->op->code];
        o.out = c->slot_of[index] = result_slot(c, index, is_load);
        add(c, o);
    } else if (next->what == DO_STORE && !c->done[index]) {
        add_copy(c, tensor_slot(c, next->tensor), o.in[0]);
    } else if (next->what == DO_REDUCE) {
        o.kind = n->op->kind == OP_SUM ? SUM : MOMENTS;
        o.out = c->program.record_rows;
        c->program.record_rows += o.kind == SUM ? 1 : MOMENT_ROWS;
        add(c, o);
    }
}

cpu_program *glia_compile(glia_graph *graph, const simd *set, const program *source, bool is_load) {
    compiler c;
    c.source = source;
    c.simd = set;
    c.program = (cpu_program){glia_grid(source->shape, source->order), .slot_count = BUFFER_SLOT + 1};
    c.slots[BUFFER_SLOT] = (slot){0};
    for (int i = 0; i < source->count; i++) {
        c.slot_of[i] = BUFFER_SLOT;
        c.last_use[i] = i;
        c.done[i] = false;
        for (int j = 0; j < source->code[i].argument_count; j++)
            c.last_use[source->code[i].arguments[j]] = i;
    }
    for (int i = 0; i < source->count; i++)
        compile_instruction(&c, i, is_load);
    if (is_load && c.slot_of[source->count - 1] != BUFFER_SLOT)
        add_copy(&c, BUFFER_SLOT, c.slot_of[source->count - 1]);

    size_t slot_count = (size_t)c.program.slot_count, operation_count = (size_t)c.program.operation_count;
    cpu_program *p = glia_graph_allocate(graph, 1, sizeof *p);
    c.program.slots = glia_graph_allocate(graph, slot_count, sizeof(slot));
    c.program.operations = glia_graph_allocate(graph, operation_count, sizeof(operation));
    if (!p || !c.program.slots || !c.program.operations)
        return NULL;
    *p = c.program;
    memcpy(p->slots, c.slots, slot_count * sizeof(slot));
    memcpy(p->operations, c.operations, operation_count * sizeof(operation));
    return p;
}

cpu_program *glia_compile_move(glia_graph *graph, const simd *set, glia_tensor *tensor, bool is_load) {
    program move = {tensor->shape,
                    glia_order("0231"),
                    is_load ? 1 : 2,
                    {{is_load ? DO_LOAD : DO_RESULT, .tensor = tensor}, {DO_STORE, 1, {0}, tensor}}};
    return glia_compile(graph, set, &move, is_load);
}

static float *address(const cpu_program *p, const slot *s, int64_t row, int64_t column) {
    int64_t image = p->by_image ? row / p->size.rows : 0;
    return (float *)s->tensor->place.data + image * s->strides.images + (row - image * p->size.rows) * s->strides.rows +
           column * s->strides.columns;
}

static void run_chunk(const cpu_program *p, worker *w, patch chunk, sheet buffer) {
    sheet at[MAX_SLOTS];
    at[BUFFER_SLOT] = buffer;
    for (int i = BUFFER_SLOT + 1; i < p->slot_count; i++) {
        const slot *s = &p->slots[i];
        at[i] = s->tensor ? (sheet){address(p, s, chunk.first_row, chunk.first_column), s->strides.rows}
                          : (sheet){w->temporaries + s->temporary * CHUNK, chunk.columns};
    }
    for (const operation *o = p->operations; o < p->operations + p->operation_count; o++) {
        fetch(&w->ahead, (chunk.rows * chunk.columns + FLOATS_PER_BURST / 2) / FLOATS_PER_BURST);
        if (o->kind == MAP) {
            o->map(&at[o->out], &at[o->in[0]], &at[o->in[1]], &at[o->in[2]], chunk.rows, chunk.columns, o->attributes);
        } else if (o->kind == SPREAD) {
            w->simd->spread(at[o->out], at[o->in[0]], chunk.rows, chunk.columns);
        } else {
            sheet record = {w->records + o->out * p->size.columns + chunk.first_column, p->size.columns};
            if (o->kind == SUM)
                w->simd->fold_rows[false](record, at[o->in[0]], chunk.rows, chunk.columns);
            else
                w->simd->moments(record, at[o->in[0]], at[o->in[1]], chunk.rows, chunk.columns);
        }
    }
}

void glia_run_program(const cpu_program *p, worker *w, patch part, sheet buffer) {
    int64_t most_rows = part.rows * part.columns <= CHUNK ? part.rows : max64(1, CHUNK / part.columns);
    patch chunk;
    for (int64_t row = 0; row < part.rows; row += chunk.rows) {
        chunk.first_row = part.first_row + row;
        chunk.rows = min64(most_rows, part.rows - row);
        if (p->by_image)
            chunk.rows = min64(chunk.rows, p->size.rows - chunk.first_row % p->size.rows);
        for (int64_t column = 0; column < part.columns; column += CHUNK) {
            chunk.first_column = part.first_column + column;
            chunk.columns = min64(CHUNK, part.columns - column);
            run_chunk(p, w, chunk,
                      buffer.data ? (sheet){buffer.data + row * buffer.stride + column, buffer.stride} : buffer);
        }
    }
}

void glia_look_ahead(const cpu_program *p, worker *w, patch part) {
    for (const slot *s = p->slots; s < p->slots + p->slot_count; s++)
        if (s->tensor && s->strides.rows && s->strides.columns)
            add_stretch(&w->ahead, (sheet){address(p, s, part.first_row, part.first_column), s->strides.rows},
                        part.rows, part.columns);
}

const glia_tensor *glia_plain_source(const cpu_program *p, int64_t *row_stride) {
    const slot *source = &p->slots[p->slot_count - 1];
    if (p->operation_count != 1 || p->operations->node || p->by_image)
        return NULL;
    *row_stride = source->strides.rows;
    return source->tensor;
}

size_t glia_temporary_floats(const cpu_program *p) {
    return p ? (size_t)p->temporaries * CHUNK : 0;
}

size_t glia_record_floats(const cpu_program *p) {
    return p ? (size_t)round_up(p->record_rows * p->size.columns, WIDEST_LANES) : 0;
}

void glia_start_records(const cpu_program *p, worker *w, float *records, int64_t part, int64_t first_column,
                        int64_t columns) {
    w->records = records + (size_t)part * glia_record_floats(p);
    for (int row = 0; row < p->record_rows; row++)
        memset(w->records + row * p->size.columns + first_column, 0, (size_t)columns * sizeof(float));
}

static void finish_sum(const cpu_program *p, const operation *o, const float *records, int64_t parts) {
    const glia_tensor *out = o->node->out[0];
    bool whole = count_of(out) == 1;
    double sum = 0;
    for (int64_t column = 0; column < p->size.columns; column++) {
        sum = whole ? sum : 0;
        for (int64_t part = 0; part < parts; part++)
            sum += records[(size_t)part * glia_record_floats(p) + (size_t)column];
        ((float *)out->place.data)[whole ? 0 : column] = (float)sum;
    }
}

static void finish_moments(const cpu_program *p, const operation *o, const float *records, int64_t parts) {
    enum { BLOCK = 64 };
    float *means = o->node->out[0]->place.data, *covariances = o->node->out[1]->place.data;
    double share = 1 / (double)(p->size.images * p->size.rows);
    for (int64_t first = 0, stride = p->size.columns; first < stride; first += BLOCK) {
        int64_t count = min64(BLOCK, stride - first);
        double a[BLOCK] = {0}, b[BLOCK] = {0}, ab[BLOCK] = {0};
        for (int64_t part = 0; part < parts; part++) {
            const float *r = records + (size_t)part * glia_record_floats(p) + first;
            for (int64_t i = 0; i < count; i++) {
                double n = r[MOMENT_COUNT * stride + i], from_a = r[MOMENT_A * stride + i],
                       from_b = r[MOMENT_B * stride + i];
                double pivot_a = r[MOMENT_PIVOT_A * stride + i], pivot_b = r[MOMENT_PIVOT_B * stride + i];
                a[i] += from_a + n * pivot_a;
                b[i] += from_b + n * pivot_b;
                ab[i] += r[MOMENT_AB * stride + i] + pivot_a * (from_b + n * pivot_b) + pivot_b * from_a;
            }
        }
        for (int64_t i = 0; i < count; i++) {
            double covariance = ab[i] * share - a[i] * share * b[i] * share;
            means[first + i] = (float)(a[i] * share);
            covariances[first + i] = o->in[0] == o->in[1] && covariance < 0 ? 0 : (float)covariance;
        }
    }
}

void glia_finish_records(const cpu_program *p, const float *records, int64_t parts) {
    for (const operation *o = p->operations; p->record_rows && o < p->operations + p->operation_count; o++)
        if (o->kind == SUM || o->kind == MOMENTS)
            (o->kind == SUM ? finish_sum : finish_moments)(p, o, records + o->out * p->size.columns, parts);
}
