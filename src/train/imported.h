/* An ONNX file as a model: one that glia exported, with its record, or another program's. */
#ifndef GLIA_TRAIN_IMPORTED_H
#define GLIA_TRAIN_IMPORTED_H

#include "formats/model_file.h"

#include <glia/catalogue.h>
#include <glia/progress.h>

/* Stands in a record for a network that is only a graph. It has a head and a recipe, but no builder. */
extern const glia_network glia_imported_network;

/* Another program's image classifier takes the settings "size", "mean" and "std". Any other network of one input
 * becomes a model of arrays. Free the model even if this fails. */
bool glia_imported_read(const char *path, const glia_settings *settings, const char *device, glia_monitor monitor,
                        model_file *model, glia_error *error);

/* What a classifier's last dense layer reads, or if it ends otherwise its logits. NULL if the graph has none. */
const glia_tensor *glia_imported_features(const glia_graph *graph);

#endif
