#include "tasks/text/embed.h"

#include "base/error.h"
#include "base/monitor.h"
#include "cpu/simd.h"
#include "data/text/vectors.h"
#include "graph/context.h"
#include "graph/store.h"
#include "tasks/text/examples.h"
#include "tasks/text/word_space.h"
#include "train/job.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_WIDTH = 128, SHOWN_WORDS = 24, SHOWN_NEIGHBOURS = 8 };

static const glia_setting reading_settings[] = {
    {"encoding", GLIA_SETTING_TEXT, NULL, "the files' encoding, if it is not UTF-8"},
    {0},
};

static const glia_setting settings[] = {
    TOKENS_SETTING,
    {"min_count", GLIA_SETTING_INTEGER, NULL, "rarer words get no vector; by default 5, or less in a small corpus", 1,
     1e9},
    {0},
};

static void free_state(void *state) {
    embed_task *t = state;
    glia_corpus_free(&t->corpus);
    glia_spool_close(&t->pairs);
    free(t->kept_share);
    free(t->aliases);
    free(t);
}

static bool is_glove(const job *j) {
    return strcmp(j->network->name, "glove") == 0;
}

static int64_t vector_width(const job *j) {
    return glia_settings_integer(j->settings, "embedding",
                                 (int64_t)ceil(USUAL_WIDTH * glia_settings_number(j->settings, "width", 1)));
}

/* ---- Reading ---- */

static bool check_request(const job *j, glia_error *error) {
    static const char *const unused[] = {"optimizer", "momentum", "weight_decay", "clip",
                                         "holdout",   "freeze",   "patience"};
    for (size_t i = 0; i < COUNT_OF(unused); i++)
        if (glia_settings_text(j->own->given, unused[i], NULL))
            return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s does not apply to learning word vectors", unused[i]);
    if (j->validation)
        return glia_fail(error, GLIA_ERROR_ARGUMENT,
                         "word vectors take no validation data; score them afterwards with `glia eval`");
    return glia_store_backend(j->store)->shares_memory ||
           glia_fail(error, GLIA_ERROR_UNSUPPORTED, "word vectors are learned on the processor; leave out --device");
}

static bool record_corpus(job *j, const corpus *c, glia_error *error) {
    json_t *json = glia_encoder_to_json(&c->encoder, error);
    j->fingerprint = random_key(j->fingerprint, c->fingerprint);
    j->problem.channels = 1;
    j->problem.height = (int)c->encoder.entries.count;
    j->problem.width = 1;
    return json && glia_json_set(j->record, "text", json, error) &&
           glia_json_merge(j->facts,
                           json_pack("{sIsi}", "words", (json_int_t)c->tokens, "vocabulary", j->problem.height), error);
}

static bool read_corpus(job *j, glia_error *error) {
    if (j->trained)
        return true; /* scoring reads the tests */
    embed_task *t = j->state = glia_allocate(1, sizeof *t, error);
    const simd *set = t && check_request(j, error) ? glia_choose_simd(error) : NULL;
    if (!set || !glia_corpus_read(&t->corpus, j->data, j->settings, j->monitor, error))
        return false;
    corpus *c = &t->corpus;
    glia_say(j->monitor, "Read %lld words, of which %zu different ones occur %s or more times.", (long long)c->tokens,
             c->encoder.entries.count, glia_settings_text(j->settings, "min_count", ""));
    j->problem.examples = c->kept;
    j->own->no_validation = j->keeps_last = true;
    glia_claim_vectors(j);
    if (!glia_job_choose(j, "skipgram", error) ||
        (j->starts_itself && !glia_start_from_vectors(j, &c->encoder, 0, NULL, error)))
        return false;
    if (j->start || !j->network->task)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "word vectors can start only from other word vectors");
    t->simd = set->sequence;
    t->width = vector_width(j);
    t->window = glia_settings_integer(j->settings, "window", 1);
    size_t count;
    if (!(is_glove(j) ? glia_glove_prepare : glia_word2vec_prepare)(j, t, &count, error))
        return false;
    if (!glia_settings_text(j->own->given, "batch", NULL)) /* so that the last batch repeats little */
        j->recipe.batch = (int)divide_up((int64_t)count, divide_up((int64_t)count, j->recipe.batch));
    return glia_job_split(j, (split_keys){count}, error) && record_corpus(j, c, error);
}

/* ---- Learning ---- */

static float *memory_of(const glia_tensor *table) {
    axis_order order = glia_row_major(2);
    glia_graph *graph = glia_graph_of(table);
    return table && glia_store_arrange(graph->store, table->node->entry, &order, &graph->error)
               ? glia_store_memory(graph->store, table->node->entry, &graph->error)
               : NULL;
}

/* Only resuming needs these, so they are kept as an optimiser's state is. */
static float *state_table(const job *j, glia_graph *graph, const char *name, int64_t width, float spread) {
    return memory_of(glia_stored(graph, name, (glia_shape){2, {j->problem.height, width}},
                                 (glia_init){GLIA_INIT_UNIFORM, spread}, GLIA_OPTIMIZER_STATE));
}

static glia_loss build(job *j, glia_scope scope) {
    embed_task *t = j->state;
    char dims[32];
    int64_t width = vector_width(j);
    if (scope.training)
        return (glia_loss){
            glia_graph_fail(scope.graph, "word vectors have no training step to time; time `glia train embed`")};
    snprintf(dims, sizeof dims, "batch,%d", (int)width);
    glia_output("dots", glia_job_network(j, scope, glia_input(scope.graph, "query", GLIA_FLOAT32, dims)).logits);
    if (!t)
        return (glia_loss){0};
    float spread = is_glove(j) ? 0.5F / (float)width : 0;
    bool fresh = !glia_store_find(j->store, "optimizer.words." EMBEDDING_WEIGHT, &(glia_entry){0});
    t->vectors =
        memory_of(glia_parameter(scope, EMBEDDING_WEIGHT, (glia_shape){2, {j->problem.height, width}}, (glia_init){0}));
    t->words =
        is_glove(j) ? state_table(j, scope.graph, "optimizer.words." EMBEDDING_WEIGHT, width, spread) : t->vectors;
    t->contexts = state_table(j, scope.graph, "optimizer.contexts." EMBEDDING_WEIGHT, width, spread);
    t->biases = is_glove(j) ? state_table(j, scope.graph, "optimizer.biases." EMBEDDING_WEIGHT, GLOVE_EXTRAS, 0) : NULL;
    if (is_glove(j) && j->starts_itself && fresh && t->vectors && t->words && t->contexts)
        for (int64_t i = 0; i < j->problem.height * width; i++) /* each table starts with half */
            t->words[i] = t->contexts[i] = t->vectors[i] / 2;
    return (glia_loss){0};
}

static bool fill(job *j, batch *b, glia_error *error) {
    glia_shape shape = {2, {(int64_t)b->count, glia_dim(glia_find_input(j->graph, "query"), 1)}};
    return glia_batch_add(b, "query", GLIA_FLOAT32, shape, error) != NULL;
}

typedef struct {
    const embed_task *task;
    const batch *examples;
    float rate;
    embed_loss *losses; /* for each example */
} learning;

static void learn_example(void *user, int64_t index, int thread) {
    const learning *l = user;
    size_t example = l->examples->examples[index];
    embed_loss loss = {0};
    (void)thread;
    l->task->learn(l->task, example, l->rate, random_key(l->examples->key, example), &loss);
    l->losses[index] = loss;
}

static bool take_step(job *j, const batch *b, float rate, float *loss, glia_error *error) {
    const embed_task *t = j->state;
    learning l = {t, b, rate, glia_allocate(b->count, sizeof *l.losses, error)};
    if (!l.losses)
        return false;
    uint64_t mode = glia_flush_denormals();
    glia_pool_run(glia_context_pool(j->context), learn_example, &l, (int64_t)b->count);
    glia_restore_denormals(mode);
    embed_loss all = {0};
    for (size_t i = 0; i < b->count; i++)
        all = (embed_loss){all.sum + l.losses[i].sum, all.count + l.losses[i].count, all.failed || l.losses[i].failed};
    free(l.losses);
    for (int64_t i = 0; t->words != t->vectors && i < j->problem.height * t->width; i++)
        t->vectors[i] = t->words[i] + t->contexts[i];
    *loss = (float)(all.sum / fmax(all.count, 1));
    return !all.failed || glia_fail(error, GLIA_ERROR_IO, "cannot read back the corpus's temporary file");
}

/* ---- The report ---- */

/* Words from the common to the rare, evenly in the logarithm of their rank. */
static bool report(job *j, page *p, glia_error *error) {
    word_space space = {0};
    word_query queries[SHOWN_WORDS] = {0};
    glia_label nearest[SHOWN_WORDS][SHOWN_NEIGHBOURS];
    float *vectors = NULL;
    bool ok = glia_space_open(&space, (model_file){j->store, j->graph, j->record}, error) &&
              (vectors = glia_allocate(SHOWN_WORDS, space.width * sizeof *vectors, error));
    double words = (double)space.encoder.entries.count, first = 1 + words / 200;
    size_t count = 0;
    for (int64_t word = -1; ok && count < SHOWN_WORDS && word + 1 < (int64_t)words; count++) {
        word = max64(word + 1, (int64_t)(first * pow(words / 3 / first, (double)count / SHOWN_WORDS)) - 1);
        queries[count] = (word_query){vectors + count * space.width, .nearest = nearest[count]};
        glia_query_add(&space, &queries[count], word, 1);
    }
    ok = ok && glia_space_search(&space, j->context, queries, count, SHOWN_NEIGHBOURS, error);
    glia_page_heading(p, "Nearest words");
    fputs("<table>", p->stream);
    for (const word_query *q = queries; ok && q < queries + count; q++) {
        fputs("<tr><td><b>", p->stream);
        glia_page_text(p, vocabulary_word(&space.encoder.entries, (size_t)q->words[0]));
        for (size_t i = 0; i < q->found; i++) {
            fputs(i ? ", " : "</b><td>", p->stream);
            glia_page_text(p, q->nearest[i].name);
        }
    }
    fputs("</table>\n", p->stream);
    glia_space_close(&space);
    free(vectors);
    return ok;
}

static bool recognises(const char *data, const glia_settings *given) {
    (void)data, (void)given;
    return true;
}

const task glia_embed_task = {
    .name = "embed",
    .input = "text",
    .networks = GLIA_INPUT_TEXT,
    .unit = "passages",
    .forms = "a file of plain text, or a folder of them",
    .settings = {reading_settings, settings},
    .main_score = "spearman",
    .output = "dots",
    .recognises = recognises,
    .read = read_corpus,
    .free = free_state,
    .build = build,
    .fill = fill,
    .step = take_step,
    .score = glia_word_tests_score,
    .report = report,
    .predict = glia_texts_predict,
};
