/* Counter-based random numbers and hashing. A stream is a pure function of its key, so any draw can be repeated on any
 * thread or device: key it by what it is for, such as random_key(random_key(seed, epoch), example). */
#ifndef GLIA_BASE_RANDOM_H
#define GLIA_BASE_RANDOM_H

#include "base/portable.h"

#include <math.h>
#include <stddef.h>
#include <stdint.h>

/* The finaliser of SplitMix64 (Steele, Lea and Flood, 2014). */
PORTABLE uint64_t random_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

/* 64 random bits for `counter` under `key`, which serve as a key in turn. */
PORTABLE uint64_t random_key(uint64_t key, uint64_t counter) {
    return random_mix(random_mix(key) + (counter + 1) * 0x9e3779b97f4a7c15ULL);
}

/* In [0, 1), from the top 24 bits. */
PORTABLE float random_unit(uint64_t bits) {
    return (float)(bits >> 40) * (1.0F / 16777216);
}

/* FNV-1a, for names and small records. */
PORTABLE uint64_t hash_bytes(uint64_t key, const void *bytes, size_t count) {
    uint64_t hash = key ^ 0xcbf29ce484222325ULL;
    for (size_t i = 0; i < count; i++) // NOLINTNEXTLINE(clang-analyzer-core.Undefined*): it cannot see a float's bytes
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3ULL;
    return random_mix(hash);
}

/* Start it as {key}. */
typedef struct {
    uint64_t key, counter;
} random_stream;

PORTABLE uint64_t random_next(random_stream *stream) {
    return random_key(stream->key, stream->counter++);
}

PORTABLE float random_uniform(random_stream *stream) {
    return random_unit(random_next(stream));
}

/* From 0 to limit - 1. */
PORTABLE uint64_t random_below(random_stream *stream, uint64_t limit) {
    return random_next(stream) % limit;
}

PORTABLE float random_normal(random_stream *stream) {
    uint64_t bits = random_next(stream);
    return sqrtf(-2 * logf(1 - random_unit(bits))) * cosf(6.28318531F * random_unit(bits << 24));
}

PORTABLE void random_shuffle(random_stream *stream, size_t *items, size_t count) {
    for (size_t i = count; i > 1; i--) {
        size_t j = random_below(stream, i), item = items[j];
        items[j] = items[i - 1];
        items[i - 1] = item;
    }
}

#endif
