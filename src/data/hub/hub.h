/* The cache of models from the Hugging Face hub. It has the hub's own layout, so Python's clients share it. */
#ifndef GLIA_DATA_HUB_HUB_H
#define GLIA_DATA_HUB_HUB_H

#include <glia/progress.h>

#define HUB_CONFIG "config.json"
#define HUB_WEIGHTS "model.safetensors"

/* The folder that holds those two files of OWNER/NAME[@REVISION], to be freed. If both are cached, no request is made.
 */
char *glia_hub_fetch(const char *name, glia_monitor monitor, glia_error *error);

#endif
