glia_core_sources(arena.c bind.c context.c differentiate.c fuse.c graph.c inspect.c layout.c plan.c sources.c store.c
                  strides.c)
