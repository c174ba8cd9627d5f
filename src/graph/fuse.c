/* The fusion pass: groups nodes into steps, so that pointwise work happens while its data is in cache anyway.
 *
 * A pointwise node joins the epilogue of the step that makes its last input, if it can. Otherwise it is deferred: each
 * reader computes it again while loading, as long as that moves less memory than storing it would. Otherwise it starts
 * a step. A value is stored only if some other step reads it. */
#include "base/shape.h"
#include "graph/plan.h"

enum {
    BEFORE_ALL = -1,
    LONGEST_DEFERRED = 12, /* instructions */
    LONGEST_EPILOGUE = 40, /* which leaves room for a store of each value, and for assignments */
};

typedef struct {
    int ready;   /* the step after which it is complete */
    int uses;    /* nodes that read it */
    int length;  /* while it is deferred, the instructions that compute it; otherwise 0 */
    int streams; /* while it is deferred, the tensors of its own size that those read */
    bool costly;
    bool broadcast; /* some node repeats it, and so needs it in memory */
    bool stored;    /* it must reach memory */
    int free_from;  /* for a buffer's owner: the first step whose epilogue may overwrite it */
} notes;

typedef struct {
    plan *plan;
    notes *of; /* by tensor */
} pass;

static step *add_step(pass *f, const node *n) {
    step *s = &f->plan->steps[f->plan->step_count++];
    s->node = n;
    return s;
}

static int newest(const pass *f) {
    return (int)f->plan->step_count - 1;
}

static program *new_program(pass *f, const glia_tensor *like, axis_order order) {
    program *p = glia_graph_allocate(f->plan->graph, 1, sizeof *p);
    if (p) {
        p->shape = like->shape;
        p->order = order;
    }
    return p;
}

static bool covers(const program *p, const glia_tensor *t) {
    return p && glia_shape_equal(p->shape, t->shape) && glia_order_equal(p->order, t->place.order);
}

static int emit(program *p, instruction next) {
    p->code[p->count] = next;
    return p->count++;
}

static int find_value(const program *p, const glia_tensor *t) {
    for (int i = 0; i < p->count; i++)
        if (p->code[i].tensor == t && p->code[i].what <= DO_APPLY)
            return i;
    return -1;
}

/* `in_step` tells that the step reads each element only at the moment when its epilogue could overwrite it. */
static void note_read(pass *f, const glia_tensor *t, int at, bool in_step) {
    notes *owner = &f->of[t->place.owner->id];
    f->of[t->id].stored = true;
    owner->free_from = (int)max64(owner->free_from, at + !in_step);
}

/* Appends what gives `t` to a program of step `at`. */
static int value_of(pass *f, program *p, int at, glia_tensor *t, bool apply) {
    int found = find_value(p, t);
    if (found >= 0)
        return found;
    if (!apply && !f->of[t->id].length) {
        note_read(f, t, at, p == f->plan->steps[at].epilogue && t->place.owner == t && covers(p, t));
        return emit(p, (instruction){.what = DO_LOAD, .tensor = t});
    }
    const node *n = t->node;
    instruction next = {n->op->kind == OP_POINTWISE ? DO_APPLY : DO_REDUCE, n->input_count, .tensor = t};
    for (int i = 0; i < n->input_count; i++)
        next.arguments[i] = value_of(f, p, at, n->in[i], false);
    return emit(p, next);
}

static void compute_in(pass *f, int at, const node *n) {
    value_of(f, f->plan->steps[at].epilogue, at, n->out[0], true);
    for (int i = 0; i < output_count(n); i++) {
        f->of[n->out[i]->id].ready = at;
        f->of[n->out[i]->id].length = 0;
    }
}

static void start_program(pass *f, const node *n, const glia_tensor *domain) {
    program *p = new_program(f, domain, domain->place.order);
    if (p) {
        add_step(f, NULL)->epilogue = p;
        compute_in(f, newest(f), n);
    }
}

static void materialise(pass *f, const glia_tensor *t) {
    if (f->of[t->id].length)
        start_program(f, t->node, t);
    f->of[t->id].stored = true;
}

/* The last step that a node's inputs wait for, looking through deferred ones. */
static int last_needed(const pass *f, const node *n) {
    int last = BEFORE_ALL;
    for (int i = 0; i < n->input_count; i++) {
        const glia_tensor *t = n->in[i];
        if (reads_values(n, i))
            last = (int)max64(last, f->of[t->id].length ? last_needed(f, t->node) : f->of[t->id].ready);
    }
    return last;
}

/* Whether all that a node needs from step `at` are values of that step's epilogue. */
static bool sees_inputs(const pass *f, const node *n, int at) {
    for (int i = 0; i < n->input_count; i++) {
        const glia_tensor *t = n->in[i];
        if (f->of[t->id].length ? !sees_inputs(f, t->node, at)
                                : f->of[t->id].ready == at && find_value(f->plan->steps[at].epilogue, t) < 0)
            return false;
    }
    return true;
}

static bool fits(const glia_tensor *t, const glia_tensor *domain, grid *strides) {
    return glia_grid_strides(t->shape, t->place.strides, domain->shape, domain->place.order, strides);
}

/* Whether a sum or moments keeps just the columns of its input's grid, or for a sum nothing. */
static bool reduces_rows(const node *n) {
    const glia_tensor *x = n->in[0];
    for (int i = 0; i < x->shape.rank; i++) {
        int axis = axis_at(&x->place.order, i);
        bool reduced = n->attr.ints[0] >> axis & 1, column = i == x->shape.rank - 1;
        if (x->shape.dims[axis] > 1 && (column ? reduced && n->op->kind == OP_MOMENTS : !reduced))
            return false;
    }
    for (int i = 0; i < output_count(n); i++)
        if (!glia_is_dense(n->out[i]->shape, n->out[i]->place.strides, n->out[i]->place.order))
            return false;
    return true;
}

/* The tensor over whose elements the node can run as part of a program, or NULL. */
static const glia_tensor *domain_of(const pass *f, const node *n) {
    op_kind kind = n->op->kind;
    bool reduction = (kind == OP_SUM || kind == OP_MOMENTS) && f->plan->device->fuses_reductions && reduces_rows(n);
    const glia_tensor *domain = reduction ? n->in[0] : n->out[0];
    grid strides;
    if (f->plan->reference || (kind != OP_POINTWISE && !reduction) || domain->type != GLIA_FLOAT32 ||
        !fits(domain, domain, &strides))
        return NULL;
    for (int i = 0; i < n->input_count; i++)
        if (!fits(n->in[i], domain, &strides))
            return NULL;
    return domain;
}

static void fuse_pointwise(pass *f, const node *n, const glia_tensor *domain) {
    program outline = {.shape = domain->shape, .order = domain->place.order};
    notes *own = &f->of[n->out[0]->id], deferred = {.length = 1, .costly = n->op->costly};
    for (int i = 0; i < n->input_count; i++) {
        const glia_tensor *t = n->in[i];
        const notes *input = &f->of[t->id];
        if (input->length && !covers(&outline, t))
            materialise(f, t);
        deferred.length += input->length ? input->length : 1;
        deferred.streams += input->length ? input->streams : count_of(t->place.owner) >= count_of(domain);
        deferred.costly |= input->length && input->costly;
    }
    int at = last_needed(f, n);
    const program *last = at == BEFORE_ALL ? NULL : f->plan->steps[at].epilogue;
    bool cheaper_again =
        own->uses == 1 || (!deferred.costly && own->uses * deferred.streams <= deferred.streams + own->uses);

    if (last && covers(last, domain) && last->count + deferred.length <= LONGEST_EPILOGUE && sees_inputs(f, n, at)) {
        compute_in(f, at, n);
    } else if (n->op->kind == OP_POINTWISE && cheaper_again && !own->broadcast && deferred.length <= LONGEST_DEFERRED) {
        own->length = deferred.length;
        own->streams = deferred.streams;
        own->costly = deferred.costly;
    } else {
        start_program(f, n, domain);
    }
}

static void fuse_kernel(pass *f, const node *n) {
    wishes w = glia_wishes(f->plan, n);
    for (int i = 0; i < n->input_count; i++) {
        w.in[i] = w.in[i].known ? w.in[i] : n->in[i]->place.order;
        if (reads_values(n, i) && (!(w.loads >> i & 1) || !glia_order_equal(w.in[i], n->in[i]->place.order)))
            materialise(f, n->in[i]);
    }
    step *s = add_step(f, n);
    for (int i = 0; i < n->input_count; i++)
        if (w.loads >> i & 1 && (s->loads[i] = new_program(f, n->in[i], w.in[i])))
            value_of(f, s->loads[i], newest(f), n->in[i], false);
        else if (reads_values(n, i))
            note_read(f, n->in[i], newest(f), false);
    for (int i = 0; i < output_count(n); i++)
        f->of[n->out[i]->id].ready = newest(f);
    if (w.epilogue && (s->epilogue = new_program(f, n->out[0], n->out[0]->place.order)))
        emit(s->epilogue, (instruction){.what = DO_RESULT, .tensor = n->out[0]});
}

static void fuse_alias(pass *f, const node *n) {
    for (int i = 0; i < n->input_count; i++)
        if (reads_values(n, i))
            materialise(f, n->in[i]);
    f->of[n->out[0]->id].ready = last_needed(f, n);
}

static void fuse_assignment(pass *f, const node *n) {
    glia_tensor *target = n->in[0], *value = n->in[1];
    int at = f->of[value->id].ready;
    program *p = at == BEFORE_ALL || n->input_count > 2 ? NULL : f->plan->steps[at].epilogue;
    int found = p && covers(p, target) && p->count < MAX_INSTRUCTIONS - LONGEST_EPILOGUE ? find_value(p, value) : -1;
    if (found >= 0 && f->of[target->id].free_from <= at) {
        emit(p, (instruction){DO_STORE, 1, {found}, target});
        note_read(f, target, at, false);
    } else {
        fuse_kernel(f, n);
    }
}

static void add_stores(pass *f, program *p) {
    for (int i = 0, count = p ? p->count : 0; i < count; i++) {
        instruction made = p->code[i];
        const notes *about = &f->of[made.tensor->id];
        if ((made.what == DO_RESULT || made.what == DO_APPLY) && about->stored && about->ready != BEFORE_ALL &&
            f->plan->steps[about->ready].epilogue == p)
            emit(p, (instruction){DO_STORE, 1, {i}, made.tensor});
    }
}

bool glia_fuse(plan *p) {
    glia_graph *graph = p->graph;
    pass f = {p, glia_graph_allocate(graph, (size_t)graph->tensor_count, sizeof *f.of)};
    if (!f.of || !(p->steps = glia_graph_allocate(graph, p->node_count, sizeof *p->steps)))
        return false;
    for (int id = 0; id < graph->tensor_count; id++)
        f.of[id].ready = BEFORE_ALL;
    size_t first_assignment = 0;
    for (size_t i = 0; i < p->node_count; i++) {
        const node *n = p->nodes[i];
        first_assignment += n->op->kind != OP_ASSIGN;
        for (int j = 0; j < n->input_count; j++) {
            f.of[n->in[j]->id].uses += reads_values(n, j);
            f.of[n->in[j]->id].broadcast |= n->op->kind == OP_POINTWISE && count_of(n->in[j]) < count_of(n->out[0]);
        }
    }

    for (size_t i = 0; i < first_assignment && !graph->error.status; i++) {
        const node *n = p->nodes[i];
        const glia_tensor *domain = domain_of(&f, n);
        if (domain)
            fuse_pointwise(&f, n, domain);
        else if (n->op->kind == OP_VIEW || n->op->kind == OP_CONCAT)
            fuse_alias(&f, n);
        else if (n->op->kind != OP_INPUT && n->op->kind != OP_PARAMETER)
            fuse_kernel(&f, n);
    }
    for (size_t i = 0; i < p->output_count; i++)
        materialise(&f, p->outputs[i].tensor);
    for (size_t i = first_assignment; i < p->node_count; i++) {
        const glia_tensor *value = p->nodes[i]->in[1];
        if (f.of[value->id].length)
            start_program(&f, value->node, value);
    }
    for (size_t i = first_assignment; i < p->node_count && !graph->error.status; i++)
        fuse_assignment(&f, p->nodes[i]);
    for (size_t i = 0; i < p->step_count; i++)
        add_stores(&f, p->steps[i].epilogue);
    return !graph->error.status;
}
