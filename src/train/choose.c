/* Choosing the network and the recipe: the user's settings over the starting weights' over the defaults. */
#include "train/job.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/number.h"
#include "data/pretrained.h"
#include "formats/onnx/file.h"
#include "train/imported.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const glia_setting glia_step_settings[] = {
    {"batch", GLIA_SETTING_INTEGER, NULL, "examples in each step", 1, 1 << 24},
    {"lr", GLIA_SETTING_NUMBER, NULL, "the peak learning rate", 0, 1e30},
    {"optimizer", GLIA_SETTING_TEXT, NULL, "how gradients update the weights", .choices = "sgd|adamw"},
    {"momentum", GLIA_SETTING_NUMBER, NULL, "SGD's momentum, or AdamW's first beta", 0, 0.9999},
    {"weight_decay", GLIA_SETTING_NUMBER, NULL, "L2 decay for SGD, decoupled decay for AdamW", 0, 1e6},
    {"clip", GLIA_SETTING_NUMBER, NULL, "the largest norm of the gradient; 0 for no limit", 0, 1e30},
    {"epochs", GLIA_SETTING_INTEGER, NULL, "passes over the data", 1, 1e6},
    {"time", GLIA_SETTING_TEXT, NULL, "fit the whole schedule into this time, such as 90s, 10m or 1h30m"},
    {"schedule", GLIA_SETTING_TEXT, NULL, "how the learning rate falls", .choices = "cosine|linear|step|none"},
    {"warmup", GLIA_SETTING_NUMBER, NULL, "the share of the run in which the learning rate rises", 0, 1},
    {"patience", GLIA_SETTING_INTEGER, NULL, "stop after this many epochs with no better score; 0 for never", 0, 1e6},
    {"from", GLIA_SETTING_TEXT, NULL, "start from a glia model, safetensors, ONNX, word vectors or hf:OWNER/NAME"},
    {"pretrained", GLIA_SETTING_FLAG, NULL, "start from the network's published weights"},
    {"freeze", GLIA_SETTING_FLAG, NULL, "train only the head"},
    {0},
};

const glia_setting glia_run_settings[] = {
    {"seed", GLIA_SETTING_INTEGER, "1", "of the initial weights, the split, the order and augmentation", 0, 0x1p53},
    {"holdout", GLIA_SETTING_NUMBER, NULL, "the share of the examples to validate on", 0, 0.9},
    {"checkpoint", GLIA_SETTING_NUMBER, "60", "the most seconds between saves", 0, 1e9},
    {"input", GLIA_SETTING_TEXT, NULL, "what the data holds, if it is inferred wrongly"},
    {0},
};

static const char *const methods[] = {[GLIA_SGD] = "sgd", [GLIA_ADAMW] = "adamw"};
static const char *const decays[] = {[GLIA_DECAY_COSINE] = "cosine",
                                     [GLIA_DECAY_LINEAR] = "linear",
                                     [GLIA_DECAY_STEP] = "step",
                                     [GLIA_DECAY_NONE] = "none"};

void glia_job_lists(const job *j, const glia_setting *lists[JOB_LISTS]) {
    lists[0] = j->network ? j->network->settings : NULL;
    memcpy((void *)(lists + 1), (const void *)j->task->settings, sizeof j->task->settings);
    lists[TASK_LISTS + 1] = j->exact ? NULL : glia_step_settings;
    lists[TASK_LISTS + 2] = glia_run_settings;
    lists[TASK_LISTS + 3] = j->own->call_settings;
}

bool glia_job_settle(job *j, const char *key, float *value, glia_error *error) {
    *value = (float)glia_settings_number(j->settings, key, *value);
    return glia_settings_set_number(j->settings, key, *value, error);
}

/* ---- The network and its starting weights ---- */

static bool open_source(job *j, const char *name, glia_error *error) {
    if (!glia_source_open(&j->own->source, name, j->settings, NULL, j->monitor, error))
        return false;
    j->start = j->own->source.record;
    return true;
}

/* Published weights name no task. */
static bool starts_from_classifier(const job *j) {
    return j->start && strcmp(glia_json_get_text(j->start, "task", "classify"), "classify") == 0;
}

/* Its graph has the normalisation in it. */
static bool take_imported(job *j, glia_error *error) {
    const weights_source *source = &j->own->source;
    j->network = &glia_imported_network;
    if (strcmp(j->task->name, "classify") != 0 || strcmp(j->task->input, "image") != 0 ||
        !json_object_get(j->start, "image"))
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                         "%s: of imported networks, only an image classifier can be trained, to classify images",
                         source->name);
    if (runs_one_at_a_time(j->start))
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                         "%s works only on a batch of 1; to train it, export it with a dynamic batch size",
                         source->name);
    return glia_is_onnx_name(source->name) ||
           !(glia_settings_text(j->settings, "mean", NULL) || glia_settings_text(j->settings, "std", NULL)) ||
           glia_fail(error, GLIA_ERROR_ARGUMENT, "%s has its mean and std built in", source->name);
}

/* Arrays may go to any of the task's networks. */
static bool find_network(job *j, const char *suggested, glia_error *error) {
    const char *name = j->own->network_name;
    if (j->network)
        return true;
    bool only_backbone = starts_from_classifier(j) && strcmp(j->task->name, "classify") != 0;
    if (!name && j->start && !only_backbone && !(name = glia_json_get_text(j->start, "network", NULL)))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s does not say which network it is for; name it with -m",
                         j->own->source.file.path);
    if (name && !strcmp(name, glia_imported_network.name) && j->own->source.whole.graph)
        return take_imported(j, error);
    if (!(j->network = glia_catalogue_find(j->task->name, name ? name : suggested, error)))
        return false;
    return j->examples || j->network->input == j->task->networks ||
           glia_fail(error, GLIA_ERROR_ARGUMENT,
                     "%s is a network for %s input, and this is %s input; see `glia models`", j->network->name,
                     glia_input_kind_name(j->network->input), j->task->input);
}

/* The network that the starting weights are for: this one, or its backbone, which by default is the one that they
 * bring. */
static const glia_network *find_lender(job *j, glia_error *error) {
    const glia_setting *setting = j->problem.pretrained ? glia_backbone_setting(j->network) : NULL;
    const char *name = setting && setting->fallback ? setting->fallback : "resnet18";
    if (!setting || strcmp(glia_json_get_text(j->start, "network", ""), j->network->name) == 0)
        return j->network;
    name = starts_from_classifier(j) ? glia_json_get_text(j->start, "network", name)
                                     : glia_json_get_text(json_object_get(j->start, "settings"), "backbone", name);
    const glia_network *backbone =
        glia_catalogue_find("classify", glia_settings_text(j->settings, "backbone", name), error);
    return backbone && glia_settings_set(j->settings, "backbone", backbone->name, error) ? backbone : NULL;
}

static bool find_network_and_weights(job *j, const char *suggested, glia_error *error) {
    const char *from = j->starts_itself ? NULL : glia_settings_text(j->settings, "from", NULL);
    bool pretrained = glia_settings_flag(j->settings, "pretrained", false);
    j->problem.pretrained = from || pretrained;
    j->problem.head_only = !j->starts_itself && glia_settings_flag(j->settings, "freeze", false);
    if ((from || j->starts_itself) && pretrained)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "--from and --pretrained both say where to start; keep one");
    if (j->problem.head_only && !j->problem.pretrained)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "--freeze needs learned weights: add --pretrained or --from");
    if ((from && !open_source(j, from, error)) || !find_network(j, suggested, error))
        return false;
    const glia_network *lender = find_lender(j, error);
    if (!lender)
        return false;
    if (pretrained && !lender->pretrained.source)
        return glia_fail(error, GLIA_ERROR_ARGUMENT,
                         "no published weights are known for %s; choose a network that has some, or use --from",
                         lender->name);
    const glia_setting *lists[JOB_LISTS];
    glia_job_lists(j, lists);
    lists[TASK_LISTS + 1] = glia_step_settings;
    return glia_settings_check(j->settings, lists, JOB_LISTS, error) &&
           (!pretrained || open_source(j, lender->pretrained.source, error)) &&
           (!j->start || glia_source_settings(j->start, lender, j->settings, error));
}

/* ---- The recipe ---- */

static int index_of(const char *const *names, size_t count, const char *name, int fallback) {
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(names[i], name) == 0)
            return (int)i;
    return fallback;
}

/* One method's rate and decay mean nothing to the other. */
static void change_method(job *j, glia_method method) {
    glia_optimizer *optimizer = &j->recipe.optimizer;
    *optimizer = (glia_optimizer){.method = method,
                                  .momentum = 0.9F,
                                  .weight_decay = method == GLIA_SGD ? 5e-4F : 0.01F,
                                  .clip_norm = optimizer->clip_norm,
                                  .average = optimizer->average,
                                  .rate_of = optimizer->rate_of,
                                  .user = optimizer->user};
    j->recipe.schedule.peak = (method == GLIA_SGD ? 0.05F : 1e-3F) * (j->problem.pretrained ? 0.2F : 1);
}

/* The seconds in "90", "90s", "10 min" or "1h30m"; NaN if it is none of those. */
static double read_duration(const char *text) {
    static const struct {
        const char *word, *brief;
        double seconds;
    } units[] = {{"seconds", "secs", 1}, {"minutes", "mins", 60}, {"hours", "hrs", 3600}, {"days", "d", 86400}};
    double total = 0;
    for (char *end; *text; text = end + strspn(end, " ")) {
        double number = glia_read_number(text, &end), unit = NAN;
        if (end == text || !(number >= 0))
            return NAN;
        end += strspn(end, " ");
        size_t length = strcspn(end, " .0123456789");
        for (size_t i = COUNT_OF(units); i-- > 0;)
            if (strncasecmp(end, units[i].word, length) == 0 || strncasecmp(end, units[i].brief, length) == 0)
                unit = units[i].seconds;
        total += length == 0 && (total > 0 || *end) ? NAN : number * unit;
        end += length;
    }
    return isfinite(total) ? total : NAN;
}

static bool apply_settings(job *j, glia_error *error) {
    glia_recipe *r = &j->recipe;
    const glia_settings *s = j->settings;
    glia_method method =
        index_of(methods, COUNT_OF(methods), glia_settings_text(s, "optimizer", NULL), r->optimizer.method);
    if (method != r->optimizer.method)
        change_method(j, method);
    if (method == GLIA_ADAMW && r->optimizer.momentum == 0)
        r->optimizer.momentum = 0.9F;
    r->schedule.decay = index_of(decays, COUNT_OF(decays), glia_settings_text(s, "schedule", NULL), r->schedule.decay);
    const char *time = glia_settings_text(s, "time", NULL);
    if (time && !((j->own->time_limit = read_duration(time)) > 0))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "the time is \"%s\"; expected one such as 90s, 10m or 1h30m",
                         time);
    r->epochs = (int)glia_settings_integer(s, "epochs", time ? 0 : r->epochs);
    r->batch = (int)glia_settings_integer(s, "batch", r->batch);
    r->patience = (int)glia_settings_integer(s, "patience", r->patience);
    r->schedule.peak = (float)glia_settings_number(s, "lr", r->schedule.peak);
    r->schedule.warmup = (float)glia_settings_number(s, "warmup", r->schedule.warmup);
    r->optimizer.momentum = (float)glia_settings_number(s, "momentum", r->optimizer.momentum);
    r->optimizer.weight_decay = (float)glia_settings_number(s, "weight_decay", r->optimizer.weight_decay);
    r->optimizer.clip_norm = (float)glia_settings_number(s, "clip", r->optimizer.clip_norm);
    r->optimizer.nesterov &= r->optimizer.momentum > 0;
    return true;
}

bool glia_job_choose(job *j, const char *suggested, glia_error *error) {
    if (!find_network_and_weights(j, suggested, error))
        return false;
    j->recipe = glia_network_recipe(j->network, (glia_blueprint){j->problem, j->settings});
    return glia_settings_fill(j->settings, j->network->settings, error) && apply_settings(j, error);
}

/* ---- The record ---- */

static bool note_recipe(job *j, glia_error *error) {
    const glia_recipe *r = &j->recipe;
    const struct {
        const char *key;
        double value;
    } numbers[] = {{"batch", r->batch},
                   {"lr", r->schedule.peak},
                   {"momentum", r->optimizer.momentum},
                   {"weight_decay", r->optimizer.weight_decay},
                   {"clip", r->optimizer.clip_norm},
                   {"warmup", r->schedule.warmup},
                   {"patience", r->patience}};
    bool ok = glia_settings_set(j->settings, "optimizer", methods[r->optimizer.method], error) &&
              glia_settings_set(j->settings, "schedule", decays[r->schedule.decay], error) &&
              (!r->epochs || glia_settings_set_number(j->settings, "epochs", r->epochs, error));
    for (size_t i = 0; ok && i < COUNT_OF(numbers); i++)
        ok = glia_settings_set_number(j->settings, numbers[i].key, numbers[i].value, error);
    return ok;
}

/* A model is passed around, so it does not tell where its maker keeps files. */
static const char *recorded_value(const job *j, const char *key) {
    const char *value = glia_settings_text(j->settings, key, NULL);
    if (strcmp(key, "checkpoint") == 0)
        return NULL;
    return value && glia_is_one_of(key, strlen(key), "from features") && !glia_is_hub_name(value)
               ? glia_base_name(value)
               : value;
}

bool glia_job_record(job *j, glia_error *error) {
    const glia_problem *p = &j->problem;
    const glia_setting *lists[JOB_LISTS];
    glia_job_lists(j, lists);
    bool ok = (j->exact || note_recipe(j, error)) &&
              glia_json_merge(j->record,
                              json_pack("{sos{sisisisi}s{}}", "network", glia_json_text(j->network->name), "problem",
                                        "channels", p->channels, "height", p->height, "width", p->width, "outputs",
                                        p->outputs, "settings"),
                              error);
    for (size_t i = 0; i < JOB_LISTS; i++)
        for (const glia_setting *setting = lists[i]; ok && setting && setting->key; setting++) {
            const char *value = recorded_value(j, setting->key);
            ok = !value ||
                 glia_json_set(json_object_get(j->record, "settings"), setting->key, glia_json_text(value), error);
        }
    return ok;
}
