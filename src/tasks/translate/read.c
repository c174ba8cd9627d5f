/* Reading pairs, and working out each side's unit. */
#include "tasks/translate/translate.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/pairs/merging.h"
#include "data/table/csv.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utf8proc.h>

static const char *const side_names[] = {"source", "target"};

/* ---- Columns ---- */

static bool target_is_column(const job *j) {
    const char *target = glia_settings_text(j->settings, "target", NULL);
    return target && glia_csv_is_named(j->data) && (access(target, F_OK) != 0 || glia_is_folder(target));
}

pair_options glia_translate_columns(const json_t *record, const glia_settings *settings) {
    pair_options options = {settings, .asked = {glia_settings_text(settings, "source", NULL)}};
    for (int side = 0; side < SIDES; side++)
        options.known[side] = glia_json_get_text(json_object_get(record, "columns"), side_names[side], NULL);
    return options;
}

static bool record_columns(job *j, const pair_reader *reader, glia_error *error) {
    const char *names[SIDES];
    size_t source = glia_pairs_column(reader, SOURCE, &names[SOURCE]),
           target = glia_pairs_column(reader, TARGET, &names[TARGET]);
    bool named = names[SOURCE] && names[TARGET];
    if (named)
        glia_say(j->monitor, "Sources are in \"%s\", and targets in \"%s\".", names[SOURCE], names[TARGET]);
    else if (source != 0 || target != 1)
        glia_say(j->monitor, "Sources are in column %zu, and targets in column %zu.", source + 1, target + 1);
    if (!named && !target_is_column(j) && !glia_settings_text(j->settings, "source", NULL))
        return true;
    return glia_json_set(j->record, "columns",
                         json_pack("{soso}", "source",
                                   named ? glia_json_text(names[SOURCE]) : json_sprintf("%zu", source + 1), "target",
                                   named ? glia_json_text(names[TARGET]) : json_sprintf("%zu", target + 1)),
                         error);
}

/* ---- Two files ---- */

/* What differs between the names of the two files, such as "de" and "en", finds the targets for other sources. */
static bool record_names(job *j, const char *targets, glia_error *error) {
    const char *a = glia_base_name(j->data), *b = glia_base_name(targets);
    int start = 0, a_end = (int)strlen(a), b_end = (int)strlen(b);
    for (int i = 0; a[i] && a[i] == b[i]; i++)
        start = strchr("._-", a[i]) ? i + 1 : start;
    for (int i = a_end, k = b_end; i > start && k > start && a[--i] == b[--k];)
        if (strchr("._-", a[i]))
            a_end = i, b_end = k;
    const char *from = glia_region_format(&((translate_task *)j->state)->memory, "%.*s", a_end - start, a + start);
    const char *to = glia_region_format(&((translate_task *)j->state)->memory, "%.*s", b_end - start, b + start);
    return ((from && to) || glia_fail_memory(error)) &&
           glia_json_set(j->record, "files", json_pack("[oo]", glia_json_text(from), glia_json_text(to)), error);
}

static bool find_targets(job *j, const char *path, const char **targets, glia_error *error) {
    const json_t *names = json_object_get(j->record, "files");
    const char *from = json_string_value(json_array_get(names, 0)), *to = json_string_value(json_array_get(names, 1));
    const char *last = NULL;
    if (path == j->data && !target_is_column(j) && (*targets = glia_settings_text(j->settings, "target", NULL)))
        return j->trained || record_names(j, *targets, error);
    for (const char *at = glia_base_name(path); from && *from && (at = strstr(at, from)); at++)
        if ((at == path || strchr("/._-", at[-1])) && strchr("._-", at[strlen(from)]))
            last = at;
    if (!last || !to || strchr(to, '/') || glia_has_extension(path, "csv tsv"))
        return true;
    *targets = glia_region_format(&((translate_task *)j->state)->memory, "%.*s%s%s", (int)(last - path), path, to,
                                  last + strlen(from));
    return *targets || glia_fail_memory(error);
}

/* ---- Pairs ---- */

static bool add_pair(job *j, const char *const paths[SIDES], text_pair next, glia_error *error) {
    translate_task *t = j->state;
    example_pair pair = {.path = paths[SOURCE], .line = next.line};
    for (int side = 0; side < SIDES; side++) {
        char *tidy = glia_plain_text(next.sides[side], false, error);
        pair.texts[side] = tidy ? glia_region_format(&t->memory, "%s", tidy) : NULL;
        free(tidy);
        if (!pair.texts[side])
            return glia_fail_memory(error);
    }
    for (int side = 0; side < SIDES; side++)
        if (!*pair.texts[side])
            return !*pair.texts[!side] || glia_note(&j->notes, NOTE_SKIPPED, paths[side], next.line, error,
                                                    "the %s is missing", side_names[side]);
    if (!glia_grow(&t->pairs, &t->capacity, t->count + 1, sizeof pair, error))
        return false;
    t->pairs[t->count++] = pair;
    return true;
}

static bool read_file(job *j, const char *path, glia_error *error) {
    const translate_task *t = j->state;
    pair_options options = glia_translate_columns(j->record, j->settings);
    options.notes = &j->notes;
    options.asked[TARGET] = target_is_column(j) ? glia_settings_text(j->settings, "target", NULL) : NULL;
    size_t before = t->count;
    pair_reader *reader = find_targets(j, path, &options.targets, error) ? glia_pairs_open(path, options, error) : NULL;
    const char *paths[] = {path, options.targets ? options.targets : path};
    bool ok = reader != NULL;
    for (text_pair next; ok && (ok = glia_pairs_next(reader, &next, error)) && next.line;)
        ok = add_pair(j, paths, next, error);
    ok = ok && (j->trained || before || record_columns(j, reader, error));
    glia_pairs_close(reader);
    return ok && (t->count > before ||
                  glia_fail(error, GLIA_ERROR_DATA,
                            "%s: no line has both a source and a target; put a tab between them, or name the file of "
                            "targets with %s",
                            path, j->trained ? "--set target=FILE" : "--target FILE"));
}

/* ---- Units ---- */

static bool has_capitals(token text) {
    for (int32_t point; text.length;) {
        ssize_t length = max64(1, utf8proc_iterate((const uint8_t *)text.text, (ssize_t)text.length, &point));
        if (utf8proc_tolower(point) != point)
            return true;
        text = (token){text.text + length, text.length - (size_t)length};
    }
    return false;
}

/* Characters suit a script with no spaces, and single words that seldom come twice. */
static bool choose_unit(job *j, int side, size_t count, glia_error *error) {
    static const char *const keys[] = {"source_unit", "target_unit"};
    translate_task *t = j->state;
    token_survey survey = {0};
    vocabulary distinct = {0};
    bool capitals = false, ok = true;
    for (size_t i = 0; i < count; i++) {
        token text = {t->pairs[i].texts[side], strlen(t->pairs[i].texts[side])};
        glia_survey_tokens(&survey, text);
        capitals = capitals || has_capitals(text);
    }
    for (size_t i = 0; ok && 2 * survey.chunks < 3 * count && i < count; i++)
        ok = glia_vocabulary_add(&distinct, t->pairs[i].texts[side], strlen(t->pairs[i].texts[side]), error) >= 0;
    token_rule rule = glia_surveyed_rule(&survey);
    bool unspaced = rule == TOKENS_WORDS && survey.unspaced > survey.chunks;
    bool spelled = !unspaced && 2 * distinct.count > count;
    glia_vocabulary_free(&distinct);
    const char *unit = glia_settings_text(j->settings, keys[side], unspaced || spelled ? "character" : "word");
    bool characters = strcmp(unit, "character") == 0;
    *side_of(t, side) = (piece_set){characters ? TOKENS_CHARACTERS : rule, .lower = side == SOURCE && !capitals};
    t->spelled |= side == SOURCE && spelled;
    t->unspaced = unspaced;
    return ok && glia_settings_set(j->settings, keys[side], characters ? "character" : "word", error);
}

/* Lowers `*own` by those of the first `*own` pairs that it drops. */
static bool drop_long_pairs(job *j, size_t *own, glia_error *error) {
    translate_task *t = j->state;
    long long most = glia_settings_integer(j->settings, "max_length", SOURCE_LIMIT);
    size_t kept = 0, given = t->count - *own;
    cut_text cut = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < t->count; i++) {
        example_pair pair = t->pairs[i];
        bool fits = true;
        for (int side = 0; ok && fits && side < SIDES; side++) {
            ok = glia_cut_words(side_of(t, side), pair.texts[side], &cut, error);
            pair.words[side] = (int32_t)cut.words.count;
            fits = pair.words[side] <= most && pair.words[side] > 0;
            ok = ok && (fits || glia_note(&j->notes, NOTE_SKIPPED, pair.path, pair.line, error,
                                          "the %s has %d tokens; expected 1 to %lld, which --set max_length changes",
                                          side_names[side], pair.words[side], most));
        }
        if (fits)
            t->pairs[kept++] = pair;
        *own -= !fits && i < t->count - given;
    }
    t->count = kept;
    glia_cut_free(&cut);
    return ok;
}

/* Pairs with the same source stay on one side. */
static bool split(job *j, size_t own, glia_error *error) {
    const translate_task *t = j->state;
    uint64_t *hashes = glia_allocate(t->count, sizeof *hashes, error);
    for (size_t i = 0; hashes && i < t->count; i++)
        hashes[i] = hash_bytes(0, t->pairs[i].texts[SOURCE], strlen(t->pairs[i].texts[SOURCE]));
    bool ok = hashes && glia_job_split(j, (split_keys){t->count, t->count - own, .hashes = hashes}, error);
    free(hashes);
    return ok;
}

bool glia_translate_read(job *j, glia_error *error) {
    translate_task *t = j->state;
    if (!read_file(j, j->data, error))
        return false;
    size_t own = t->count;
    if (j->trained)
        return split(j, own, error);
    /* A model is passed around, so it does not tell where its maker keeps files. */
    const char *targets = target_is_column(j) ? NULL : glia_settings_text(j->settings, "target", NULL);
    const char *name = targets ? glia_region_format(&t->memory, "%s", glia_base_name(targets)) : "";
    return (name || glia_fail_memory(error)) && (!targets || glia_settings_set(j->settings, "target", name, error)) &&
           (!j->validation || read_file(j, j->validation, error)) && choose_unit(j, SOURCE, own, error) &&
           choose_unit(j, TARGET, own, error) && drop_long_pairs(j, &own, error) &&
           (own || glia_fail(error, GLIA_ERROR_DATA, "%s:%lld: every pair is too long; --set max_length allows more",
                             j->data, (long long)t->pairs->line)) &&
           split(j, own, error);
}
