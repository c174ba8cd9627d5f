/* Finding published weights, and reading what their publisher says about them. */
#ifndef GLIA_DATA_PRETRAINED_H
#define GLIA_DATA_PRETRAINED_H

#include "data/image_prep.h"
#include "data/walk.h"

#include <glia/progress.h>

/* All but `path` comes from timm's config.json, and is zero if there is none of timm's. */
typedef struct {
    char *path;          /* of the safetensors file */
    char *architecture;  /* under the catalogue's name where that differs from timm's, such as "resnet18" */
    int class_count;     /* the head's outputs */
    string_list classes; /* class_count names, or none if the config gives none */
    image_prep prep;     /* with the mean and deviation filled in */
} pretrained_weights;

/* Whether it starts with "hf:". */
bool glia_is_hub_name(const char *source);

/* `source` is hf:OWNER/NAME[@REVISION], which is downloaded unless it is cached; a folder that holds
 * model.safetensors; or a file. A config.json beside a file called model.safetensors is read. */
bool glia_pretrained_find(const char *source, glia_monitor monitor, pretrained_weights *weights, glia_error *error);
void glia_pretrained_free(pretrained_weights *weights);

#endif
