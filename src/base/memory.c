#include "base/memory.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *glia_allocate(size_t count, size_t size, glia_error *error) {
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        glia_fail_memory(error);
    return memory;
}

bool glia_grow(void *items, size_t *capacity, size_t needed, size_t size, glia_error *error) {
    if (needed <= *capacity)
        return true;
    size_t count = needed > 2 * *capacity ? needed : 2 * *capacity, bytes;
    void *array;
    memcpy(&array, items, sizeof array);
    void *grown = multiply_sizes(count, size, &bytes) ? realloc(array, bytes) : NULL;
    if (!grown)
        return glia_fail_memory(error);
    memcpy(items, &grown, sizeof grown);
    *capacity = count;
    return true;
}

char *glia_format(glia_error *error, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length >= 0)
        return text;
    glia_fail_memory(error);
    return NULL;
}

struct region_block {
    struct region_block *previous;
    size_t used, capacity;
    alignas(16) char bytes[];
};

enum { BLOCK_BYTES = 60000 };

void *glia_region_allocate(region *r, size_t count, size_t size) {
    size_t bytes;
    if (!multiply_sizes(count, size, &bytes) || bytes > SIZE_MAX / 2)
        return NULL;
    bytes = (bytes + 15) & ~(size_t)15;
    struct region_block *block = r->last;
    if (!block || block->capacity - block->used < bytes) {
        size_t capacity = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
        if (!(block = calloc(1, sizeof *block + capacity)))
            return NULL;
        block->previous = r->last;
        block->capacity = capacity;
        r->last = block;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

char *glia_region_format_v(region *r, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    char *text = length < 0 ? NULL : glia_region_allocate(r, (size_t)length + 1, 1);
    if (text)
        vsnprintf(text, (size_t)length + 1, format, again);
    va_end(again);
    return text;
}

char *glia_region_format(region *r, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = glia_region_format_v(r, format, arguments);
    va_end(arguments);
    return text;
}

void glia_region_free(region *r) {
    while (r->last) {
        struct region_block *previous = r->last->previous;
        free(r->last);
        r->last = previous;
    }
}
