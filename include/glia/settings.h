/* Settings: KEY=VALUE pairs, as `--set` gives them, and the lists that document and check them.
 *
 * Values are kept as text. Check them once against every list that applies; after that no lookup can fail. Numbers use
 * a decimal point in every locale. Wherever settings are only read, NULL is an empty set. */
#ifndef GLIA_SETTINGS_H
#define GLIA_SETTINGS_H

#include <glia/base.h>

GLIA_BEGIN

typedef struct glia_settings glia_settings;

typedef enum {
    GLIA_SETTING_TEXT, /* anything, or one of `choices` */
    GLIA_SETTING_FLAG, /* 1, true, yes, on; 0, false, no, off */
    GLIA_SETTING_INTEGER,
    GLIA_SETTING_NUMBER,
    GLIA_SETTING_NUMBERS, /* one or more, with commas between */
} glia_setting_kind;

/* One documented key. A list of them ends with {0}. */
typedef struct {
    const char *key;
    glia_setting_kind kind;
    const char *fallback; /* the default; NULL if it follows from the data */
    const char *help;
    double least, most;  /* of each number, inclusive; both 0 for no bounds */
    const char *choices; /* such as "paper|torchvision" */
} glia_setting;

/* A copy of `from`, or an empty set. */
GLIA_API glia_settings *glia_settings_create(const glia_settings *from, glia_error *error);
GLIA_API void glia_settings_free(glia_settings *settings);

/* Adds "KEY=VALUE". A key that is already there is refused. */
GLIA_API bool glia_settings_parse(glia_settings *settings, const char *pair, glia_error *error);

/* These add or replace. A number is written with the fewest digits that read back the same, as a float if it is one. */
GLIA_API bool glia_settings_set(glia_settings *settings, const char *key, const char *value, glia_error *error);
GLIA_API bool glia_settings_set_number(glia_settings *settings, const char *key, double value, glia_error *error);

/* Refuses a key that none of the `count` lists has, naming the nearest. A list may be NULL. Then checks the values. */
GLIA_API bool glia_settings_check(const glia_settings *settings, const glia_setting *const *lists, size_t count,
                                  glia_error *error);

/* Checks the values of one list's keys, and adds the defaults of those that are missing. Other keys are left alone. */
GLIA_API bool glia_settings_fill(glia_settings *settings, const glia_setting *list, glia_error *error);

/* Each gives `fallback` if the key is missing or its value is not of that kind. */
GLIA_API const char *glia_settings_text(const glia_settings *settings, const char *key, const char *fallback);
GLIA_API bool glia_settings_flag(const glia_settings *settings, const char *key, bool fallback);
GLIA_API int64_t glia_settings_integer(const glia_settings *settings, const char *key, int64_t fallback);
GLIA_API double glia_settings_number(const glia_settings *settings, const char *key, double fallback);

/* Returns how many numbers the value has, 0 if the key is missing, and writes the first `capacity` of them. */
GLIA_API size_t glia_settings_numbers(const glia_settings *settings, const char *key, double *numbers, size_t capacity);

/* Keys are numbered in the order in which they were added. */
GLIA_API size_t glia_settings_count(const glia_settings *settings);
GLIA_API const char *glia_settings_key(const glia_settings *settings, size_t index);

/* For "did you mean": start it as {.typed = word}, offer each known name, then read `nearest`, which stays NULL if none
 * was close. */
typedef struct {
    const char *typed;
    const char *nearest;
    size_t distance;
} glia_suggestion;

GLIA_API void glia_suggest(glia_suggestion *suggestion, const char *name);

GLIA_END
#endif
