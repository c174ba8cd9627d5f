glia_sources(change.c codes.c database.c index.c nearest.c queries.c search.c sheet.c)
glia_needs(sqlite3)
