/* A temporary working folder, so that tests can write files under short relative names. */
#ifndef GLIA_TESTS_SCRATCH_H
#define GLIA_TESTS_SCRATCH_H

#include <stddef.h>

/* A cmocka test that has a folder of its own. */
#define scratch_test(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave_scratch)

/* A cmocka set-up and its tear-down, for one test or for a group. Leaving removes the folder with all that it holds. */
int enter_scratch(void **state);
int leave_scratch(void **state);

/* These write a file and the folders above it, or fail the test, and return `path`. */
const char *scratch_bytes(const char *path, const void *bytes, size_t size);
const char *scratch_text(const char *path, const char *text);

#endif
