#include "train/ranks.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/system.h"
#include "base/transport.h"

#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct ranks {
    const transport *via;
    void *state;
    int index, count;
    int *starts, *sizes; /* [count], for gathering */
    glia_monitor monitor;
    glia_error failure; /* sticks */
};

int glia_ranks_count(const ranks *r) {
    return r ? r->count : 1;
}

int glia_ranks_index(const ranks *r) {
    return r ? r->index : 0;
}

portion glia_ranks_part(const ranks *r, size_t count) {
    size_t parts = (size_t)glia_ranks_count(r), each = count / parts, more = count % parts;
    size_t i = (size_t)glia_ranks_index(r);
    return (portion){i * each + (i < more ? i : more), each + (i < more)};
}

/* ---- Exchanges ---- */

static bool is_sound(const ranks *r, glia_error *error) {
    if (r->failure.status && error)
        *error = r->failure;
    return !r->failure.status;
}

bool glia_ranks_advance(ranks *r, bool wait, glia_error *error) {
    if (!r->failure.status)
        r->via->advance(r->state, wait, &r->failure);
    return is_sound(r, error);
}

bool glia_ranks_start_sum(ranks *r, const float *own, float *sums, size_t count, glia_error *error) {
    if (!r->failure.status)
        r->via->start_sum(r->state, own, sums, count, &r->failure);
    return is_sound(r, error);
}

bool glia_ranks_follow(ranks *r, void *values, size_t bytes, glia_error *error) {
    if (r && !r->failure.status)
        r->via->start_copy(r->state, values, bytes, &r->failure);
    return !r || glia_ranks_advance(r, true, error);
}

bool glia_ranks_follow_json(ranks *r, json_t **json, glia_error *error) {
    if (!r)
        return true;
    char *text = leads(r) ? glia_json_dump(*json, 0, error) : NULL;
    size_t length = text ? strlen(text) : 0;
    bool ok = (text || !leads(r)) && glia_ranks_follow(r, &length, sizeof length, error) &&
              (text || (text = glia_allocate(length, 1, error))) && glia_ranks_follow(r, text, length, error) &&
              (leads(r) || (*json = glia_json_parse(text, length, error)));
    free(text);
    return ok;
}

bool glia_ranks_follow_store(ranks *r, glia_store *store, bool buffers_only, glia_error *error) {
    void *values = NULL;
    size_t capacity = 0;
    bool ok = true;
    for (size_t i = 0; r && ok && i < glia_store_count(store); i++) {
        glia_entry entry = glia_store_entry(store, i);
        if (buffers_only && entry.role != GLIA_BUFFER)
            continue;
        size_t bytes = (size_t)glia_shape_count(entry.shape) * glia_type_size(entry.type);
        ok = glia_grow(&values, &capacity, bytes + 1, 1, error) &&
             (!leads(r) || glia_store_read(store, entry.name, values, bytes, error)) &&
             glia_ranks_follow(r, values, bytes, error) &&
             (leads(r) || glia_store_write(store, entry.name, (glia_array){entry.type, entry.shape, values}, error));
    }
    free(values);
    return ok;
}

/* `sizes` are each rank's bytes, or NULL if all have `each`. */
static bool gather(ranks *r, void *whole, const size_t *sizes, size_t each, glia_error *error) {
    size_t start = 0;
    for (int i = 0; i < r->count; i++) {
        size_t words = (sizes ? sizes[i] : each) / 4;
        if (start + words > INT_MAX)
            return glia_fail(error, GLIA_ERROR_UNSUPPORTED, "the ranks cannot gather more than 8 GB at once");
        r->starts[i] = (int)start;
        r->sizes[i] = (int)words;
        start += words;
    }
    if (!r->failure.status)
        r->via->start_gather(r->state, whole, r->starts, r->sizes, &r->failure);
    return glia_ranks_advance(r, true, error);
}

void *glia_ranks_collect(ranks *r, const void *own, size_t bytes, glia_error *error) {
    char *all = glia_allocate((size_t)glia_ranks_count(r), bytes, error);
    if (all)
        memcpy(all + (size_t)glia_ranks_index(r) * bytes, own, bytes);
    if (all && (!r || gather(r, all, NULL, bytes, error)))
        return all;
    free(all);
    return NULL;
}

bool glia_ranks_gather(ranks *r, void *whole, size_t bytes, glia_error *error) {
    size_t *sizes = r ? glia_ranks_collect(r, &bytes, sizeof bytes, error) : NULL;
    bool ok = !r || (sizes && gather(r, whole, sizes, 0, error));
    free(sizes);
    return ok;
}

/* ---- Joining and leaving ---- */

/* As Open MPI's, MPICH's and Slurm's launchers tell it. A batch script outside srun has no step, so it is alone. */
static long launched_count(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    const char *wanted = getenv("GLIA_MPI"), *count = NULL;
    for (size_t i = 0; !count && i < COUNT_OF(names); i++)
        count = getenv(names[i]);
    return count && !(wanted && !strcmp(wanted, "0")) ? strtol(count, NULL, 10) : 1;
}

static bool watch(const glia_event *event, void *user) {
    ranks *r = user;
    return glia_ranks_advance(r, false, NULL) &&
           (!leads(r) || !r->monitor.callback || r->monitor.callback(event, r->monitor.user));
}

/* Unless told otherwise, mpirun ties a rank to one core or socket even if it has the host to itself. That is undone. */
static bool share_host(ranks *r, int *threads, glia_error *error) {
    struct {
        cpu_set_t processors;
        char host[HOST_NAME_MAX];
    } place = {0}, *all;
    if (getenv("OMPI_MCA_orte_bound_at_launch") && !getenv("OMPI_MCA_hwloc_base_binding_policy") &&
        !getenv("OMPI_MCA_rmaps_base_mapping_policy") &&
        sched_getaffinity(getppid(), sizeof place.processors, &place.processors) == 0)
        sched_setaffinity(0, sizeof place.processors, &place.processors);
    sched_getaffinity(0, sizeof place.processors, &place.processors);
    gethostname(place.host, sizeof place.host);
    if (!(all = glia_ranks_collect(r, &place, sizeof place, error)))
        return false;
    int sharing = 1;
    for (int i = 0; i < r->count; i++)
        sharing += i != r->index && !memcmp(&all[i], &place, sizeof place);
    free(all);
    *threads = *threads ? *threads : (int)max64(1, glia_processors() / sharing);
    return true;
}

bool glia_ranks_join(ranks **joined, glia_options *options, glia_error *error) {
    long launched = launched_count();
    if (launched <= 1)
        return true;
    void *module = dlopen("libglia-mpi-" GLIA_VERSION ".so", RTLD_NOW | RTLD_GLOBAL); /* never unloaded */
    const transport *via = module ? dlsym(module, "glia_module_transport") : NULL;
    if (!via)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                         "cannot share the run among the launcher's %ld processes: %s; it needs glia's MPI module, "
                         "which is built where MPI is installed. With GLIA_MPI=0 each trains on its own",
                         launched, dlerror());
    ranks *r = glia_allocate(1, sizeof *r, error);
    if (!r || !(r->state = via->join(&r->index, &r->count, error))) {
        free(r);
        return false;
    }
    *joined = r;
    r->via = via;
    r->monitor = options->monitor;
    options->monitor = (glia_monitor){watch, r};
    if (r->count != launched)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                         "the launcher started %ld processes, but MPI joins %d; use that MPI's own mpirun, or srun "
                         "--mpi=pmix",
                         launched, r->count);
    return (r->starts = glia_allocate((size_t)r->count, sizeof(int), error)) &&
           (r->sizes = glia_allocate((size_t)r->count, sizeof(int), error)) && share_host(r, &options->threads, error);
}

void glia_ranks_abandon(ranks *r, const glia_error *failure) {
    if (!r->failure.status)
        r->failure = *failure;
    r->via->leave(r->state, &r->failure);
}

bool glia_ranks_leave(ranks *r, bool ok, glia_error *error) {
    if (!r)
        return ok;
    int32_t *done = ok ? glia_ranks_collect(r, &(int32_t){0}, sizeof *done, error) : NULL;
    if (!done && error->status == GLIA_ERROR_CANCELLED)
        is_sound(r, error); /* another rank's failure comes as a cancellation */
    r->via->leave(r->state, done ? NULL : error);
    r->via->free(r->state);
    ok = done != NULL;
    free(done);
    free(r->starts);
    free(r->sizes);
    free(r);
    return ok;
}
