glia_core_sources(decoder.c word_space.c)
glia_sources(classify.c examples.c predict.c start.c tag.c tag_scores.c)
glia_sources(embed.c glove.c word2vec.c word_tests.c)
