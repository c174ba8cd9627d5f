#include "base/file.h"

#include "base/error.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_all(int descriptor, size_t limit, char **bytes, size_t *size, glia_error *error) {
    struct stat status;
    size_t capacity = 0, expected = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    for (*size = 0;;) {
        if (expected > limit || *size > limit)
            return glia_fail(error, GLIA_ERROR_DATA, "larger than the limit of %zu bytes", limit);
        if (!glia_grow(bytes, &capacity, (expected > *size ? expected : *size) + 2, 1, error))
            return false;
        ssize_t count = read(descriptor, *bytes + *size, capacity - *size - 1);
        if (count < 0 && errno != EINTR)
            return glia_fail_errno(error, "cannot read");
        if (count == 0) {
            (*bytes)[*size] = '\0';
            return true;
        }
        *size += count > 0 ? (size_t)count : 0;
    }
}

char *glia_read_file(const char *path, size_t limit, size_t *size, glia_error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        glia_fail_errno(error, "%s", path);
        return NULL;
    }
    char *bytes = NULL;
    if (!read_all(descriptor, limit, &bytes, size, error)) {
        glia_fail_within(error, "%s", path);
        free(bytes);
        bytes = NULL;
    }
    close(descriptor);
    return bytes;
}

bool glia_atomic_open(atomic_file *file, const char *path, glia_error *error) {
    *file = (atomic_file){.path = glia_format(error, "%s", path)};
    if (file->path && (file->temporary = glia_format(error, "%s.%d.partial", path, gettid())) &&
        !(file->stream = fopen(file->temporary, "wbe")))
        glia_fail_errno(error, "cannot write %s", path);
    if (!file->stream)
        glia_atomic_discard(file);
    return file->stream != NULL;
}

/* Makes a rename durable. Some file systems cannot sync a folder, and the file is whole either way. */
static void sync_folder_of(char *path) {
    int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

bool glia_atomic_commit(atomic_file *file, glia_error *error) {
    bool ok = fflush(file->stream) == 0 && !ferror(file->stream) && fsync(fileno(file->stream)) == 0;
    if (ok) {
        ok = fclose(file->stream) == 0 && rename(file->temporary, file->path) == 0;
        file->stream = NULL;
    }
    if (ok) {
        sync_folder_of(file->temporary);
        free(file->temporary);
        file->temporary = NULL;
    } else {
        glia_fail_errno(error, "cannot write %s", file->path);
    }
    glia_atomic_discard(file);
    return ok;
}

void glia_atomic_discard(atomic_file *file) {
    if (file->stream)
        fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    free(file->path);
    free(file->temporary);
    *file = (atomic_file){0};
}

bool glia_write_file(const char *path, const void *bytes, size_t size, glia_error *error) {
    atomic_file file;
    if (!glia_atomic_open(&file, path, error))
        return false;
    fwrite(bytes, 1, size, file.stream);
    return glia_atomic_commit(&file, error);
}

bool glia_make_folders(const char *path, glia_error *error) {
    char *prefix = glia_format(error, "%s/", path);
    bool ok = prefix != NULL;
    for (char *slash = prefix; ok && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        struct stat status;
        if (mkdir(prefix, 0777) != 0 && (errno != EEXIST || stat(prefix, &status) != 0 || !S_ISDIR(status.st_mode)))
            ok = glia_fail_errno(error, "cannot make the folder %s", prefix);
        *slash = '/';
    }
    free(prefix);
    return ok;
}

bool glia_is_same_file(const char *a, const char *b) {
    struct stat x, y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}
