#include "tasks/text/examples.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_ENTRIES = 250000,
    MORE_WORDS = 50000, /* that word vectors bring, besides those of the data */
    VECTOR_WORTH = 10,  /* a word that has a vector is as good as seen this many more times */
};

bool glia_examples_add(text_examples *e, token text, glia_error *error) {
    char *copy = glia_region_allocate(&e->memory, text.length + 1, 1);
    if (!copy)
        return glia_fail_memory(error);
    if (!glia_grow(&e->texts, &e->capacity, e->count + 1, sizeof *e->texts, error))
        return false;
    e->texts[e->count++] = (token){memcpy(copy, text.text, text.length), text.length};
    return true;
}

bool glia_examples_tokenize(const text_examples *e, size_t example, token_list *tokens, glia_error *error) {
    const vocabulary *known = e->encoder.entries.count ? &e->encoder.entries : NULL;
    return glia_tokenize(e->tabbed ? TOKENS_TABBED : e->encoder.rule, known, e->texts[example], tokens, error) &&
           glia_check_token_count(tokens->count, error);
}

void glia_examples_free(text_examples *e) {
    glia_region_free(&e->memory);
    glia_encoder_free(&e->encoder);
    free(e->texts);
    free(e->lengths);
    free(e->ids);
    free(e->starts);
    free(e->hidden_share);
    *e = (text_examples){0};
}

/* ---- The vocabulary ---- */

/* Every entry of the training examples, and how often each comes. */
typedef struct {
    text_encoder all;
    size_t *counts, count_capacity, id_capacity;
    int32_t *ids;
    token_list tokens;
} census;

static bool count_example(census *c, const text_examples *e, size_t example, glia_error *error) {
    size_t known = c->all.entries.count;
    if (!glia_examples_tokenize(e, example, &c->tokens, error))
        return false;
    size_t ids = c->tokens.count * c->all.feature_count;
    if (!glia_grow(&c->ids, &c->id_capacity, ids, sizeof *c->ids, error) ||
        !glia_encode_tokens_adding(&c->all, &c->tokens, c->ids, error) ||
        !glia_grow(&c->counts, &c->count_capacity, c->all.entries.count + 1, sizeof *c->counts, error))
        return false;
    memset(c->counts + known, 0, (c->all.entries.count - known) * sizeof *c->counts);
    for (size_t i = 0; i < ids; i++)
        c->counts[c->ids[i]]++;
    return true;
}

/* A feature must come once more than a word. */
static bool is_kept(const census *c, size_t entry, size_t least) {
    return c->counts && c->counts[entry] >= least + (strchr(vocabulary_word(&c->all.entries, entry), '\t') != NULL);
}

static bool make_vocabulary(const job *j, text_examples *e, glia_error *error) {
    census c = {e->encoder};
    size_t least = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < j->train.count; i++)
        ok = count_example(&c, e, j->train.items[i], error);
    for (size_t kept = SIZE_MAX; ok && kept > MOST_ENTRIES;) {
        least += 1 + least / 4;
        kept = 0;
        for (size_t i = 0; i < c.all.entries.count; i++)
            kept += is_kept(&c, i, least);
    }
    ok = ok && glia_vocabulary_add(&e->encoder.entries, UNKNOWN_WORD, strlen(UNKNOWN_WORD), error) >= 0;
    for (size_t i = 0; ok && i < c.all.entries.count; i++) {
        const char *entry = vocabulary_word(&c.all.entries, i);
        ok = !is_kept(&c, i, least) || glia_vocabulary_add(&e->encoder.entries, entry, strlen(entry), error) >= 0;
    }
    glia_encoder_free(&c.all);
    free(c.counts);
    free(c.ids);
    free(c.tokens.items);
    return ok;
}

static bool encode_all(text_examples *e, glia_error *error) {
    size_t capacity = 0, features = e->encoder.feature_count;
    token_list tokens = {0};
    bool ok = (e->lengths = glia_allocate(e->count, sizeof *e->lengths, error)) &&
              (e->starts = glia_allocate(e->count + 1, sizeof *e->starts, error));
    for (size_t i = 0; ok && i < e->count; i++) {
        ok = glia_examples_tokenize(e, i, &tokens, error) &&
             glia_grow(&e->ids, &capacity, (e->starts[i] + tokens.count) * features + 1, sizeof *e->ids, error);
        if (ok)
            glia_encode_tokens(&e->encoder, &tokens, e->ids + e->starts[i] * features);
        e->lengths[i] = (int32_t)tokens.count;
        e->starts[i + 1] = e->starts[i] + tokens.count;
    }
    free(tokens.items);
    return ok;
}

/* Hiding rare words teaches the network what to do with those that it has never seen (Kiperwasser and Goldberg, 2016).
 */
static bool plan_hiding(const job *j, text_examples *e, const bool *has_vector, size_t own, glia_error *error) {
    float odds = (float)glia_settings_number(j->settings, "word_dropout", 0), *shares;
    size_t features = e->encoder.feature_count;
    if (!(shares = e->hidden_share = glia_allocate(e->encoder.entries.count, sizeof *shares, error)))
        return false;
    for (const size_t *example = j->train.items; example < j->train.items + j->train.count; example++)
        for (size_t i = e->starts[*example] * features; i < e->starts[*example + 1] * features; i++)
            if (e->ids[i] >= 0)
                shares[e->ids[i]]++;
    for (size_t i = 0; i < e->encoder.entries.count; i++)
        shares[i] = odds / (odds + fmaxf(shares[i], 1) + (j->start || i >= own || has_vector[i] ? VECTOR_WORTH : 0));
    return true;
}

/* ---- Preparing ---- */

static bool split(job *j, const text_examples *e, split_keys keys, glia_error *error) {
    uint64_t *hashes = glia_allocate(e->count, sizeof *hashes, error);
    for (size_t i = 0; hashes && i < e->count; i++)
        hashes[i] = hash_bytes(0, e->texts[i].text, e->texts[i].length);
    keys.count = e->count;
    keys.hashes = hashes;
    bool ok = hashes && glia_job_split(j, keys, error);
    free(hashes);
    return ok;
}

/* The recipe follows from how many tokens there are. */
static bool find_usual_length(job *j, const text_examples *e, glia_error *error) {
    token_list tokens = {0};
    int64_t total = 0, most = glia_settings_integer(j->settings, "max_length", 1);
    size_t longer = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < j->train.count; i++) {
        ok = glia_examples_tokenize(e, j->train.items[i], &tokens, error);
        total += min64((int64_t)tokens.count, most);
        longer += (int64_t)tokens.count > most;
    }
    j->problem.width = (int)divide_up(total, max64((int64_t)j->train.count, 1));
    free(tokens.items);
    if (longer)
        glia_say(j->monitor,
                 "%zu %s have more than %lld tokens, so each epoch trains on a random stretch of those; "
                 "--set max_length changes that. Scoring and predicting read them whole.",
                 longer, j->task->unit, (long long)most);
    return ok && (total || glia_fail(error, GLIA_ERROR_DATA, "%s: all its texts are empty", j->data));
}

static bool choose_encoder(job *j, text_examples *e, const char *features, glia_error *error) {
    if (!j->start)
        return glia_encoder_set_features(&e->encoder, glia_settings_text(j->settings, "features", features), error) &&
               make_vocabulary(j, e, error);
    glia_say(j->monitor, "Keeping the starting model's tokeniser and vocabulary.");
    return glia_encoder_from_json(&e->encoder, json_object_get(j->start, "text"), error) ||
           glia_fail_within(error, "%s", glia_settings_text(j->settings, "from", ""));
}

static bool record_encoder(job *j, text_examples *e, glia_error *error) {
    static const char *const rules[] = {"Cutting the text into words, or characters where its script has no spaces.",
                                        "The text is already tokenised, and stays as it is.",
                                        "Reading each character as a token."};
    glia_say(j->monitor, "%s", rules[e->encoder.rule]);
    j->problem.channels = (int)e->encoder.feature_count;
    j->problem.height = (int)e->encoder.entries.count;
    j->lengths = e->lengths;
    j->augments = true;
    for (size_t i = 0; i < j->train.count; i++)
        e->longest = max64(e->longest, e->lengths[j->train.items[i]]);
    e->longest = min64(e->longest, glia_settings_integer(j->settings, "max_length", 1));
    json_t *json = glia_encoder_to_json(&e->encoder, error);
    return json && glia_json_set(j->record, "text", json, error) &&
           glia_settings_set(j->settings, "tokens", glia_token_rule_name(e->encoder.rule), error) &&
           glia_settings_set(j->settings, "features", glia_json_get_text(json, "features", ""), error) &&
           glia_json_merge(
               j->facts,
               json_pack("{sIsi}", "tokens", (json_int_t)e->starts[e->count], "vocabulary", j->problem.height), error);
}

bool glia_examples_prepare(job *j, text_examples *e, text_defaults defaults, glia_error *error) {
    if (!split(j, e, defaults.keys, error))
        return false;
    if (j->trained)
        return glia_encoder_from_json(&e->encoder, json_object_get(j->record, "text"), error) && encode_all(e, error);
    e->encoder.rule = defaults.rule;
    glia_token_rule_named(glia_settings_text(j->settings, "tokens", ""), &e->encoder.rule);
    glia_claim_vectors(j);
    if (!find_usual_length(j, e, error) || !glia_job_choose(j, defaults.network, error) ||
        !choose_encoder(j, e, defaults.features, error))
        return false;
    size_t own = e->encoder.entries.count;
    bool *has_vector = glia_allocate(own, sizeof *has_vector, error);
    bool ok = has_vector &&
              (!j->starts_itself || glia_start_from_vectors(j, &e->encoder, MORE_WORDS, has_vector, error)) &&
              encode_all(e, error) && plan_hiding(j, e, has_vector, own, error) && record_encoder(j, e, error);
    free(has_vector);
    return ok;
}

/* ---- Batches ---- */

glia_tensor *glia_examples_input(const job *j, glia_graph *graph) {
    char dims[32];
    snprintf(dims, sizeof dims, "batch,time,%d", j->problem.channels);
    return glia_input(graph, TOKENS_INPUT, GLIA_INT32, dims);
}

size_t glia_examples_stretch(const text_examples *e, const batch *b, size_t place, size_t *first) {
    int64_t whole = e->lengths[b->examples[place]], length = min64(whole, e->longest);
    *first = random_key(b->key, b->examples[place]) % (uint64_t)(whole - length + 1);
    return (size_t)length;
}

static void fill_example(const text_examples *e, const batch *b, size_t place, int32_t *ids) {
    size_t first, features = e->encoder.feature_count, count = glia_examples_stretch(e, b, place, &first) * features;
    const int32_t *from = e->ids + (e->starts[b->examples[place]] + first) * features;
    random_stream random = {random_key(~b->key, b->examples[place])};
    for (size_t i = 0; i < count; i += features)
        for (size_t k = 0; k < features; k++) {
            int32_t id = from[i + k];
            ids[i + k] = id >= 0 && random_uniform(&random) >= e->hidden_share[id] ? id : k ? -1 : 0;
        }
}

bool glia_examples_fill(const job *j, const text_examples *e, batch *b, int64_t *time, glia_error *error) {
    int64_t longest = b->examples ? 0 : e ? e->longest : j->problem.width;
    for (size_t i = 0, first; e && b->examples && i < b->count; i++)
        longest = max64(longest, (int64_t)glia_examples_stretch(e, b, i, &first));
    *time = padded_length(longest);
    size_t each = (size_t)*time * (size_t)j->problem.channels;
    int32_t *ids = glia_batch_add(b, TOKENS_INPUT, GLIA_INT32,
                                  (glia_shape){3, {(int64_t)b->count, *time, j->problem.channels}}, error);
    if (!ids)
        return false;
    glia_batch_range(b, 0, j->problem.height);
    for (size_t i = 0; e && b->examples && i < b->count; i++)
        fill_example(e, b, i, memset(ids + i * each, -1, each * sizeof *ids));
    return true;
}

/* Where the results of the `index`th held-out text start, or after the last, where all end. */
static size_t result_start(const job *j, const text_examples *e, size_t classes, bool tags, size_t index) {
    return !tags ? index * classes : e->starts[index < j->held_out.count ? j->held_out.items[index] : e->count];
}

void *glia_examples_infer(job *j, const text_examples *e, const tag_set *tags, glia_error *error) {
    size_t classes = json_array_size(json_object_get(j->record, "classes"));
    text_network network = {j->graph, j->context, e->encoder.feature_count, classes, tags, j->monitor};
    portion part = glia_ranks_part(j->ranks, j->held_out.count);
    encoded_text *texts = glia_allocate(part.count, sizeof *texts, error);
    int32_t *results =
        texts ? glia_allocate(result_start(j, e, classes, tags, j->held_out.count), sizeof *results, error) : NULL;
    for (size_t i = 0; results && i < part.count; i++) {
        size_t example = j->held_out.items[part.first + i];
        texts[i] = (encoded_text){e->ids + e->starts[example] * network.features, (size_t)e->lengths[example],
                                  results + result_start(j, e, classes, tags, part.first + i)};
    }
    size_t from = part.first ? result_start(j, e, classes, tags, part.first) : 0;
    size_t own = result_start(j, e, classes, tags, part.first + part.count) - from;
    if (results && (!glia_text_run(network, texts, part.count, error) ||
                    !glia_ranks_gather(j->ranks, results, own * sizeof *results, error))) {
        free(results);
        results = NULL;
    }
    free(texts);
    return results;
}
