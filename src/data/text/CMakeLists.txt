glia_core_sources(encoder.c tag_set.c tidy.c tokens.c)
glia_sources(corpus.c labelled.c tagged.c vectors.c)
