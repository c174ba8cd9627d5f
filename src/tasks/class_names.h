/* A text file that names classes, one a line. */
#ifndef GLIA_TASKS_CLASS_NAMES_H
#define GLIA_TASKS_CLASS_NAMES_H

#include "formats/json.h"

#include <glia/settings.h>

/* A new list of strings. It follows the setting "encoding". */
json_t *glia_class_names_read(const char *path, const glia_settings *settings, glia_error *error);

#endif
