/* Whole-file reads and atomic writes. Errors name the path. */
#ifndef GLIA_BASE_FILE_H
#define GLIA_BASE_FILE_H

#include <glia/base.h>
#include <stdio.h>

GLIA_BEGIN

/* The file's bytes and a terminating zero, to be freed. A file of more than `limit` bytes is refused. Pipes work. */
char *glia_read_file(const char *path, size_t limit, size_t *size, glia_error *error);

/* A file that is written under a temporary name, so that a crash or a full disk leaves the old one whole. */
typedef struct {
    FILE *stream; /* write here; glia_atomic_commit notices any failed write */
    char *path, *temporary;
} atomic_file;

bool glia_atomic_open(atomic_file *file, const char *path, glia_error *error);

/* Syncs and renames. Whether or not it succeeds, the file is closed. */
bool glia_atomic_commit(atomic_file *file, glia_error *error);

/* Closes and removes the temporary file. Harmless on a zeroed or committed one. */
void glia_atomic_discard(atomic_file *file);

bool glia_write_file(const char *path, const void *bytes, size_t size, glia_error *error);

/* Whether both exist, and are one file or folder. */
bool glia_is_same_file(const char *a, const char *b);

/* Like mkdir -p. */
bool glia_make_folders(const char *path, glia_error *error);

GLIA_END
#endif
