#include "data/idx.h"

#include "base/error.h"
#include "base/system.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { UNSIGNED_BYTE = 0x08, LAST_TYPE = 0x0e, MAX_IDX_RANK = 4, MAX_INFLATION = 1032 /* zlib's own bound */ };

typedef struct {
    int type, rank;
    size_t dims[MAX_IDX_RANK];
} idx_header;

static bool read_header(gzFile stream, idx_header *header) {
    uint8_t word[4];
    if (gzread(stream, word, 4) != 4 || word[0] || word[1] || word[2] < UNSIGNED_BYTE || word[2] > LAST_TYPE ||
        word[3] < 1 || word[3] > MAX_IDX_RANK)
        return false;
    *header = (idx_header){word[2], word[3], {1, 1, 1, 1}};
    for (int i = 0; i < header->rank; i++) {
        if (gzread(stream, word, 4) != 4)
            return false;
        header->dims[i] = (size_t)word[0] << 24 | (size_t)word[1] << 16 | (size_t)word[2] << 8 | word[3];
    }
    return true;
}

bool glia_is_idx_images(const char *path) {
    struct stat status;
    gzFile stream = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? gzopen(path, "rbe") : NULL;
    if (!stream)
        return false;
    idx_header header;
    bool found = read_header(stream, &header) && header.rank >= 3;
    gzclose(stream);
    return found;
}

void glia_keep_idx_images(string_list *files) {
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        const char *path = files->items[i], *before = kept ? files->items[kept - 1] : "";
        bool copy = strncmp(path, before, strlen(before)) == 0 && strcmp(path + strlen(before), ".gz") == 0;
        /* The name spares opening every file of a large folder. */
        bool likely = strstr(glia_base_name(path), "idx") || glia_has_extension(path, "gz ubyte");
        if (!copy && likely && glia_is_idx_images(path))
            files->items[kept++] = path;
    }
    files->count = kept;
}

static bool cut_short(glia_error *error) {
    return glia_fail(error, GLIA_ERROR_DATA, "ends before the data that its header promises; download it again");
}

static bool unpack(gzFile stream, size_t bytes, uint8_t **values, glia_error *error) {
    if (bytes > glia_available_memory() / 2)
        return glia_fail(error, GLIA_ERROR_MEMORY, "its %zu MB do not fit in memory; gunzip it, and it will stream",
                         bytes / 1000000);
    if (!(*values = glia_allocate(bytes + 1, 1, error)))
        return false;
    size_t count = gzfread(*values, 1, bytes + 1, stream); /* one more, to reach the checksum */
    int code;
    gzerror(stream, &code);
    if (code != Z_OK && code != Z_BUF_ERROR)
        return glia_fail(error, GLIA_ERROR_DATA, "damaged gzip data; download it again");
    return (count >= bytes && code == Z_OK) || cut_short(error);
}

/* Reads the header, and the values too unless they can be read in place and `always` is false. */
static bool read_idx(const char *path, bool always, idx_header *header, uint8_t **values, glia_error *error) {
    struct stat status;
    gzFile stream = stat(path, &status) == 0 ? gzopen(path, "rbe") : NULL;
    if (!stream)
        return glia_fail_errno(error, "%s", path);
    bool ok = read_header(stream, header) || glia_fail(error, GLIA_ERROR_DATA, "not an IDX file, or a damaged one");
    if (ok && header->type != UNSIGNED_BYTE)
        ok = glia_fail(error, GLIA_ERROR_UNSUPPORTED, "holds IDX type 0x%02x; glia reads unsigned bytes (0x08)",
                       (unsigned)header->type);
    if (ok) {
        size_t room = (size_t)(gzdirect(stream) ? status.st_size - gztell(stream) : status.st_size * MAX_INFLATION);
        size_t bytes = 1;
        for (int i = 0; ok && i < header->rank; i++)
            ok = multiply_sizes(bytes, header->dims[i], &bytes);
        ok = (ok && bytes <= room) || cut_short(error);
        ok = ok && ((gzdirect(stream) && !always) || unpack(stream, bytes, values, error));
    }
    gzclose(stream);
    return ok || glia_fail_within(error, "%s", path);
}

/* The labels' path with ".gz" after it, whether or not there is such a file. */
static char *labels_path(const char *images_path, glia_error *error) {
    char *path = glia_format(error, "%s%s", images_path, glia_has_extension(images_path, "gz") ? "" : ".gz");
    char *name = path ? path + (glia_base_name(path) - path) : NULL;
    for (char *at = name; at && *at; at++) {
        if (strncmp(at, "images", 6) == 0)
            memcpy(at, "labels", 6); // NOLINT(bugprone-not-null-terminated-result): the name goes on
        if (strncmp(at, "idx3", 4) == 0 || strncmp(at, "idx4", 4) == 0)
            at[3] = '1';
    }
    return path;
}

static bool read_labels(idx_images *file, glia_error *error) {
    char *path = labels_path(file->path, error);
    if (!path)
        return false;
    if (access(path, F_OK) != 0)
        path[strlen(path) - strlen(".gz")] = '\0';
    bool ok = true;
    if (access(path, F_OK) == 0 && !glia_is_idx_images(path)) {
        idx_header header;
        ok = read_idx(path, true, &header, &file->labels, error);
        if (ok && (header.dims[0] != file->count || header.dims[1] != 1))
            ok = glia_fail(error, GLIA_ERROR_DATA, "%s holds %zu labels, but %s holds %zu pictures", path,
                           header.dims[0] * header.dims[1], file->path, file->count);
    }
    free(path);
    return ok;
}

static bool read_images(idx_images *file, glia_error *error) {
    idx_header header;
    if (!read_idx(file->path, false, &header, &file->unpacked, error))
        return false;
    if (header.rank < 3)
        return glia_fail(error, GLIA_ERROR_DATA, "%s holds labels, not pictures; give the images file", file->path);
    file->count = header.dims[0];
    file->header_bytes = 4 + 4 * (size_t)header.rank;
    file->shape = (image){.height = (int)min64((int64_t)header.dims[1], INT32_MAX),
                          .width = (int)min64((int64_t)header.dims[2], INT32_MAX),
                          .channels = (int)min64((int64_t)header.dims[3], INT32_MAX),
                          .depth = 8};
    if (!glia_image_check(&file->shape, error))
        return glia_fail_within(error, "%s", file->path);
    if (!file->unpacked && (file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC)) < 0)
        return glia_fail_errno(error, "%s", file->path);
    return true;
}

idx_images *glia_idx_open(const char *path, glia_error *error) {
    idx_images *file = glia_allocate(1, sizeof *file, error);
    if (!file)
        return NULL;
    file->descriptor = -1;
    if ((file->path = glia_format(error, "%s", path)) && read_images(file, error) && read_labels(file, error))
        return file;
    glia_idx_free(file);
    return NULL;
}

void glia_idx_free(idx_images *file) {
    if (!file)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->labels);
    free(file->path);
    free(file->unpacked);
    free(file);
}

bool glia_idx_picture(const idx_images *file, size_t index, image *picture, glia_error *error) {
    *picture = file->shape;
    if (!glia_image_allocate(picture, error))
        return false;
    size_t bytes = image_bytes(picture);
    if (file->unpacked) {
        memcpy(picture->pixels, file->unpacked + index * bytes, bytes);
    } else if (pread(file->descriptor, picture->pixels, bytes, (off_t)(file->header_bytes + index * bytes)) !=
               (ssize_t)bytes) {
        glia_image_free(picture);
        return glia_fail(error, GLIA_ERROR_IO, "the file has changed or can no longer be read");
    }
    return true;
}
