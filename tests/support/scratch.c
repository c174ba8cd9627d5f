#include "support/scratch.h"

#include "base/file.h"
#include "support/check.h"

#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 16 };

static char folder[PATH_MAX];

int enter_scratch(void **) {
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/glia-test-XXXXXX", parent && *parent == '/' ? parent : "/tmp");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int leave_scratch(void **) {
    return chdir("/") == 0 ? nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) : -1;
}

const char *scratch_bytes(const char *path, const void *bytes, size_t size) {
    glia_error error = {0};
    assert_ok(glia_make_folders(dirname(strdupa(path)), &error), error);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}

const char *scratch_text(const char *path, const char *text) {
    return scratch_bytes(path, text, strlen(text));
}
