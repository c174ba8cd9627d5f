#include <glia/settings.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_SETTINGS = 4096 }; /* lookups are linear */

typedef struct {
    const char *key, *value;
} pair;

struct glia_settings {
    region text;
    pair *pairs;
    size_t count, capacity;
};

/* ---- Keeping pairs ---- */

static pair *find(const glia_settings *settings, const char *key) {
    for (size_t i = 0; i < glia_settings_count(settings); i++)
        if (!strcmp(settings->pairs[i].key, key))
            return &settings->pairs[i];
    return NULL;
}

glia_settings *glia_settings_create(const glia_settings *from, glia_error *error) {
    glia_settings *settings = glia_allocate(1, sizeof *settings, error);
    for (size_t i = 0; settings && i < glia_settings_count(from); i++)
        if (!glia_settings_set(settings, from->pairs[i].key, from->pairs[i].value, error)) {
            glia_settings_free(settings);
            return NULL;
        }
    return settings;
}

void glia_settings_free(glia_settings *settings) {
    if (!settings)
        return;
    glia_region_free(&settings->text);
    free(settings->pairs);
    free(settings);
}

bool glia_settings_set(glia_settings *settings, const char *key, const char *value, glia_error *error) {
    pair copy = {glia_region_format(&settings->text, "%s", key), glia_region_format(&settings->text, "%s", value)};
    if (!copy.key || !copy.value)
        return glia_fail_memory(error);
    pair *place = find(settings, key);
    if (!place) {
        if (settings->count == MOST_SETTINGS)
            return glia_fail(error, GLIA_ERROR_ARGUMENT, "there are more than %d settings", MOST_SETTINGS);
        if (!glia_grow(&settings->pairs, &settings->capacity, settings->count + 1, sizeof copy, error))
            return false;
        place = &settings->pairs[settings->count++];
    }
    *place = copy;
    return true;
}

bool glia_settings_set_number(glia_settings *settings, const char *key, double value, glia_error *error) {
    bool is_float = value != floor(value) && fabs(value) <= FLT_MAX && (float)value == value;
    number_text number = is_float ? glia_float_text((float)value) : glia_number_text(value);
    return glia_settings_set(settings, key, number.text, error);
}

static const char *trimmed(region *text, const char *start, size_t length) {
    for (; length && start[0] == ' '; length--)
        start++;
    while (length && start[length - 1] == ' ')
        length--;
    return glia_region_format(text, "%.*s", (int)length, start);
}

bool glia_settings_parse(glia_settings *settings, const char *text, glia_error *error) {
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "the setting \"%s\" is not KEY=VALUE, such as width=0.5", text);
    const char *key = trimmed(&settings->text, text, (size_t)(equals - text));
    const char *value = trimmed(&settings->text, equals + 1, strlen(equals + 1));
    if (!key || !value)
        return glia_fail_memory(error);
    if (find(settings, key))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "the setting \"%s\" is given twice; keep one", key);
    return glia_settings_set(settings, key, value, error);
}

size_t glia_settings_count(const glia_settings *settings) {
    return settings ? settings->count : 0;
}

const char *glia_settings_key(const glia_settings *settings, size_t index) {
    return index < glia_settings_count(settings) ? settings->pairs[index].key : NULL;
}

/* ---- Reading values ---- */

/* Whether `word` is one of "a|b|c". */
static bool is_one_of(const char *word, const char *choices, int (*compare)(const char *, const char *, size_t)) {
    for (const char *choice = choices;; choice++) {
        size_t length = strcspn(choice, "|");
        if (length == strlen(word) && !compare(word, choice, length))
            return true;
        choice += length;
        if (!*choice)
            return false;
    }
}

static bool read_flag(const char *text, bool *flag) {
    *flag = is_one_of(text, "1|true|yes|on", strncasecmp);
    return *flag || is_one_of(text, "0|false|no|off", strncasecmp);
}

static bool allows(const glia_setting *setting, double number) {
    if (setting->kind == GLIA_SETTING_INTEGER && (number != floor(number) || fabs(number) > 0x1p53))
        return false;
    bool unbounded = setting->least == 0 && setting->most == 0;
    return isfinite(number) && (unbounded || (number >= setting->least && number <= setting->most));
}

/* How many numbers the text lists, or 0 if it holds anything that the setting does not allow. */
static size_t read_numbers(const char *text, const glia_setting *setting, double *numbers, size_t capacity) {
    for (size_t count = 0;;) {
        char *end;
        double number = glia_read_number(text, &end);
        if (end == text || !allows(setting, number))
            return 0;
        if (count < capacity)
            numbers[count] = number;
        count++;
        text = end + strspn(end, " ");
        if (!*text)
            return count;
        if (*text++ != ',' || setting->kind != GLIA_SETTING_NUMBERS)
            return 0;
    }
}

const char *glia_settings_text(const glia_settings *settings, const char *key, const char *fallback) {
    const pair *found = find(settings, key);
    return found ? found->value : fallback;
}

static size_t look_up(const glia_settings *settings, const char *key, glia_setting_kind kind, double *numbers,
                      size_t capacity) {
    return read_numbers(glia_settings_text(settings, key, ""), &(glia_setting){.kind = kind}, numbers, capacity);
}

bool glia_settings_flag(const glia_settings *settings, const char *key, bool fallback) {
    bool flag;
    return read_flag(glia_settings_text(settings, key, ""), &flag) ? flag : fallback;
}

int64_t glia_settings_integer(const glia_settings *settings, const char *key, int64_t fallback) {
    double number;
    return look_up(settings, key, GLIA_SETTING_INTEGER, &number, 1) ? (int64_t)number : fallback;
}

double glia_settings_number(const glia_settings *settings, const char *key, double fallback) {
    double number;
    return look_up(settings, key, GLIA_SETTING_NUMBER, &number, 1) ? number : fallback;
}

size_t glia_settings_numbers(const glia_settings *settings, const char *key, double *numbers, size_t capacity) {
    return look_up(settings, key, GLIA_SETTING_NUMBERS, numbers, capacity);
}

/* ---- Checking ---- */

static bool refuse_value(const glia_setting *setting, const char *value, const char *expected, glia_error *error) {
    return glia_fail(error, GLIA_ERROR_ARGUMENT, "the setting \"%s\" is \"%s\"; expected %s", setting->key, value,
                     expected);
}

static bool check_value(const glia_setting *setting, const char *value, glia_error *error) {
    bool flag;
    if (setting->kind == GLIA_SETTING_TEXT)
        return !setting->choices || is_one_of(value, setting->choices, strncmp) ||
               refuse_value(setting, value, setting->choices, error);
    if (setting->kind == GLIA_SETTING_FLAG)
        return read_flag(value, &flag) || refuse_value(setting, value, "0 or 1", error);
    if (read_numbers(value, setting, NULL, 0))
        return true;

    const char *kind = setting->kind == GLIA_SETTING_INTEGER  ? "a whole number"
                       : setting->kind == GLIA_SETTING_NUMBER ? "a number"
                                                              : "comma-separated numbers";
    if (setting->least == 0 && setting->most == 0)
        return refuse_value(setting, value, kind, error);
    char expected[128];
    (void)snprintf(expected, sizeof expected, "%s from %s to %s", kind, glia_number_text(setting->least).text,
                   glia_number_text(setting->most).text);
    return refuse_value(setting, value, expected, error);
}

static bool check_pair(const pair *given, const glia_setting *const *lists, size_t count, glia_error *error) {
    glia_suggestion suggestion = {.typed = given->key};
    char known[768] = "";
    for (size_t i = 0; i < count; i++)
        for (const glia_setting *setting = lists[i]; setting && setting->key; setting++) {
            if (!strcmp(setting->key, given->key))
                return check_value(setting, given->value, error);
            glia_suggest(&suggestion, setting->key);
            size_t used = strlen(known);
            (void)snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", setting->key);
        }
    if (suggestion.nearest)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "unknown setting \"%s\"; did you mean \"%s\"?", given->key,
                         suggestion.nearest);
    return glia_fail(error, GLIA_ERROR_ARGUMENT, "unknown setting \"%s\"; the settings here are: %s", given->key,
                     *known ? known : "none");
}

bool glia_settings_check(const glia_settings *settings, const glia_setting *const *lists, size_t count,
                         glia_error *error) {
    for (size_t i = 0; i < glia_settings_count(settings); i++)
        if (!check_pair(&settings->pairs[i], lists, count, error))
            return false;
    return true;
}

bool glia_settings_fill(glia_settings *settings, const glia_setting *list, glia_error *error) {
    for (const glia_setting *setting = list; setting && setting->key; setting++) {
        const pair *given = find(settings, setting->key);
        if (given && !check_value(setting, given->value, error))
            return false;
        if (!given && setting->fallback && !glia_settings_set(settings, setting->key, setting->fallback, error))
            return false;
    }
    return true;
}
