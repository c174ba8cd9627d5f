/* Matching pictures: the layers and the loss that matchers are built from, and comparing a pair in memory. This is all
 * in libglia-core. glia_predict_pixels gives a picture's vector, and gallery.h searches many. */
#ifndef GLIA_MATCHING_H
#define GLIA_MATCHING_H

#include <glia/model.h>
#include <glia/nn.h>

GLIA_BEGIN

/* ---- Building ---- */

/* Each row of [batch, features], divided by its length. A row of zeros stays so. */
GLIA_API glia_tensor *glia_unit_length(glia_tensor *x);

/* Maxima over grids of 1, 2, 4 and so on cells a side: [batch, channels, height, width] of any height and width to
 * [batch, features]. Three levels give 21 values for each channel. */
GLIA_API glia_tensor *glia_pyramid_pool(glia_tensor *x, int levels);

/* Contrastive loss (Hadsell et al., 2006) over the pairs within a batch of `vectors` [batch, features], whose int32
 * `labels` [batch] are identities. With d the distance, it is the mean of d^2 over the pairs of one identity, plus the
 * mean over the vectors of max(margin - d, 0)^2 to those of other identities. These are mined: each counts in
 * proportion to exp(-16 (d / margin)^2), through which no gradient flows. */
GLIA_API glia_loss glia_contrastive_loss(glia_tensor *vectors, glia_tensor *labels, float margin);

/* ---- Comparing ---- */

typedef struct {
    float similarity; /* the cosine of the two vectors; from two-channel, a probability */
    bool same;        /* it reaches the model's "threshold" */
} glia_verdict;

GLIA_API bool glia_compare_pixels(glia_predictor *predictor, const glia_pixels *first, const glia_pixels *second,
                                  glia_verdict *verdict, glia_error *error);

GLIA_END
#endif
