/* The run folder: claiming it, and the files in it that are not tensors. */
#ifndef GLIA_TRAIN_FOLDER_H
#define GLIA_TRAIN_FOLDER_H

#include "data/notes.h"
#include "formats/json.h"

typedef enum { RUN_MODEL, RUN_STATE, RUN_SETTINGS, RUN_METRICS, RUN_PROBLEMS, RUN_REPORT, RUN_FILES } run_file;

/* Start it as {0}. One process holds a folder at a time. */
typedef struct {
    const char *path;
    const char *files[RUN_FILES];
    int lock; /* a descriptor, if `held` */
    bool held;
    bool fresh, made; /* the run is new; so is its folder */
    region text;
} run_folder;

/* For a new run. `path` may be NULL, for the next numbered folder under runs/. */
bool glia_folder_create(run_folder *folder, const char *path, glia_error *error);

/* For resuming. `path` may be NULL, for the highest numbered folder under runs/. */
bool glia_folder_reopen(run_folder *folder, const char *path, glia_error *error);

/* A new run that saved no model leaves nothing behind, so that the same command can be tried again. */
void glia_folder_close(run_folder *folder);

bool glia_folder_has(const run_folder *folder, run_file file);

bool glia_folder_write_json(const run_folder *folder, run_file file, const json_t *json, glia_error *error);

/* A list of objects of numbers and strings, as CSV under the first one's keys. An empty list writes no file. */
bool glia_folder_write_table(const run_folder *folder, run_file file, const json_t *rows, glia_error *error);

#endif
