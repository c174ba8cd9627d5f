#include "formats/safetensors.h"

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "formats/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are copied without swapping bytes");

static float from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float from_bfloat16(uint16_t bits) {
    return from_bits((uint32_t)bits << 16);
}

static float from_float16(uint16_t bits) {
    uint32_t exponent = bits >> 10 & 31, fraction = bits & 1023;
    float magnitude = exponent == 0 ? (float)fraction * 0x1p-24F
                                    : from_bits((exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
    return bits >> 15 ? -magnitude : magnitude;
}

/* A glia type's first row is the one that is written. */
static const struct stored_type {
    const char *name;
    size_t size;
    glia_type type;
    float (*widen)(uint16_t bits);
} stored_types[] = {
    {"F32", 4, GLIA_FLOAT32},
    {"F64", 8, GLIA_FLOAT64},
    {"I32", 4, GLIA_INT32},
    {"I64", 8, GLIA_INT64},
    {"U8", 1, GLIA_UINT8},
    {"BOOL", 1, GLIA_BOOL},
    {"F16", 2, GLIA_FLOAT32, from_float16},
    {"BF16", 2, GLIA_FLOAT32, from_bfloat16},
};

/* ---- Reading ---- */

static bool refuse_other_format(const char *start, uint64_t file_size, glia_error *error) {
    if (strncmp(start, "version https://git-lfs", 23) == 0)
        return glia_fail(error, GLIA_ERROR_DATA, "this is a Git LFS pointer, not the weights; run `git lfs pull`");
    if (memcmp(start, "PK\3\4", 4) == 0 || (start[0] == '\x80' && start[1] >= 2 && start[1] <= 5))
        return glia_fail(error, GLIA_ERROR_DATA,
                         "this is a zip or pickle file, as torch.save writes, and loading one can run code. Convert it "
                         "with: " PICKLE_CONVERSION);
    if (start[strspn(start, " \r\n")] == '<')
        return glia_fail(error, GLIA_ERROR_DATA, "this is a web page, not a model; download the file itself");
    if (file_size < 10)
        return glia_fail(error, GLIA_ERROR_DATA, "it has only %" PRIu64 " bytes: an empty file or a partial download",
                         file_size);
    return glia_fail(error, GLIA_ERROR_DATA, "this is not a safetensors file");
}

static bool fail_partial(uint64_t size, uint64_t expected, glia_error *error) {
    return glia_fail(error, GLIA_ERROR_DATA,
                     "it ends after %" PRIu64 " of at least %" PRIu64
                     " bytes: a partial download or copy; fetch it again",
                     size, expected);
}

/* Into the buffer, which gets at least `room` bytes. */
static bool read_bytes(safetensors *file, uint64_t start, size_t size, size_t room, glia_error *error) {
    if (!glia_grow(&file->buffer, &file->capacity, room + 1, 1, error))
        return false;
    if (fseeko(file->stream, (off_t)start, SEEK_SET) == 0 && fread(file->buffer, 1, size, file->stream) == size)
        return true;
    return feof(file->stream) ? glia_fail(error, GLIA_ERROR_DATA, "it changed while it was being read")
                              : glia_fail_errno(error, "cannot read");
}

static bool parse_tensor(const char *name, json_t *json, stored_tensor *tensor, glia_error *error) {
    const char *type = glia_json_get_text(json, "dtype", NULL);
    json_t *dims = json_object_get(json, "shape"), *dim;
    json_int_t start, end;
    if (!type || !json_is_array(dims) ||
        json_unpack(json_object_get(json, "data_offsets"), "[II!]", &start, &end) != 0 || start < 0 || end < start)
        return glia_fail(error, GLIA_ERROR_DATA, "its type, shape or offsets are missing or damaged");
    if (json_array_size(dims) > GLIA_MAX_RANK)
        return glia_fail(error, GLIA_ERROR_DATA, "it has more than %d dimensions", GLIA_MAX_RANK);
    *tensor = (stored_tensor){name, {(int)json_array_size(dims)}, NULL, (uint64_t)start, (uint64_t)(end - start)};
    size_t axis, size;
    json_array_foreach (dims, axis, dim)
        tensor->shape.dims[axis] = json_is_integer(dim) ? max64(json_integer_value(dim), GLIA_FREE) : GLIA_FREE;
    for (size_t i = 0; i < COUNT_OF(stored_types); i++)
        if (strcmp(type, stored_types[i].name) == 0)
            tensor->stored = &stored_types[i];
    if (!tensor->stored)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED, "its type %s is not one that glia reads; save it as float32",
                         type);
    int64_t count = glia_shape_count(tensor->shape);
    if (count < 0 || !multiply_sizes((size_t)count, tensor->stored->size, &size) || size != tensor->size)
        return glia_fail(error, GLIA_ERROR_DATA, "its shape does not match its %" PRIu64 " bytes", tensor->size);
    return true;
}

static int by_place(const void *a, const void *b) {
    const stored_tensor *x = a, *y = b;
    return x->start != y->start ? (x->start > y->start) - (x->start < y->start)
                                : (x->size > y->size) - (x->size < y->size);
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const stored_tensor *)a)->name, ((const stored_tensor *)b)->name);
}

/* The tensors must tile the rest of the file, so together they never need more memory than twice its size. */
static bool parse_tensors(safetensors *file, uint64_t file_size, glia_error *error) {
    if (!(file->tensors = glia_allocate(json_object_size(file->header), sizeof *file->tensors, error)))
        return false;
    const char *name;
    json_t *value;
    json_object_foreach (file->header, name, value) {
        if (strcmp(name, "__metadata__") == 0)
            file->metadata = value;
        else if (!parse_tensor(name, value, &file->tensors[file->count++], error))
            return glia_fail_within(error, "tensor \"%s\"", name);
    }
    qsort(file->tensors, file->count, sizeof *file->tensors, by_place);
    uint64_t end = 0;
    for (size_t i = 0; i < file->count; end += file->tensors[i++].size)
        if (file->tensors[i].start != end)
            return glia_fail(error, GLIA_ERROR_DATA, "tensor \"%s\" overlaps another or leaves a gap",
                             file->tensors[i].name);
    qsort(file->tensors, file->count, sizeof *file->tensors, by_name);
    end += file->data_start;
    if (end > file_size)
        return fail_partial(file_size, end, error);
    return end == file_size ||
           glia_fail(error, GLIA_ERROR_DATA, "%" PRIu64 " bytes follow its last tensor", file_size - end);
}

static bool read_header(safetensors *file, glia_error *error) {
    struct stat status;
    char start[32] = "";
    if (fstat(fileno(file->stream), &status) != 0)
        return glia_fail_errno(error, "cannot read");
    if (!S_ISREG(status.st_mode))
        return glia_fail(error, GLIA_ERROR_DATA, "a model must be an ordinary file");
    uint64_t file_size = (uint64_t)status.st_size, size;
    if (fread(start, 1, sizeof start - 1, file->stream) < sizeof start - 1 && ferror(file->stream))
        return glia_fail_errno(error, "cannot read");
    memcpy(&size, start, sizeof size);
    if (start[8] != '{' || size >> 32)
        return refuse_other_format(start, file_size, error);
    if (size > SAFETENSORS_HEADER_LIMIT)
        return glia_fail(error, GLIA_ERROR_DATA, "its header is past the limit of %d bytes", SAFETENSORS_HEADER_LIMIT);
    file->data_start = sizeof size + size;
    if (file->data_start > file_size)
        return fail_partial(file_size, file->data_start, error);
    if (!read_bytes(file, sizeof size, size, size, error))
        return false;
    if (!(file->header = glia_json_parse(file->buffer, size, error)))
        return glia_fail_within(error, "its header is damaged");
    return parse_tensors(file, file_size, error);
}

bool glia_safetensors_open(safetensors *file, const char *path, glia_error *error) {
    *file = (safetensors){.stream = fopen(path, "rbe")};
    if (!file->stream)
        return glia_fail_errno(error, "%s", path);
    if ((file->path = glia_format(error, "%s", path)) && read_header(file, error))
        return true;
    glia_safetensors_close(file);
    return glia_fail_within(error, "%s", path);
}

void glia_safetensors_close(safetensors *file) {
    if (file->stream)
        fclose(file->stream);
    json_decref(file->header);
    free(file->path);
    free(file->tensors);
    free(file->buffer);
    *file = (safetensors){0};
}

const stored_tensor *glia_safetensors_find(const safetensors *file, const char *name) {
    return bsearch(&(stored_tensor){name}, file->tensors, file->count, sizeof *file->tensors, by_name);
}

bool glia_safetensors_read(safetensors *file, const stored_tensor *tensor, glia_array *values, glia_error *error) {
    const struct stored_type *stored = tensor->stored;
    size_t count = tensor->size / stored->size;
    if (!read_bytes(file, file->data_start + tensor->start, tensor->size, count * glia_type_size(stored->type), error))
        return glia_fail_within(error, "%s", file->path);
    /* In place, from the end, where the wider values overwrite only what has been read. */
    for (size_t i = stored->widen ? count : 0; i-- > 0;) {
        uint16_t bits;
        memcpy(&bits, (char *)file->buffer + i * sizeof bits, sizeof bits);
        ((float *)file->buffer)[i] = stored->widen(bits);
    }
    *values = (glia_array){stored->type, tensor->shape, file->buffer};
    return true;
}

bool glia_safetensors_load(safetensors *file, glia_store *store, glia_error *error) {
    for (size_t i = 0; i < file->count; i++) {
        glia_array values;
        if (!glia_safetensors_read(file, &file->tensors[i], &values, error))
            return false;
        if (!glia_store_write(store, file->tensors[i].name, values, error))
            return glia_fail_within(error, "%s", file->path);
    }
    return true;
}

json_t *glia_metadata_get(const safetensors *file, const char *key, glia_error *error) {
    const char *text = glia_json_get_text(file->metadata, key, "");
    json_t *json = glia_json_parse(text, strlen(text), error);
    if (!json)
        glia_error_prefix(error, "%s: its metadata \"%s\" is missing or damaged", file->path, key);
    return json;
}

/* ---- Writing ---- */

bool glia_metadata_set(json_t *metadata, const char *key, const json_t *value, glia_error *error) {
    char *text = glia_json_dump(value, JSON_COMPACT, error);
    bool ok = text && glia_json_set(metadata, key, json_string(text), error);
    free(text);
    return ok;
}

/* Wide types first, so that every tensor is aligned for a reader that maps the file. */
static int by_width_and_name(const void *a, const void *b) {
    const stored_tensor *x = a, *y = b;
    return x->stored->size != y->stored->size ? (int)y->stored->size - (int)x->stored->size : by_name(a, b);
}

static size_t list_entries(const glia_store *store, bool with_optimizer, stored_tensor *tensors) {
    size_t count = 0;
    for (size_t i = 0; i < glia_store_count(store); i++) {
        glia_entry entry = glia_store_entry(store, i);
        const struct stored_type *stored = stored_types;
        while (stored->type != entry.type)
            stored++;
        if (with_optimizer || entry.role != GLIA_OPTIMIZER_STATE)
            tensors[count++] = (stored_tensor){entry.name, entry.shape, stored, 0,
                                               (uint64_t)glia_shape_count(entry.shape) * stored->size};
    }
    qsort(tensors, count, sizeof *tensors, by_width_and_name);
    return count;
}

static char *make_header(const stored_tensor *tensors, size_t count, json_t *metadata, glia_error *error) {
    json_t *header = json_object();
    bool ok = !metadata || glia_json_set(header, "__metadata__", json_incref(metadata), error);
    json_int_t start = 0;
    for (const stored_tensor *t = tensors; ok && t < tensors + count; start += (json_int_t)t++->size) {
        json_t *entry = json_pack("{sss[]s[II]}", "dtype", t->stored->name, "shape", "data_offsets", start,
                                  start + (json_int_t)t->size);
        ok = glia_json_set(header, t->name, entry, error);
        for (int axis = 0; ok && axis < t->shape.rank; axis++)
            ok = glia_json_append(json_object_get(entry, "shape"), json_integer(t->shape.dims[axis]), error);
    }
    char *text = ok ? glia_json_dump(header, JSON_COMPACT, error) : NULL;
    json_decref(header);
    return text;
}

static bool write_contents(FILE *stream, const char *header, glia_store *store, const stored_tensor *tensors,
                           size_t count, glia_error *error) {
    uint64_t size = (uint64_t)round_up((int64_t)strlen(header), 8);
    if (size > SAFETENSORS_HEADER_LIMIT)
        return glia_fail(error, GLIA_ERROR_DATA, "the model's description is past the limit of %d bytes",
                         SAFETENSORS_HEADER_LIMIT);
    fwrite(&size, sizeof size, 1, stream);
    fprintf(stream, "%-*s", (int)size, header);
    void *buffer = NULL;
    size_t capacity = 0;
    bool ok = true;
    for (const stored_tensor *t = tensors; ok && t < tensors + count; t++) {
        ok = glia_grow(&buffer, &capacity, t->size + 1, 1, error) &&
             glia_store_read(store, t->name, buffer, t->size, error);
        if (ok)
            fwrite(buffer, 1, t->size, stream);
    }
    free(buffer);
    return ok;
}

bool glia_safetensors_put(FILE *stream, glia_store *store, bool with_optimizer, json_t *metadata, glia_error *error) {
    stored_tensor *tensors = glia_allocate(glia_store_count(store), sizeof *tensors, error);
    size_t count = tensors ? list_entries(store, with_optimizer, tensors) : 0;
    char *header = tensors ? make_header(tensors, count, metadata, error) : NULL;
    bool ok = header && write_contents(stream, header, store, tensors, count, error);
    free(header);
    free(tensors);
    return ok;
}

bool glia_safetensors_write(const char *path, glia_store *store, bool with_optimizer, json_t *metadata,
                            glia_error *error) {
    atomic_file file;
    bool ok = glia_atomic_open(&file, path, error) &&
              glia_safetensors_put(file.stream, store, with_optimizer, metadata, error) &&
              glia_atomic_commit(&file, error);
    glia_atomic_discard(&file);
    return ok;
}
