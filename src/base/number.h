/* Numbers as text, with a decimal point whatever the host program's locale. */
#ifndef GLIA_BASE_NUMBER_H
#define GLIA_BASE_NUMBER_H

#include <glia/base.h>

GLIA_BEGIN

/* strtod in the C locale. */
double glia_read_number(const char *text, char **end);

typedef struct {
    char text[32];
} number_text;

/* The fewest digits that read back the same. Use it as glia_number_text(x).text, within one expression. */
number_text glia_number_text(double value);

/* The same for reading back as a float. */
number_text glia_float_text(float value);

GLIA_END
#endif
