#include "support/identities.h"

#include "base/random.h"
#include "support/scratch.h"

#include <stdio.h>
#include <string.h>

enum { PIXELS = PORTRAIT_SIDE * PORTRAIT_SIDE, CELL = 4 };

glia_pixels portrait(int identity, int number) {
    static uint8_t rooms[4][PIXELS];
    static size_t calls;
    uint8_t *pixels = rooms[calls++ % 4];
    random_stream noise = {random_key((uint64_t)identity + 1000, (uint64_t)number)};
    uint64_t light = random_below(&noise, 60);
    for (int i = 0; i < PIXELS; i++) {
        uint64_t cell = (uint64_t)(i / PORTRAIT_SIDE / CELL * PORTRAIT_SIDE + i % PORTRAIT_SIDE / CELL);
        pixels[i] = (uint8_t)(random_key((uint64_t)identity, cell) % 2 * 110 + light + random_below(&noise, 80));
    }
    return (glia_pixels){pixels, PORTRAIT_SIDE, PORTRAIT_SIDE, 1};
}

void write_portrait(const char *folder, int identity, int number) {
    char path[256], file[32 + PIXELS];
    size_t header = (size_t)snprintf(file, sizeof file, "P5 %d %d 255\n", PORTRAIT_SIDE, PORTRAIT_SIDE);
    memcpy(file + header, portrait(identity, number).data, PIXELS);
    snprintf(path, sizeof path, "%s/id%d/%d.pgm", folder, identity, number);
    scratch_bytes(path, file, header + PIXELS);
}

void write_identities(const char *folder, int first, int count, int each) {
    for (int i = 0; i < count * each; i++)
        write_portrait(folder, first + i / each, i % each);
}
