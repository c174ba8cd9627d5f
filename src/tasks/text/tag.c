/* Tagging: reading sentences and working out their scheme, and the CRF on top of a network. */
#include "tasks/text/tag.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/text/tagged.h"
#include "data/walk.h"
#include "ops/list.h"

#include <stdlib.h>
#include <string.h>

static const glia_setting reading_settings[] = {
    {"target", GLIA_SETTING_TEXT, NULL, "words to segment, a CoNLL-U column such as upos, or a column's number"},
    {"encoding", GLIA_SETTING_TEXT, NULL, "the file's encoding, if it is not UTF-8"},
    {0},
};

static const glia_setting settings[] = {TEXT_EXAMPLE_SETTINGS, {0}};

typedef struct {
    const char *path;
    int64_t line;
    size_t tokens;
} place;

/* Until the scheme is known, `truth` numbers the tags' names. */
typedef struct {
    tag_task *task;
    const char *path;
    vocabulary names;
    place *places; /* of each sentence */
    size_t tokens, characters, place_capacity, truth_capacity;
} reading;

static void free_state(void *state) {
    tag_task *t = state;
    glia_examples_free(&t->examples);
    glia_tags_free(&t->tags);
    free(t->truth);
    free(t->guesses);
    free(t);
}

static bool take_sentence(const tagged_sentence *sentence, void *user, glia_error *error) {
    reading *r = user;
    tag_task *t = r->task;
    if (!glia_check_token_count(sentence->count, error))
        return glia_fail_within(error, "%s:%lld", r->path, (long long)sentence->line);
    if (!glia_grow(&r->places, &r->place_capacity, t->examples.count + 1, sizeof *r->places, error) ||
        !glia_grow(&t->truth, &r->truth_capacity, r->tokens + sentence->count, sizeof *t->truth, error))
        return false;
    r->places[t->examples.count] = (place){r->path, sentence->line, sentence->count};
    memcpy(t->truth + r->tokens, sentence->tags, sentence->count * sizeof *t->truth);
    r->tokens += sentence->count;
    r->characters += glia_count_characters(sentence->text) - (sentence->count - 1);
    return glia_examples_add(&t->examples, sentence->text, error);
}

/* A model remembers its target. */
static bool read_file(job *j, reading *r, const char *path, glia_error *error) {
    const char *form,
        *target = glia_settings_text(j->settings, "target", glia_json_get_text(j->record, "target", NULL));
    tagged_options options = {glia_settings_text(j->settings, "encoding", NULL), target};
    size_t before = r->task->examples.count;
    r->path = path;
    if (!glia_tagged_read(path, options, (tagged_sink){&r->names, &j->notes, take_sentence, r}, &form, error))
        return false;
    if (r->task->examples.count == before)
        return glia_fail(error, GLIA_ERROR_DATA, "%s: it has no sentences", path);
    return j->trained || before ||
           (glia_json_set(j->facts, "form", json_string(form), error) &&
            (!target || glia_json_set(j->record, "target", glia_json_text(target), error)));
}

/* ---- The scheme ---- */

/* Tags mark spans if most have a role, and a span can go on. Any other tag is then a slip, and is refused later. */
static void find_scheme(const vocabulary *names, tag_set *tags) {
    char seen[TAG_OUTSIDE + 1] = "";
    size_t with_roles = 0, with_types = 0;
    for (size_t i = 0; i < names->count; i++) {
        const char *name = vocabulary_word(names, i), *type;
        tag_role role = glia_tag_role(name, &type);
        with_roles += role != TAG_NONE;
        with_types += *type != '\0';
        if (role != TAG_NONE)
            seen[role] = *name;
    }
    if (!(seen[TAG_BEGIN] || seen[TAG_INSIDE] || (seen[TAG_SINGLE] && with_types)) ||
        (with_roles < names->count && (!with_types || 2 * with_roles <= names->count)))
        return;
    bool ends = seen[TAG_END] || seen[TAG_SINGLE];
    tags->letters[TAG_BEGIN] = 'B';
    tags->letters[TAG_INSIDE] = (char)(seen[TAG_INSIDE] ? seen[TAG_INSIDE] : ends && !with_types ? 'M' : 'I');
    tags->letters[TAG_END] = (char)(seen[TAG_END] ? seen[TAG_END] : ends ? 'E' : 'I');
    tags->letters[TAG_SINGLE] = (char)(seen[TAG_SINGLE] ? seen[TAG_SINGLE] : ends ? 'S' : 'B');
    tags->has_outside = seen[TAG_OUTSIDE];
}

static bool number_sentence(const reading *r, place at, int32_t *sequence, glia_error *error) {
    tag_set *tags = &r->task->tags;
    for (size_t i = 0; i < at.tokens; i++) {
        const char *name = vocabulary_word(&r->names, (size_t)sequence[i]), *type = name;
        tag_role role = marks_spans(tags) ? glia_tag_role(name, &type) : TAG_SINGLE;
        if (role == TAG_NONE)
            return glia_fail(error, GLIA_ERROR_DATA,
                             "%s:%lld: this sentence has the tag \"%s\"; expected O, or one such as B-TYPE or I-TYPE",
                             at.path, (long long)at.line, name);
        int64_t index = role == TAG_OUTSIDE ? 0 : glia_vocabulary_add(&tags->types, type, strlen(type), error);
        if (index < 0)
            return false;
        sequence[i] = marks_spans(tags) ? span_tag(index, role) : (int32_t)index;
    }
    return true;
}

/* The first `own` sentences give a new model its types. */
static bool number_tags(job *j, const reading *r, size_t own, glia_error *error) {
    tag_task *t = r->task;
    size_t mended = 0;
    place first = {0};
    int32_t *sequence = t->truth;
    for (size_t i = 0; i < t->examples.count; sequence += r->places[i++].tokens) {
        if (!number_sentence(r, r->places[i], sequence, error))
            return false;
        first = mended ? first : r->places[i];
        mended += glia_tags_mend(&t->tags, sequence, r->places[i].tokens);
        t->tags.known_types = !j->trained && i < own ? t->tags.types.count : t->tags.known_types;
    }
    if (t->tags.types.count > t->tags.known_types)
        glia_warn(j->monitor, "training had no tag \"%s\"; such tags count as mistakes",
                  vocabulary_word(&t->tags.types, t->tags.known_types));
    return (!mended ||
            glia_note(&j->notes, NOTE_REPAIRED, first.path, first.line, error,
                      "%zu spans, from here on, do not start with B; they are read as if they did", mended)) &&
           (glia_tags_complete(&t->tags, error) || glia_fail_within(error, "%s", j->data));
}

/* The baseline gives every token the commonest tag. */
static bool record_tags(job *j, const tag_task *t, glia_error *error) {
    const tag_set *tags = &t->tags;
    const size_t *starts = t->examples.starts;
    size_t counts[TAG_LIMIT] = {0}, commonest = 0;
    for (const size_t *example = j->train.items; example < j->train.items + j->train.count; example++)
        for (size_t i = starts[*example]; i < starts[*example + 1]; i++)
            if (++counts[t->truth[i]] > counts[commonest])
                commonest = (size_t)t->truth[i];
    j->fingerprint = hash_bytes(j->fingerprint, t->truth, starts[t->examples.count] * sizeof *t->truth);
    j->problem.outputs = (int)tag_count(tags);
    j->score = marks_spans(tags) ? "f1" : "accuracy";
    const char *form = glia_json_get_text(j->facts, "form", "");
    if (marks_words(tags))
        glia_say(j->monitor, "Learning where words end, from %s.", form);
    else
        glia_say(j->monitor, "Learning %zu %s, from %s.", tags->known_types,
                 marks_spans(tags) ? "types of span" : "tags", form);
    json_t *json = glia_tags_to_json(tags, error);
    bool ok =
        json &&
        glia_json_merge(j->record,
                        json_pack("{sosIs[]}", "tags", json, "commonest_tag", (json_int_t)commonest, "classes"), error);
    for (int32_t tag = 0; ok && tag < j->problem.outputs; tag++) {
        const char *type = marks_spans(tags) && !tag ? "O" : vocabulary_word(&tags->types, type_of(tags, tag));
        json_t *name = marks_spans(tags) && tag
                           ? json_sprintf("%c%s%s", "BIES"[role_of(tags, tag)], *type ? "-" : "", type)
                           : json_string(type);
        ok = glia_json_append(json_object_get(j->record, "classes"), name, error);
    }
    return ok;
}

static bool read_sentences(job *j, glia_error *error) {
    tag_task *t = j->state = glia_allocate(1, sizeof *t, error);
    reading r = {t};
    if (!t)
        return false;
    t->examples.tabbed = true;
    bool ok = (!j->trained || glia_tags_from_json(&t->tags, json_object_get(j->record, "tags"), error)) &&
              read_file(j, &r, j->data, error);
    size_t own = t->examples.count;
    if (!j->trained)
        find_scheme(&r.names, &t->tags);
    text_defaults defaults = {{0}, "bilstm-crf", "word,shape,prefix1,prefix3,suffix1,suffix2,suffix3", TOKENS_SPACED};
    if (r.characters <= r.tokens + r.tokens / 20)
        defaults = (text_defaults){{0}, defaults.network, "word,shape,pair,next", TOKENS_CHARACTERS};
    ok = ok && (!j->validation || read_file(j, &r, j->validation, error)) && number_tags(j, &r, own, error);
    defaults.keys.given = t->examples.count - own;
    ok = ok && glia_examples_prepare(j, &t->examples, defaults, error) && (j->trained || record_tags(j, t, error));
    glia_vocabulary_free(&r.names);
    free(r.places);
    return ok;
}

/* ---- Learning ---- */

static glia_loss build(job *j, glia_scope scope) {
    int side = j->problem.outputs + 1;
    glia_output("emissions", glia_job_network(j, scope, glia_examples_input(j, scope.graph)).logits);
    glia_output("transitions", glia_parameter(scope, "crf.transitions", (glia_shape){2, {side, side}},
                                              (glia_init){GLIA_INIT_CONSTANT, 0}));
    if (!scope.training) {
        glia_tagger_crf(scope.graph, NULL);
        return (glia_loss){0};
    }
    glia_tensor *losses = glia_tagger_crf(scope.graph, glia_input(scope.graph, "tags", GLIA_INT32, "batch,time"));
    return (glia_loss){glia_sum(losses, GLIA_ALL_AXES, false), glia_count(losses, GLIA_ALL_AXES)};
}

/* A stretch of a long sentence may cut through a span. */
static void fill_tags(const tag_task *t, const batch *b, size_t index, int32_t *row) {
    size_t first, length = glia_examples_stretch(&t->examples, b, index, &first);
    memcpy(row, t->truth + t->examples.starts[b->examples[index]] + first, length * sizeof *row);
    row[0] = glia_tag_cut(&t->tags, row[0], true);
    row[length - 1] = glia_tag_cut(&t->tags, row[length - 1], false);
}

static bool fill(job *j, batch *b, glia_error *error) {
    const tag_task *t = j->state;
    int64_t time, side = j->problem.outputs + 1;
    float *forbidden;
    int32_t *tags = NULL;
    if (!glia_examples_fill(j, t ? &t->examples : NULL, b, &time, error) ||
        !(forbidden = glia_batch_add(b, FORBIDDEN_INPUT, GLIA_FLOAT32, (glia_shape){2, {side, side}}, error)) ||
        (b->training &&
         !(tags = glia_batch_add(b, "tags", GLIA_INT32, (glia_shape){2, {(int64_t)b->count, time}}, error))))
        return false;
    if (!t || !b->examples)
        return true;
    memcpy(forbidden, t->tags.forbidden, (size_t)(side * side) * sizeof *forbidden);
    for (size_t i = 0; tags && i < b->count; i++)
        fill_tags(t, b, i, memset(tags + i * (size_t)time, 0, (size_t)time * sizeof *tags));
    return true;
}

static bool recognises(const char *data, const glia_settings *given) {
    (void)given;
    return !glia_is_folder(data);
}

const task glia_tag_task = {
    .name = "tag",
    .input = "text",
    .networks = GLIA_INPUT_TEXT,
    .unit = "sentences",
    .forms = "a file of CoNLL columns, CoNLL-U, or words with spaces between",
    .settings = {reading_settings, settings},
    .main_score = "f1",
    .output = "tags",
    .recognises = recognises,
    .read = read_sentences,
    .free = free_state,
    .build = build,
    .fill = fill,
    .score = glia_tags_score,
    .report = glia_tags_report,
    .predict = glia_texts_predict,
};
