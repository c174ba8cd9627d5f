glia_core_sources(cast.c compose.c concat.c convolve.c custom.c dilation.c dropout.c elementwise.c list.c normalize.c pool.c reduce.c state.c
                  resize.c views.c window.c)
glia_core_sources(boxes.c matching.c regions.c)
glia_core_sources(convolve_max.c crf.c ctc.c lookup.c padding.c recurrent.c token_loss.c)
