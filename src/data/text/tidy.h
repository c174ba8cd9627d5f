/* One spelling for texts that look the same. */
#ifndef GLIA_DATA_TIDY_H
#define GLIA_DATA_TIDY_H

#include "data/text/tokens.h"

/* In Unicode's composed form, with single spaces and none at the ends; to be freed. */
char *glia_plain_text(token text, bool lower, glia_error *error);

#endif
