/* Writing what `glia predict` answers, as text, JSON Lines, CSV or TSV. A failed write is noticed by
 * glia_answers_flush. */
#ifndef GLIA_TASKS_ANSWERS_H
#define GLIA_TASKS_ANSWERS_H

#include "data/idx.h"
#include "data/table/vocabulary.h"
#include "data/walk.h"
#include "tasks/predictor.h"

#include <glia/train.h>

/* A list is one JSON document, whose items a task writes with glia_answers_write_item. */
typedef enum { ANSWERS_TEXT, ANSWERS_JSON, ANSWERS_CSV, ANSWERS_LIST } answer_format;

typedef struct answer_writer {
    FILE *stream;
    answer_format format;
    char separator; /* of CSV */
    bool decimal_comma;
    const glia_predictor *predictor;
    glia_monitor monitor;
    const char *prefix;   /* of the names of the answer's columns; may be NULL */
    bool headed;          /* the CSV header is written */
    bool out_of_memory;   /* while writing a row */
    uint64_t header_hash; /* of the columns that a task wrote before the answer's */
    size_t answered, failed;
    const char *pictures; /* for a task that draws: the folder or the one picture that the user named, or NULL */
    bool one_picture;
    const char *path;              /* of the file that `stream` writes, or NULL */
    vocabulary files;              /* that glia_answers_file has given */
    const char *const *next_input; /* after the one being answered; a task may take it too */
} answer_writer;

/* One line for one input, in any format; in CSV, under a header that starts with "path". It counts the answer. */
bool glia_answers_write(answer_writer *writer, const char *input, const glia_answer *answer, glia_error *error);

/* It takes over the item. */
bool glia_answers_write_item(answer_writer *writer, json_t *item, glia_error *error);

/* Warns that an input has no answer, counts it, and in JSON gives it a line. `reason` names the input. */
bool glia_answers_fail(answer_writer *writer, const char *input, const char *reason, glia_error *error);

/* The line for an input whose answer is the file `output`. It counts the answer. */
bool glia_answers_write_output(answer_writer *writer, const char *input, const char *output, glia_error *error);

/* Where to write a picture for `file`, which was found in or is `input`; to be freed. Unless the user named one
 * picture, that is the file's place within `input`, with this extension, in `subfolder` (such as "" or "overlays/") of
 * the user's folder or of predictions/. Folders are made. No path is given twice, nor one that could be an input's. */
char *glia_answers_file(answer_writer *writer, const char *input, const char *file, const char *subfolder,
                        const char *extension, glia_error *error);

/* Appends the picture files in a folder, or else the input itself, and warns of a folder's other files. */
bool glia_answers_list_pictures(const answer_writer *writer, const char *input, string_list *files, glia_error *error);

/* The same, where the input may also be an IDX file, whose pictures are called PATH#INDEX. Start it as {0}. */
typedef struct {
    string_list names;
    idx_images *idx; /* NULL if the names are paths */
} picture_list;

bool glia_picture_list_open(const answer_writer *writer, const char *input, picture_list *list, glia_error *error);
void glia_picture_list_free(picture_list *list);

/* For lines of text or CSV with a task's own columns. The header, ended by NULL, is written once, and only in CSV. */
void glia_answers_write_header(answer_writer *writer, const char *const *columns);
void glia_answers_write_cell(const answer_writer *writer, const char *text, bool last);
void glia_answers_write_number(const answer_writer *writer, float number, bool last);

/* Calls `each` for the files of text in a folder, or else for the input itself. */
typedef bool file_answerer(glia_predictor *predictor, const char *path, answer_writer *writer, glia_error *error);
bool glia_answer_text_files(glia_predictor *predictor, const char *input, file_answerer *each, answer_writer *writer,
                            glia_error *error);

/* For a task that writes CSV rows of its own: these end a line with the answer's columns, each after a separator. They
 * are "label" and "score" (then "label_2" and so on), "labels" or "value". The first sets `headed`; the second counts,
 * or leaves the cells empty if `answer` is NULL.
 */
void glia_answers_end_header(answer_writer *writer);
void glia_answers_end_row(answer_writer *writer, const glia_answer *answer);

/* For answers of a task's own form: a line of JSON, which is taken over; text that cannot break a line. */
bool glia_answers_write_json(const answer_writer *writer, json_t *line, int digits, glia_error *error);
void glia_answers_write_plainly(FILE *stream, const char *text);

/* The steps of glia_predict_files, for a call that answers in its own way. Set only the writer's monitor. */
struct task;
bool glia_prediction_check(glia_prediction prediction, glia_error *error);
bool glia_is_no_input(const char *path, const char *const *inputs, glia_error *error);
bool glia_answer_inputs(const struct task *t, glia_predictor *predictor, glia_prediction prediction,
                        answer_writer *writer, glia_error *error);
glia_summary *glia_answers_summary(const answer_writer *writer, bool ok, glia_error *error);

/* Call it after each batch. It flushes and reports progress, and fails if a write did or the monitor cancels. */
bool glia_answers_flush(answer_writer *writer, glia_error *error);

#endif
