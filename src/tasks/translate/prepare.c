/* What follows from the training pairs: the pieces, whether to copy, the network's settings and those of the search. */
#include "tasks/translate/translate.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/pairs/merging.h"
#include "models/translate/ports.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLED_PAIRS = 2000, LONGEST_GUARD = 12, USUAL_BEAM = 5 };

static const example_pair *training_pair(const job *j, size_t index) {
    return &((const translate_task *)j->state)->pairs[j->train.items[index]];
}

static size_t sample_stride(const job *j) {
    return j->train.count / SAMPLED_PAIRS + 1;
}

/* With its end. */
static double usual_words(const job *j, int side) {
    double total = 0;
    for (size_t i = 0; i < j->train.count; i++)
        total += training_pair(j, i)->words[side];
    return total / (double)j->train.count + 1;
}

static const char *main_score(const job *j) {
    const translate_task *t = j->state;
    if (t->spelled || j->problem.channels <= 4 || (t->translator.target.rule == TOKENS_CHARACTERS && !t->unspaced))
        return "accuracy";
    return j->problem.width > 3 * j->problem.channels ? "rouge_l" : t->unspaced ? "chrf" : "bleu";
}

/* ---- Pieces ---- */

static token without_space(token word) {
    return *word.text == ' ' ? (token){word.text + 1, word.length - 1} : word;
}

/* The share of the targets' words that their own sources have. */
static bool find_overlap(job *j, double *share, glia_error *error) {
    cut_text cut = {0};
    double shared = 0, total = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < j->train.count; i += sample_stride(j)) {
        vocabulary offered = {0};
        for (int side = 0; ok && side < SIDES; side++) {
            ok = glia_cut_words(side_of(j->state, side), training_pair(j, i)->texts[side], &cut, error);
            for (size_t k = 0; ok && k < cut.words.count; k++) {
                token word = without_space(cut.words.items[k]);
                ok = side == TARGET || glia_vocabulary_add(&offered, word.text, word.length, error) >= 0;
                shared += side == TARGET && glia_vocabulary_find(&offered, word.text, word.length) >= 0;
                total += side == TARGET;
            }
        }
        glia_vocabulary_free(&offered);
    }
    glia_cut_free(&cut);
    *share = shared / total;
    return ok;
}

static bool count_words(job *j, int side, string_counts *words, glia_error *error) {
    cut_text cut = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < j->train.count; i++) {
        ok = glia_cut_words(side_of(j->state, side), training_pair(j, i)->texts[side], &cut, error);
        for (size_t k = 0; ok && k < cut.words.count; k++)
            ok = glia_count_string(words, cut.words.items[k], 1, error);
    }
    glia_cut_free(&cut);
    return ok;
}

/* Each target piece costs time at every step, and a source piece almost none. */
static bool record_pieces(job *j, int first, int last, json_t *json, glia_error *error) {
    string_counts words = {0};
    vocabulary pieces = {0};
    bool ok = true, merges = false;
    for (int side = first; ok && side <= last; side++) {
        ok = count_words(j, side, &words, error);
        merges |= side_of(j->state, side)->rule != TOKENS_CHARACTERS;
    }
    double usual = fmin(fmax(round(6 * sqrt((double)words.total)), 1000), 16000);
    int64_t most = glia_settings_integer(j->settings, "pieces", (int64_t)usual) * (last == SOURCE ? 2 : 1);
    ok = ok && glia_choose_pieces(&words, merges ? (size_t)most : 0, &pieces, error);
    for (int side = first; ok && side <= last; side++) {
        json_t *set = glia_pieces_to_json(side_of(j->state, side), &pieces, error);
        ok = set && glia_json_set(json, side == SOURCE ? "source" : "target", set, error);
    }
    glia_counts_free(&words);
    glia_vocabulary_free(&pieces);
    return ok;
}

/* Where the source's spacing need not be kept, raw text can be read as the tokenised text of training was. */
static bool choose_pieces(job *j, glia_error *error) {
    translate_task *t = j->state;
    piece_set *source = &t->translator.source;
    json_t *json = j->start ? json_deep_copy(json_object_get(j->start, "translate")) : json_object();
    if (j->start && !json_is_object(json_object_get(j->start, "translate"))) {
        json_decref(json);
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s is not a model of the task translate",
                         glia_settings_text(j->settings, "from", ""));
    }
    if (!glia_json_set(j->record, "translate", json, error))
        return false;
    if (j->start) {
        glia_say(j->monitor, "Keeping the starting model's pieces.");
        return true;
    }
    double overlap = 0;
    if (glia_network_takes(j->network, "copy") &&
        !(find_overlap(j, &overlap, error) &&
          glia_settings_set(j->settings, "copy", glia_settings_flag(j->settings, "copy", overlap > 0.4) ? "1" : "0",
                            error)))
        return false;
    if (glia_settings_flag(j->settings, "copy", false)) {
        glia_say(j->monitor, "Learning to copy: %.0f%% of the targets' tokens are in their sources.", 100 * overlap);
        return record_pieces(j, SOURCE, TARGET, json, error);
    }
    source->apart = source->rule == TOKENS_SPACED;
    source->rule = source->apart ? TOKENS_WORDS : source->rule;
    return record_pieces(j, SOURCE, SOURCE, json, error) && record_pieces(j, TARGET, TARGET, json, error);
}

static bool encode_pairs(job *j, glia_error *error) {
    translate_task *t = j->state;
    cut_text cut = {0};
    bool ok = glia_translator_open(&t->translator, j->record, j->settings, error);
    for (example_pair *pair = t->pairs; ok && pair < t->pairs + t->count; pair++)
        for (int side = 0; ok && side < SIDES; side++) {
            ok = glia_cut_pieces(side_of(t, side), pair->texts[side], &cut, error) &&
                 (side == TARGET || glia_check_source_length(cut.count - 1, error) ||
                  glia_fail_within(error, "%s:%lld", pair->path, (long long)pair->line)) &&
                 ((pair->ids[side] = glia_region_allocate(&t->memory, cut.count, sizeof *cut.ids)) ||
                  glia_fail_memory(error));
            if (!ok)
                break;
            memcpy(pair->ids[side], cut.ids, cut.count * sizeof *cut.ids);
            pair->lengths[side] = (int32_t)cut.count;
            j->fingerprint = hash_bytes(j->fingerprint, cut.ids, cut.count * sizeof *cut.ids);
        }
    glia_cut_free(&cut);
    return ok;
}

/* ---- The network ---- */

/* Batches are sorted by the side that costs more. */
static bool measure_pairs(job *j, glia_error *error) {
    translate_task *t = j->state;
    for (size_t i = 0; i < j->train.count; i++)
        for (int side = 0; side < SIDES; side++) {
            t->longest[side] = (int32_t)max64(t->longest[side], training_pair(j, i)->lengths[side]);
            t->mean[side] += training_pair(j, i)->lengths[side] / (double)j->train.count;
        }
    bool by_source = t->mean[SOURCE] > 4 * t->mean[TARGET] || glia_network_takes(j->network, "positions");
    j->lengths = t->lengths = glia_allocate(t->count, sizeof *t->lengths, error);
    for (size_t i = 0; t->lengths && i < t->count; i++)
        t->lengths[i] = t->pairs[i].lengths[by_source ? SOURCE : TARGET];
    j->problem.height = (int)t->translator.source.pieces.count;
    j->problem.outputs = (int)t->translator.target.pieces.count;
    return t->lengths != NULL;
}

static bool settle_positions(job *j, glia_error *error) {
    const translate_task *t = j->state;
    int64_t positions = glia_settings_integer(j->settings, "positions", min64(t->longest[TARGET], MOST_POSITIONS));
    for (size_t i = 0; i < j->train.count; i++) {
        const example_pair *pair = training_pair(j, i);
        if (pair->lengths[TARGET] > positions)
            return glia_fail(
                error, GLIA_ERROR_DATA, "%s:%lld: the target has %d pieces, and %s writes at most %d; use -m attention",
                pair->path, (long long)pair->line, pair->lengths[TARGET] - 1, j->network->name, (int)positions - 1);
    }
    return glia_settings_set_number(j->settings, "positions", (double)positions, error);
}

/* The fewer the targets' pieces, the sooner a network learns them by heart. */
static bool settle_network(job *j, glia_error *error) {
    const translate_task *t = j->state;
    double pieces = t->mean[TARGET] * (double)j->train.count;
    float dropout = (float)(round(20 * fmin(fmax(0.18 * log(1.1e6 / pieces), 0.05), 0.3)) / 20);
    float smoothing = glia_settings_flag(j->settings, "copy", false) ? 0 : 0.1F;
    float layers = t->translator.source.rule == TOKENS_CHARACTERS ? 2 : 1;
    return glia_job_settle(j, "dropout", &dropout, error) && glia_job_settle(j, "smoothing", &smoothing, error) &&
           glia_job_settle(j, "encoder_layers", &layers, error) &&
           (!glia_network_takes(j->network, "positions") || settle_positions(j, error));
}

/* ---- The search ---- */

static int longest_repeat(const int32_t *ids, int length) {
    int longest = 0;
    for (int gap = 1; gap < length && longest < LONGEST_GUARD; gap++)
        for (int i = gap, run = 0; i < length; i++) {
            run = ids[i] == ids[i - gap] ? run + 1 : 0;
            longest = run > longest ? run : longest;
        }
    return longest;
}

/* The shortest run of pieces that hardly any target has twice; 0 if there is none. */
static int choose_guard(const job *j, double tolerance) {
    double repeating[LONGEST_GUARD + 1] = {0};
    for (size_t i = 0; i < j->train.count; i += sample_stride(j)) {
        const example_pair *pair = training_pair(j, i);
        for (int64_t run = min64(longest_repeat(pair->ids[TARGET], pair->lengths[TARGET]), LONGEST_GUARD); run >= 0;
             run--)
            repeating[run]++;
    }
    for (int run = 3; run <= LONGEST_GUARD; run++)
        if (repeating[run] <= tolerance * repeating[0])
            return run;
    return 0;
}

/* The baseline repeats the source, unless one target is common. */
static bool record_commonest(job *j, json_t *json, glia_error *error) {
    string_counts targets = {0};
    size_t commonest = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < j->train.count; i += sample_stride(j)) {
        const char *text = training_pair(j, i)->texts[TARGET];
        ok = glia_count_string(&targets, (token){text, strlen(text)}, 1, error);
    }
    for (size_t i = 0; ok && i < targets.strings.count; i++)
        commonest = targets.counts[i] > targets.counts[commonest] ? i : commonest;
    bool common = targets.counts && targets.counts[commonest] > 1 + targets.total / 50;
    ok = ok && glia_json_set(json, "commonest",
                             glia_json_optional(common ? vocabulary_word(&targets.strings, commonest) : NULL), error);
    glia_counts_free(&targets);
    return ok;
}

/* An exact match is likeliest for the likeliest output, whatever its length. Summaries are what runs in circles. */
static bool settle_search(job *j, glia_error *error) {
    translate_task *t = j->state;
    translator *own = &t->translator;
    json_t *json = json_object_get(j->record, "translate");
    own->beam = (int)glia_settings_integer(j->settings, "beam", USUAL_BEAM);
    own->length_penalty = glia_settings_number(j->settings, "length_penalty", strcmp(j->score, "accuracy") ? 1 : 0);
    own->no_repeat = (int)glia_settings_integer(j->settings, "no_repeat",
                                                choose_guard(j, strcmp(j->score, "rouge_l") ? 0.0005 : 0.1));
    own->length_ratio = 2 * t->mean[TARGET] / t->mean[SOURCE];
    own->length_slack = 2;
    for (size_t i = 0; i < j->train.count; i++) {
        const int32_t *lengths = training_pair(j, i)->lengths;
        own->length_slack = fmax(own->length_slack, 2 + ceil(lengths[TARGET] - own->length_ratio * lengths[SOURCE]));
    }
    return glia_json_merge(json,
                           json_pack("{sisisfsfsf}", "beam", own->beam, "no_repeat", own->no_repeat, "length_penalty",
                                     own->length_penalty, "length_ratio", own->length_ratio, "length_slack",
                                     own->length_slack),
                           error) &&
           record_commonest(j, json, error);
}

static bool describe(job *j, glia_error *error) {
    const translate_task *t = j->state;
    const char *units[SIDES];
    for (int side = 0; side < SIDES; side++)
        units[side] = side_of(j->state, side)->rule == TOKENS_CHARACTERS ? "characters" : "words and pieces of words";
    glia_say(j->monitor, "Reading sources as %d %s, and writing targets as %d %s.", j->problem.height - FIRST_PIECE,
             units[SOURCE], j->problem.outputs - FIRST_PIECE, units[TARGET]);
    return glia_json_merge(j->facts,
                           json_pack("{sisisisi}", "source_pieces", j->problem.height, "target_pieces",
                                     j->problem.outputs, "longest_source", t->longest[SOURCE] - 1, "longest_target",
                                     t->longest[TARGET] - 1),
                           error);
}

bool glia_translate_prepare(job *j, glia_error *error) {
    if (j->trained)
        return encode_pairs(j, error);
    j->problem.width = (int)round(usual_words(j, SOURCE));
    j->problem.channels = (int)round(usual_words(j, TARGET));
    j->score = main_score(j);
    return glia_job_choose(j, "attention", error) && choose_pieces(j, error) && encode_pairs(j, error) &&
           measure_pairs(j, error) && settle_network(j, error) && settle_search(j, error) && describe(j, error);
}
