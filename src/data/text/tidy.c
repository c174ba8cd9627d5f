#include "data/text/tidy.h"

#include "base/error.h"
#include "base/memory.h"

#include <stdlib.h>
#include <utf8proc.h>

static int32_t plain_point(int32_t point, void *lower) {
    utf8proc_category_t category = utf8proc_category(point);
    if ((category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CC) || point == 0xFEFF)
        return ' ';
    return *(bool *)lower ? utf8proc_tolower(point) : point;
}

char *glia_plain_text(token text, bool lower, glia_error *error) {
    uint8_t *mapped = NULL;
    bool plain = true;
    for (size_t i = 0; i < text.length; i++)
        plain &= text.text[i] >= ' ' && text.text[i] <= '~' && !(lower && text.text[i] >= 'A' && text.text[i] <= 'Z');
    utf8proc_ssize_t length = (utf8proc_ssize_t)text.length;
    if (!plain)
        length = utf8proc_map_custom((const uint8_t *)text.text, length, &mapped, UTF8PROC_COMPOSE | UTF8PROC_STABLE,
                                     plain_point, &lower);
    if (length < 0) {
        (void)(length == UTF8PROC_ERROR_NOMEM ? glia_fail_memory(error)
                                              : glia_fail(error, GLIA_ERROR_DATA, "the text is not UTF-8"));
        return NULL;
    }
    const char *from = plain ? text.text : (const char *)mapped;
    char *tidy = glia_allocate((size_t)length + 1, 1, error);
    for (utf8proc_ssize_t i = 0, used = 0; tidy && i < length; i++)
        if (from[i] != ' ' || (used && i + 1 < length && from[i + 1] != ' '))
            tidy[used++] = from[i];
    free(mapped);
    return tidy;
}
