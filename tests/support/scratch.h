/* A temporary working folder, so that tests can write files under short relative names. */
#ifndef GLIA_TESTS_SCRATCH_H
#define GLIA_TESTS_SCRATCH_H

/* A cmocka set-up and its tear-down, for one test or for a group. Leaving removes the folder with all that it holds. */
int enter_scratch(void **state);
int leave_scratch(void **state);

/* Writes a file, or fails the test, and returns `path`. */
const char *scratch_text(const char *path, const char *text);

#endif
