#include "cpu/simd/vector.h"

#define TEXT(name) #name
#define TEXT_EXPANDED(name) TEXT(name)

const simd OWN(simd) = {
    .name = TEXT_EXPANDED(ISA),
    .lanes = LANES,
    .panel = LANES * TILE_VECTORS,
    .sequence = &OWN(sequence),
    .map = OWN(map),
    .copy = OWN(copy),
    .transpose = OWN(transpose),
    .spread = OWN(spread),
    .fold_rows = {OWN(sum_rows), OWN(max_rows)},
    .fold_columns = {OWN(sum_columns), OWN(max_columns)},
    .moments = OWN(moments),
    .multiply = OWN(multiply),
    .dot = OWN(dot),
    .slide = {OWN(weigh), OWN(sum), OWN(max), OWN(select), OWN(learn)},
    .mix = OWN(mix),
    .unmix = OWN(unmix),
    .from_inputs = OWN(from_inputs),
    .forms = {{3, OWN(from_weights3), OWN(to_outputs4), OWN(from_gradient4), OWN(to_weights3)},
              {5, OWN(from_weights5), OWN(to_outputs2), OWN(from_gradient2), OWN(to_weights5)}},
};
