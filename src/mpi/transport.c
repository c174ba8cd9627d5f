/* The transport over MPI. A rank that fails sends its error to rank 0, which passes it on, and every wait also listens
 * for that. So all ranks reach MPI_Finalize, and none has to be killed. */
#include "base/transport.h"

#include "base/error.h"
#include "base/memory.h"

#include <mpi.h>
#include <stdlib.h>

enum { LONGEST = 1 << 28 }; /* items in one exchange, since MPI counts in ints */

typedef struct {
    int rank, count;
    bool left;
    char host[MPI_MAX_PROCESSOR_NAME];
    glia_error heard;
    MPI_Request *requests; /* the first listens for a failure; the rest are exchanges, oldest first */
    size_t request_count, request_capacity;
} world;

static void leave(void *state, const glia_error *failure) {
    world *w = state;
    if (w->left)
        return;
    w->left = true;
    if (failure && w->rank && failure != &w->heard) {
        glia_error told = *failure;
        glia_error_prefix(&told, "rank %d on %s", w->rank, w->host);
        MPI_Send(&told, sizeof told, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    for (int to = 1; failure && !w->rank && to < w->count; to++)
        MPI_Send(failure, sizeof *failure, MPI_BYTE, to, 0, MPI_COMM_WORLD);
    if (w->requests[0] != MPI_REQUEST_NULL) {
        MPI_Cancel(w->requests);
        MPI_Wait(w->requests, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
}

static void free_world(void *state) {
    world *w = state;
    free(w ? w->requests : NULL);
    free(w);
}

/* An error of MPI's own ends the job with MPI's message, which is its default. */
static void *join(int *rank, int *count, glia_error *error) {
    int started, provided, length;
    MPI_Initialized(&started);
    if (started) {
        glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                  "this process has started MPI already, and that can be done only once");
        return NULL;
    }
    world *w = glia_allocate(1, sizeof *w, error);
    if (!w || !glia_grow(&w->requests, &w->request_capacity, ++w->request_count, sizeof(MPI_Request), error)) {
        free_world(w);
        return NULL;
    }
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &w->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &w->count);
    MPI_Get_processor_name(w->host, &length);
    MPI_Irecv(&w->heard, sizeof w->heard, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, w->requests);
    *rank = w->rank;
    *count = w->count;
    return w;
}

static MPI_Request *add_request(world *w, glia_error *error) {
    if (glia_grow(&w->requests, &w->request_capacity, w->request_count + 1, sizeof(MPI_Request), error))
        return &w->requests[w->request_count++];
    leave(w, error);
    return NULL;
}

static bool start_sum(void *state, const float *own, float *sums, size_t count, glia_error *error) {
    for (size_t at = 0; at < count; at += LONGEST) {
        MPI_Request *request = add_request(state, error);
        if (!request)
            return false;
        MPI_Iallreduce(own + at, sums + at, (int)min64(LONGEST, (int64_t)(count - at)), MPI_FLOAT, MPI_SUM,
                       MPI_COMM_WORLD, request);
    }
    return true;
}

static bool start_copy(void *state, void *values, size_t bytes, glia_error *error) {
    for (size_t at = 0; at < bytes; at += LONGEST) {
        MPI_Request *request = add_request(state, error);
        if (!request)
            return false;
        MPI_Ibcast((char *)values + at, (int)min64(LONGEST, (int64_t)(bytes - at)), MPI_BYTE, 0, MPI_COMM_WORLD,
                   request);
    }
    return true;
}

static bool start_gather(void *state, void *words, const int *starts, const int *sizes, glia_error *error) {
    MPI_Request *request = add_request(state, error);
    if (request)
        MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, words, sizes, starts, MPI_INT32_T, MPI_COMM_WORLD, request);
    return request != NULL;
}

static bool advance(void *state, bool wait, glia_error *error) {
    world *w = state;
    for (int done = 1, which = MPI_UNDEFINED; done;) {
        while (w->request_count > 1 && w->requests[w->request_count - 1] == MPI_REQUEST_NULL)
            w->request_count--;
        if (wait && w->request_count > 1)
            MPI_Waitany((int)w->request_count, w->requests, &which, MPI_STATUS_IGNORE);
        else
            MPI_Testany((int)w->request_count, w->requests, &which, &done, MPI_STATUS_IGNORE);
        if (done && which == 0) {
            leave(w, &w->heard);
            *error = w->heard;
            return false;
        }
    }
    return true;
}

GLIA_API const transport glia_module_transport = {join,    start_sum, start_copy, start_gather,
                                                  advance, leave,     free_world};
