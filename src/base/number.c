#include "base/number.h"

#include <float.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

/* For "C", glibc and musl return a static object, so this neither fails nor allocates. */
static locale_t c_locale(void) {
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

double glia_read_number(const char *text, char **end) {
    locale_t plain = c_locale();
    double value = strtod_l(text, end, plain);
    freelocale(plain);
    return value;
}

static number_text shortest(double value, bool single) {
    number_text result;
    locale_t plain = c_locale(), callers = uselocale(plain);
    for (int digits = single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(result.text, sizeof result.text, "%.*g", digits, value);
        if (single ? strtof(result.text, NULL) == (float)value : strtod(result.text, NULL) == value)
            break;
    }
    uselocale(callers);
    freelocale(plain);
    return result;
}

number_text glia_number_text(double value) {
    return shortest(value, false);
}

number_text glia_float_text(float value) {
    return shortest(value, true);
}
