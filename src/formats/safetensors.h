/* The safetensors format: eight bytes of length, a JSON header, then the tensors' bytes, little-endian and row-major.
 */
#ifndef GLIA_FORMATS_SAFETENSORS_H
#define GLIA_FORMATS_SAFETENSORS_H

#include <glia/store.h>
#include <jansson.h>
#include <stdio.h>

enum { SAFETENSORS_HEADER_LIMIT = 100000000 }; /* bytes, as in the format's own library */

#define PICKLE_CONVERSION \
    "python -c \"import sys, torch, safetensors.torch as s; " \
    "w = torch.load(sys.argv[1], 'cpu', weights_only=True); w = w.get('state_dict', w); " \
    "s.save_file({k: w[k].contiguous() for k in w}, sys.argv[2])\" weights.pth weights.safetensors"

typedef struct {
    const char *name;
    glia_shape shape;
    const struct stored_type *stored;
    uint64_t start, size; /* in bytes, from the end of the header */
} stored_tensor;

/* An open file whose header has been validated against its size. */
typedef struct {
    char *path;
    const json_t *metadata; /* strings by key; NULL if it has none */
    stored_tensor *tensors; /* in name order */
    size_t count;
    FILE *stream;
    json_t *header;
    uint64_t data_start;
    void *buffer;
    size_t capacity;
} safetensors;

/* A file that is something else, such as a pickle, a Git LFS pointer or a partial download, is called what it is. */
bool glia_safetensors_open(safetensors *file, const char *path, glia_error *error);

/* Harmless on a zeroed file. */
void glia_safetensors_close(safetensors *file);

const stored_tensor *glia_safetensors_find(const safetensors *file, const char *name);

/* float16 and bfloat16 come as float32. The values last until the next read. */
bool glia_safetensors_read(safetensors *file, const stored_tensor *tensor, glia_array *values, glia_error *error);

/* Copies every tensor into the store. */
bool glia_safetensors_load(safetensors *file, glia_store *store, glia_error *error);

/* Writes atomically. `metadata` is an object of strings, or NULL. The same entries give the same bytes, whatever their
 * order. */
bool glia_safetensors_write(const char *path, glia_store *store, bool with_optimizer, json_t *metadata,
                            glia_error *error);

/* The same bytes, to a stream. The caller checks it for failed writes. */
bool glia_safetensors_put(FILE *stream, glia_store *store, bool with_optimizer, json_t *metadata, glia_error *error);

/* Metadata values are strings, so JSON goes in as text. A missing key is an error. */
bool glia_metadata_set(json_t *metadata, const char *key, const json_t *value, glia_error *error);
json_t *glia_metadata_get(const safetensors *file, const char *key, glia_error *error);

#endif
