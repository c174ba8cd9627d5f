/* Weights to start from: a glia model's, or published ones under torchvision's or timm's names. */
#ifndef GLIA_TRAIN_SOURCE_H
#define GLIA_TRAIN_SOURCE_H

#include "formats/model_file.h"

#include <glia/catalogue.h>
#include <glia/progress.h>

typedef struct {
    const char *name; /* as given */
    safetensors file;
    model_file whole; /* in place of that, for an ONNX file or a model that came from one, whose graph is needed too */
    /* A glia model's own. For published weights it has "image", and "network" and "classes" if their config gives them,
     * but no "task". */
    json_t *record;
} weights_source;

/* `name` is a file, a folder or hf:OWNER/NAME, and must outlive the source. Close the source even if this fails. */
bool glia_source_open(weights_source *source, const char *name, const glia_settings *settings, const char *device,
                      glia_monitor monitor, glia_error *error);
void glia_source_close(weights_source *source);

/* Adds those of the network's settings that give it the form that the weights of this record fit, unless they are set.
 */
bool glia_source_settings(const json_t *record, const glia_network *network, glia_settings *settings,
                          glia_error *error);

/* Whether the entry belongs to the network's head or a side head. */
bool glia_is_head(const glia_network *network, const char *entry);

/* Copies what fits into the entries that the store has, and says what it loaded and what it left as it was. With
 * `classes` (a list of names, or NULL), the heads take the rows of the classes that the source has too. Weights for
 * another network are refused; with `whole`, so are any that leave a layer before the head unloaded. A network with a
 * backbone takes only that from the weights of any other. */
bool glia_source_load(weights_source *source, const glia_network *network, const json_t *classes, bool whole,
                      glia_store *store, glia_monitor monitor, glia_error *error);

#endif
