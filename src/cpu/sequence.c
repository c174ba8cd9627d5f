/* Tables of rows, CRFs, CTC and the maximum over time. */
#include "cpu/job.h"
#include "cpu/sequence_simd.h"

#include <string.h>

enum { AHEAD = 8 }; /* ids between asking for a row and reading it */

typedef void items_function(const operands *k, worker *w, int64_t first, int64_t end);

typedef struct {
    job base;
    items_function *run;
    int64_t items;
} items_job;

static void run_items(const job *base, worker *w, int64_t task) {
    const items_job *j = (const items_job *)base;
    operands k;
    glia_operands(base->step->node, &k);
    j->run(&k, w, piece_start(j->items, base->stages[0].count, task),
           piece_start(j->items, base->stages[0].count, task + 1));
}

static void add_row(const worker *w, float *sum, float *row, int64_t width, bool first) {
    if (first)
        memcpy(sum, row, (size_t)width * sizeof *sum);
    else
        w->simd->map[ELEMENTWISE_add](&(sheet){sum}, &(sheet){sum}, &(sheet){row}, NULL, 1, width,
                                      (const float[MAX_FLOATS]){0});
}

static bool has_row(const view *table, int64_t row) {
    return row >= 0 && row < table->shape.dims[0];
}

static void ask_for_row(const view *table, int64_t row) {
    for (int64_t column = 0; has_row(table, row) && column < table->shape.dims[1]; column += WIDEST_LANES)
        __builtin_prefetch(float_at2(table, row, 0) + column);
}

static void look_up(const operands *k, worker *w, int64_t first, int64_t end) {
    const view *table = &k->in[0], *ids = &k->in[1];
    int64_t width = table->shape.dims[1], slots = ids->shape.dims[1], ahead = divide_up(AHEAD, slots);
    for (int64_t bag = first; bag < end; bag++) {
        float *sum = float_at2(&k->out[0], bag, 0);
        int found = 0;
        for (int64_t slot = 0; slot < slots; slot++) {
            if (bag + ahead < end)
                ask_for_row(table, int_at(ids, bag + ahead, slot));
            if (has_row(table, int_at(ids, bag, slot)))
                add_row(w, sum, float_at2(table, int_at(ids, bag, slot), 0), width, !found++);
        }
        if (!found)
            memset(sum, 0, (size_t)width * sizeof *sum);
    }
}

static void unlook_up(const operands *k, worker *w, int64_t first, int64_t end) {
    const view *g = &k->in[0], *ids = &k->in[1];
    for (int64_t row = first; row < end; row++)
        memset(float_at2(&k->out[0], row, 0), 0, (size_t)g->shape.dims[1] * sizeof(float));
    for (int64_t bag = 0; bag < ids->shape.dims[0]; bag++)
        for (int64_t slot = 0; slot < ids->shape.dims[1]; slot++) {
            int32_t id = int_at(ids, bag, slot);
            if (id >= first && id < end)
                add_row(w, float_at2(&k->out[0], id, 0), float_at2(g, bag, 0), g->shape.dims[1], false);
        }
}

static int64_t hash_slots(int64_t places) {
    return INT64_C(4) << (63 - __builtin_clzll((uint64_t)places));
}

/* From the last place back, with a hash table of the latest place of each id. */
static void chain_ids(const operands *k, worker *w, int64_t first, int64_t end) {
    const view *ids = &k->in[0];
    int32_t *firsts = k->out[0].data, *nexts = k->out[1].data, *latest = (int32_t *)w->scratch;
    int64_t place = k->out[0].shape.dims[0], size = hash_slots(place);
    (void)first, (void)end;
    memset(latest, -1, (size_t)size * sizeof *latest);
    for (int64_t bag = ids->shape.dims[0] - 1; bag >= 0; bag--)
        for (int64_t slot = ids->shape.dims[1] - 1; slot >= 0; slot--) {
            int32_t id = int_at(ids, bag, slot);
            place--;
            firsts[place] = nexts[place] = -1;
            if (id < 0)
                continue;
            uint64_t at = random_mix((uint64_t)id) & (uint64_t)(size - 1);
            while (latest[at] >= 0 && firsts[latest[at]] != id)
                at = (at + 1) & (uint64_t)(size - 1);
            if ((nexts[place] = latest[at]) >= 0)
                firsts[latest[at]] = -1;
            firsts[place] = id;
            latest[at] = (int32_t)place;
        }
}

static void update_rows(const operands *k, worker *w, int64_t first, int64_t end) {
    const view *table = &k->in[ROWS_TABLE], *g = &k->in[ROWS_GRADIENT];
    const int32_t *firsts = k->in[ROWS_FIRSTS].data, *nexts = k->in[ROWS_NEXTS].data;
    int32_t slots = (int32_t)(k->in[ROWS_FIRSTS].shape.dims[0] / g->shape.dims[0]);
    row_update u = row_update_of(k);
    for (int64_t start = first; start < end; start++) {
        for (int i = 0; start + AHEAD < end && i <= u.states; i++)
            ask_for_row(i ? &k->in[ROWS_MEAN + i - 1] : table, firsts[start + AHEAD]);
        int32_t row = firsts[start];
        if (!has_row(table, row))
            continue;
        for (int32_t place = (int32_t)start; place >= 0; place = nexts[place])
            add_row(w, w->scratch, float_at2(g, place / slots, 0), g->shape.dims[1], place == start);
        w->simd->sequence->update_row(&u, w->scratch, float_at2(table, row, 0),
                                      u.states > 0 ? float_at2(&k->in[ROWS_MEAN], row, 0) : NULL,
                                      u.states > 1 ? float_at2(&k->in[ROWS_SQUARE], row, 0) : NULL, g->shape.dims[1]);
    }
}

#define EACH_EXAMPLE(name) \
    static void name(const operands *k, worker *w, int64_t first, int64_t end) { \
        for (int64_t example = first; example < end; example++) \
            w->simd->sequence->name(k, example); \
    }
EACH_EXAMPLE(crf_loss)
EACH_EXAMPLE(crf_decode)
EACH_EXAMPLE(ctc_loss)
EACH_EXAMPLE(token_loss)
EACH_EXAMPLE(max_over_time)
EACH_EXAMPLE(unconvolve_max)

/* An assignment's inputs lie as they were made, whatever it wishes. */
static bool has_rows(const node *n) {
    bool rows = true;
    for (int i = 0; i < n->input_count; i++)
        rows &= n->in[i]->shape.rank != 2 || glia_dim(n->in[i], 1) == 1 || n->in[i]->place.strides[1] == 1;
    return rows;
}

job *glia_sequence_job(const job *base) {
    static const struct {
        const op *op;
        items_function *run;
    } kernels[] = {{&glia_lookup_op, look_up},
                   {&glia_unlookup_op, unlook_up},
                   {&glia_chain_ids_op, chain_ids},
                   {&glia_update_rows_op, update_rows},
                   {&glia_crf_loss_op, crf_loss},
                   {&glia_crf_decode_op, crf_decode},
                   {&glia_ctc_loss_op, ctc_loss},
                   {&glia_token_loss_op, token_loss},
                   {&glia_max_over_time_op, max_over_time},
                   {&glia_unconvolve_max_op, unconvolve_max}};
    const node *n = base->step->node;
    bool updates = n->op == &glia_update_rows_op, chains = n->op == &glia_chain_ids_op;
    items_job *j = !updates || has_rows(n) ? glia_new_job(base, sizeof *j, "rows") : NULL;
    if (!j)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        j->run = kernels[i].op == n->op ? kernels[i].run : j->run;
    j->items = chains ? 1 : n->op->items ? glia_items(n) : glia_dim(n->out[0], 0);
    glia_reserve(&j->base.scratch_floats, updates  ? glia_dim(n->in[0], 1)
                                          : chains ? hash_slots(count_of(n->out[0]))
                                                   : 0);
    j->base.stages[0].run = run_items;
    j->base.stages[0].count = glia_task_count(base, base->step->operations / 4, j->items);
    return &j->base;
}
