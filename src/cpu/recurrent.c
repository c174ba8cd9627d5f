/* Recurrent layers' steps, and their gradient. The weights are packed once. Then each task takes a few sequences from
 * start to end with no barrier: at each step one product, over the sequences that reach that far, and their cells. */
#include "cpu/job.h"
#include "cpu/sequence_simd.h"

#include <string.h>

enum { MOST_SEQUENCES = 24 }; /* in a task */

typedef struct {
    job base;
    bool backward;
    int64_t hidden, depth, columns; /* the last two are the product's */
    int64_t state_stride, gate_stride;
    size_t states, gates; /* in scratch */
} recurrent_job;

/* The sequences of one task. */
typedef struct {
    const recurrent_job *job;
    worker *w;
    operands k;
    int cell;
    int64_t first, count, lengths[MOST_SEQUENCES];
} lane_group;

static void pack_panel(const job *base, worker *w, int64_t panel) {
    const recurrent_job *j = (const recurrent_job *)base;
    const placement *weight = &base->step->node->in[RECUR_WEIGHT]->place;
    int64_t width = w->simd->panel, first = panel * width, columns = min64(width, j->columns - first);
    sheet to = {w->workspace + first * j->depth, width};
    if (columns < width)
        memset(to.data, 0, (size_t)(j->depth * width) * sizeof(float));
    if (j->backward)
        w->simd->copy(to, (sheet){(float *)weight->data + first, weight->strides[0]}, j->depth, columns);
    else
        w->simd->transpose(to, (sheet){(float *)weight->data + first * weight->strides[0], weight->strides[0]}, columns,
                           j->depth);
}

static float *state_of(const lane_group *g, int64_t lane, int part) {
    return g->w->scratch + g->job->states + (2 * lane + part) * g->job->state_stride;
}

static void multiply(const lane_group *g, product p) {
    p.b = g->w->workspace;
    p.a_blocks = &(int32_t){0};
    p.a_step = p.blocks = 1;
    p.b_step = g->w->simd->panel;
    p.b_panel = p.b_step * g->job->depth;
    p.columns = (int)g->job->columns;
    p.depth = (int)g->job->depth;
    p.ahead = &g->w->ahead;
    g->w->simd->multiply(&p);
    g->w->ahead.count = 0;
}

static void look_at_step(const lane_group *g, const view *v, int64_t t) {
    if (v->shape.rank == 3 && t >= 0 && t < v->shape.dims[1])
        add_stretch(&g->w->ahead, (sheet){float_at2(v, g->first, t), v->strides[0]}, g->count, v->shape.dims[2]);
}

static void step_forward(const lane_group *g, int64_t t, const int32_t *lanes, int count) {
    const recurrent_job *j = g->job;
    const operands *k = &g->k;
    int32_t from[MOST_SEQUENCES], to[MOST_SEQUENCES];
    float *gates = g->w->scratch + j->gates;
    for (int i = 0; i < count; i++) {
        from[i] = (int32_t)(2 * j->state_stride * lanes[i]);
        to[i] = (int32_t)(i * j->gate_stride);
    }
    look_at_step(g, &k->in[RECUR_PROJECTED], t);
    look_at_step(g, &k->out[0], t);
    look_at_step(g, &k->out[2], t);
    multiply(g, (product){.a = state_of(g, 0, 0), .c = gates, .a_rows = from, .c_rows = to, .rows = count});
    for (int i = 0; i < count; i++) {
        int64_t example = g->first + lanes[i];
        g->w->simd->sequence->cells[0][g->cell](&(cell_step){
            j->hidden, state_of(g, lanes[i], 0), state_of(g, lanes[i], 1), float_at2(&k->out[0], example, t),
            k->attr.ints[RECUR_KEEPS] ? float_at2(&k->out[2], example, t) : NULL,
            float_at2(&k->in[RECUR_PROJECTED], example, t), gates + to[i], k->in[RECUR_BIAS].data});
    }
}

static void step_backward(const lane_group *g, int64_t t, const int32_t *lanes, int count) {
    const recurrent_job *j = g->job;
    const operands *k = &g->k;
    const view *products = &k->out[g->cell == GLIA_GRU ? 2 : 0];
    int32_t from[MOST_SEQUENCES], to[MOST_SEQUENCES];
    for (int i = 0; i < count; i++) {
        int64_t example = g->first + lanes[i];
        g->w->simd->sequence->cells[1][g->cell](
            &(cell_step){j->hidden, state_of(g, lanes[i], 0), state_of(g, lanes[i], 1),
                         float_at2(&k->in[UNRECUR_OUTPUTS], example, t), float_at2(&k->in[UNRECUR_KEPT], example, t),
                         float_at2(&k->out[0], example, t), float_at2(products, example, t)});
        from[i] = (int32_t)(lanes[i] * products->strides[0]);
        to[i] = (int32_t)(2 * j->state_stride * lanes[i]);
    }
    int64_t next = k->attr.ints[RECUR_REVERSE] ? t + 1 : t - 1;
    look_at_step(g, &k->in[UNRECUR_KEPT], next);
    look_at_step(g, &k->in[UNRECUR_OUTPUTS], next);
    look_at_step(g, &k->out[0], next);
    multiply(g, (product){.a = float_at2(products, g->first, t),
                          .c = state_of(g, 0, 0),
                          .a_rows = from,
                          .c_rows = to,
                          .rows = count,
                          .accumulate = true});
}

/* Sets a sequence's first state, and clears the padding of the outputs that run over time. */
static void start_lane(lane_group *g, int64_t lane) {
    const operands *k = &g->k;
    int64_t example = g->first + lane, time = k->out[0].shape.dims[1], hidden = g->job->hidden;
    int start = g->job->backward ? UNRECUR_STATE : RECUR_START;
    g->lengths[lane] = length_at(&k->in[RECUR_LENGTHS], example, time);
    memset(state_of(g, lane, 0), 0, 2 * (size_t)g->job->state_stride * sizeof(float));
    for (int part = 0; start < k->input_count && part < states_of(g->cell); part++)
        memcpy(state_of(g, lane, part), float_at2(&k->in[start], example, 0) + part * hidden,
               (size_t)hidden * sizeof(float));
    for (const view *v = k->out; v <= k->out + 2; v++)
        for (int64_t t = g->lengths[lane]; v->shape.rank == 3 && t < time; t++)
            memset(float_at2(v, example, t), 0, (size_t)v->shape.dims[2] * sizeof(float));
}

static void run_group(const job *base, worker *w, int64_t task) {
    const node *n = base->step->node;
    lane_group g = {(const recurrent_job *)base, w, .cell = (int)n->attr.ints[RECUR_CELL]};
    int64_t batch = glia_dim(n->out[0], 0), time = glia_dim(n->out[0], 1), hidden = g.job->hidden;
    glia_operands(n, &g.k);
    g.first = piece_start(batch, base->stages[1].count, task);
    g.count = piece_start(batch, base->stages[1].count, task + 1) - g.first;
    for (int64_t lane = 0; lane < g.count; lane++)
        start_lane(&g, lane);
    for (int64_t i = 0; i < time; i++) {
        int64_t t = g.job->backward == (n->attr.ints[RECUR_REVERSE] != 0) ? i : time - 1 - i;
        int32_t lanes[MOST_SEQUENCES], count = 0;
        for (int32_t lane = 0; lane < g.count; lane++)
            if (t < g.lengths[lane])
                lanes[count++] = lane;
        if (count)
            (g.job->backward ? step_backward : step_forward)(&g, t, lanes, count);
    }
    for (int64_t lane = 0; lane < g.count; lane++)
        for (int part = 0; part < states_of(g.cell); part++)
            memcpy(float_at2(&g.k.out[1], g.first + lane, 0) + part * hidden, state_of(&g, lane, part),
                   (size_t)hidden * sizeof(float));
}

job *glia_recurrent_job(const job *base) {
    const node *n = base->step->node;
    bool backward = n->op == &glia_unrecur_op;
    int64_t batch = glia_dim(n->out[0], 0), gates = glia_dim(n->in[RECUR_WEIGHT], 0),
            hidden = glia_dim(n->in[RECUR_WEIGHT], 1);
    int64_t reach = backward ? INT32_MAX / n->out[0]->place.strides[0] + 1 : MOST_SEQUENCES; /* of 32-bit offsets */
    recurrent_job *j = glia_new_job(base, sizeof *j, "recurrent");
    if (!j)
        return NULL;
    *j = (recurrent_job){*base,
                         backward,
                         hidden,
                         backward ? gates : hidden,
                         backward ? hidden : gates,
                         round_up(hidden, WIDEST_LANES) + WIDEST_LANES,
                         round_up(gates, WIDEST_LANES) + WIDEST_LANES};
    j->states = glia_reserve(&j->base.scratch_floats, 2 * j->state_stride * MOST_SEQUENCES);
    j->gates = glia_reserve(&j->base.scratch_floats, j->gate_stride * MOST_SEQUENCES);
    j->base.stages[0].run = pack_panel;
    j->base.stages[0].count = divide_up(j->columns, base->simd->panel);
    glia_reserve(&j->base.workspace_floats, j->base.stages[0].count * base->simd->panel * j->depth);
    j->base.stages[1].run = run_group;
    j->base.stages[1].count = min64(batch, round_up(divide_up(batch, min64(reach, MOST_SEQUENCES)), base->threads));
    return &j->base;
}
