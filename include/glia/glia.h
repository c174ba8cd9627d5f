/* All of glia's public API. */
#ifndef GLIA_GLIA_H
#define GLIA_GLIA_H

#include <glia/attention.h>
#include <glia/audio.h>
#include <glia/base.h>
#include <glia/boxes.h>
#include <glia/catalogue.h>
#include <glia/gallery.h>
#include <glia/graph.h>
#include <glia/matching.h>
#include <glia/model.h>
#include <glia/nn.h>
#include <glia/onnx.h>
#include <glia/ops.h>
#include <glia/progress.h>
#include <glia/sequence.h>
#include <glia/settings.h>
#include <glia/store.h>
#include <glia/train.h>

#endif
