#include "graph/store.h"

#include "base/error.h"
#include "base/shape.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 4096 };

struct glia_store {
    const backend *device;
    uint64_t seed;
    _Atomic uint64_t serial;
    pthread_mutex_t lock; /* over the entries' `order` and `data`, which the first plan to use them sets */
    region memory;
    store_entry **entries;
    size_t count, capacity;
    store_entry *buckets[BUCKETS];
};

glia_store *glia_store_open(const backend *device, uint64_t seed, glia_error *error) {
    glia_store *store = glia_allocate(1, sizeof *store, error);
    if (!store)
        return NULL;
    store->device = device;
    store->seed = seed;
    pthread_mutex_init(&store->lock, NULL);
    return store;
}

void glia_store_free(glia_store *store) {
    if (!store)
        return;
    for (size_t i = 0; i < store->count; i++)
        store->device->release(store->entries[i]->data);
    pthread_mutex_destroy(&store->lock);
    glia_region_free(&store->memory);
    free(store->entries);
    free(store);
}

const backend *glia_store_backend(const glia_store *store) {
    return store->device;
}

uint64_t glia_store_next_serial(glia_store *store) {
    return ++store->serial;
}

static size_t bucket_of(const char *name) {
    return hash_bytes(0, name, strlen(name)) % BUCKETS;
}

static store_entry *find(const glia_store *store, const char *name) {
    store_entry *entry = store && name ? store->buckets[bucket_of(name)] : NULL;
    while (entry && strcmp(entry->about.name, name) != 0)
        entry = entry->next;
    return entry;
}

size_t glia_store_count(const glia_store *store) {
    return store ? store->count : 0;
}

glia_entry glia_store_entry(const glia_store *store, size_t index) {
    return index < glia_store_count(store) ? store->entries[index]->about : (glia_entry){0};
}

bool glia_store_find(const glia_store *store, const char *name, glia_entry *entry) {
    const store_entry *found = find(store, name);
    if (found && entry)
        *entry = found->about;
    return found;
}

static store_entry *find_or_make(glia_store *store, glia_entry about, glia_error *error) {
    store_entry *entry = find(store, about.name);
    if (entry && entry->about.type == about.type && glia_shape_equal(entry->about.shape, about.shape))
        return entry;
    if (entry) {
        glia_fail(error, GLIA_ERROR_ARGUMENT, "\"%s\" is %s %s in the store, not %s %s", about.name,
                  glia_type_name(entry->about.type), glia_shape_text(entry->about.shape).text,
                  glia_type_name(about.type), glia_shape_text(about.shape).text);
        return NULL;
    }
    if (!store || !about.name || !glia_type_size(about.type) || glia_shape_count(about.shape) == GLIA_FREE) {
        glia_fail(error, GLIA_ERROR_ARGUMENT, "\"%s\" needs a store, a type and a fixed shape, not %s",
                  about.name ? about.name : "", glia_shape_text(about.shape).text);
        return NULL;
    }
    if (!glia_grow(&store->entries, &store->capacity, store->count + 1, sizeof(store_entry *), error))
        return NULL;
    if (!(entry = glia_region_allocate(&store->memory, 1, sizeof *entry)) ||
        !(about.name = glia_region_format(&store->memory, "%s", about.name))) {
        glia_fail_memory(error);
        return NULL;
    }
    store_entry **bucket = &store->buckets[bucket_of(about.name)];
    const char *filter = about.shape.rank == 4 ? store->device->filter_order : NULL;
    *entry = (store_entry){
        .about = about, .order = filter ? glia_order(filter) : glia_row_major(about.shape.rank), .next = *bucket};
    return *bucket = store->entries[store->count++] = entry;
}

store_entry *glia_store_declare(glia_store *store, glia_entry about, glia_init init, uint64_t graph, bool *named_before,
                                glia_error *error) {
    pthread_mutex_lock(&store->lock);
    store_entry *entry = find_or_make(store, about, error);
    if (entry) {
        *named_before = entry->newest_graph >= graph;
        entry->init = entry->newest_graph ? entry->init : init;
        entry->newest_graph = *named_before ? entry->newest_graph : graph;
        entry->about.role = about.role;
    }
    pthread_mutex_unlock(&store->lock);
    return entry;
}

static size_t bytes_of(const store_entry *entry) {
    return (size_t)glia_shape_count(entry->about.shape) * glia_type_size(entry->about.type);
}

static view view_in(const store_entry *entry, const void *data, axis_order order) {
    view v = {.data = (void *)data, .type = entry->about.type, .shape = entry->about.shape};
    glia_dense_strides(v.shape, order, v.strides);
    return v;
}

static void initialise(const glia_store *store, const store_entry *entry, void *values) {
    random_stream random = {hash_bytes(store->seed, entry->about.name, strlen(entry->about.name))};
    glia_init init = entry->init;
    if (entry->about.type != GLIA_FLOAT32) {
        memset(values, 0, bytes_of(entry));
        return;
    }
    for (int64_t i = 0, count = glia_shape_count(entry->about.shape); i < count; i++)
        ((float *)values)[i] = init.scale * (init.distribution == GLIA_INIT_NORMAL    ? random_normal(&random)
                                             : init.distribution == GLIA_INIT_UNIFORM ? 2 * random_uniform(&random) - 1
                                                                                      : 1);
}

/* Moves values that lie in `order` into an entry's memory, or out of it. */
static bool transfer(glia_store *store, store_entry *entry, void *values, axis_order order, bool inward,
                     glia_error *error) {
    const backend *device = store->device;
    size_t bytes = bytes_of(entry);
    void *memory = entry->data ? entry->data : device->allocate(bytes, error);
    void *staged = !memory || device->shares_memory ? memory : glia_allocate(bytes, 1, error);
    view own = view_in(entry, staged, entry->order), plain = view_in(entry, values, order);
    bool ok = staged && (inward || staged == memory || device->download(staged, memory, bytes, error));
    if (ok && bytes)
        glia_copy_view(inward ? &own : &plain, inward ? &plain : &own);
    ok = ok && (!inward || staged == memory || device->upload(memory, staged, bytes, error));
    if (staged != memory)
        free(staged);
    if (ok)
        entry->data = memory;
    else if (!entry->data)
        device->release(memory);
    return ok;
}

bool glia_store_read(glia_store *store, const char *name, void *values, size_t bytes, glia_error *error) {
    store_entry *entry = find(store, name);
    if (!entry)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "the store has no \"%s\"", name ? name : "");
    if (bytes != bytes_of(entry))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "\"%s\" takes %zu bytes, not %zu", name, bytes_of(entry), bytes);
    pthread_mutex_lock(&store->lock);
    if (!entry->data)
        initialise(store, entry, values);
    bool ok = !entry->data || transfer(store, entry, values, glia_row_major(entry->about.shape.rank), false, error);
    pthread_mutex_unlock(&store->lock);
    return ok;
}

bool glia_store_write(glia_store *store, const char *name, glia_array values, glia_error *error) {
    store_entry *entry = find_or_make(store, (glia_entry){name, values.type, values.shape, GLIA_BUFFER}, error);
    if (entry && !values.data && bytes_of(entry))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "no values were given for \"%s\"", name);
    return entry && transfer(store, entry, (void *)values.data, glia_row_major(values.shape.rank), true, error);
}

static bool rearrange(glia_store *store, store_entry *entry, axis_order order, glia_error *error) {
    const backend *device = store->device;
    store_entry moved = *entry;
    moved.order = order;
    if (entry->data && !glia_is_dense(entry->about.shape, view_in(entry, NULL, entry->order).strides, order)) {
        void *values = device->shares_memory ? entry->data : glia_allocate(bytes_of(entry), 1, error);
        moved.data = NULL;
        bool ok = values && (values == entry->data || device->download(values, entry->data, bytes_of(entry), error)) &&
                  transfer(store, &moved, values, entry->order, true, error);
        if (values != entry->data)
            free(values);
        if (!ok)
            return false;
        device->release(entry->data);
    }
    entry->order = moved.order;
    entry->data = moved.data;
    entry->settled = true;
    return true;
}

bool glia_store_arrange(glia_store *store, store_entry *entry, axis_order *order, glia_error *error) {
    pthread_mutex_lock(&store->lock);
    bool ok = entry->settled || rearrange(store, entry, *order, error);
    *order = ok ? entry->order : *order;
    pthread_mutex_unlock(&store->lock);
    return ok;
}

void *glia_store_memory(glia_store *store, store_entry *entry, glia_error *error) {
    pthread_mutex_lock(&store->lock);
    void *values = entry->data ? NULL : glia_allocate(bytes_of(entry), 1, error);
    if (values) {
        initialise(store, entry, values);
        transfer(store, entry, values, glia_row_major(entry->about.shape.rank), true, error);
        free(values);
    }
    void *memory = entry->data;
    pthread_mutex_unlock(&store->lock);
    return memory;
}
