/* Generated identities to match: each is a coarse grey pattern, and each of its pictures has its own noise and light.
 */
#ifndef GLIA_TESTS_IDENTITIES_H
#define GLIA_TESTS_IDENTITIES_H

#include <glia/model.h>

enum { PORTRAIT_SIDE = 16 };

/* The pixels last until the fourth call after this one. */
glia_pixels portrait(int identity, int number);

/* Writes it as FOLDER/idIDENTITY/NUMBER.pgm. */
void write_portrait(const char *folder, int identity, int number);

/* `each` pictures of `count` identities from `first`. */
void write_identities(const char *folder, int first, int count, int each);

#endif
