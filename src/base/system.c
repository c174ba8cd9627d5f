#include "base/system.h"

#include "base/error.h"
#include "base/memory.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* What follows `label` on the first line of a file that starts with it. */
static bool read_line(const char *folder, const char *name, const char *label, char value[PATH_MAX]) {
    char path[2 * PATH_MAX], line[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strncmp(line, label, strlen(label)) == 0;
    if (file)
        fclose(file);
    if (found)
        snprintf(value, PATH_MAX, "%.*s", (int)(strcspn(line, "\n") - strlen(label)), line + strlen(label));
    return found;
}

/* 0 if the file is missing or holds a word, such as "max". */
static int64_t read_number(const char *folder, const char *name, const char *label) {
    char value[PATH_MAX];
    return read_line(folder, name, label, value) ? strtoll(value, NULL, 10) : 0;
}

/* The least that `limit` gives for this process's cgroup (version 2) and those above it. */
static int64_t cgroup_limit(int64_t (*limit)(const char *folder)) {
    char group[PATH_MAX] = "", folder[PATH_MAX + 16];
    read_line("/proc/self", "cgroup", "0::", group);
    for (int64_t least = INT64_MAX;;) {
        snprintf(folder, sizeof folder, "/sys/fs/cgroup%s", group);
        least = min64(least, limit(folder));
        char *slash = strrchr(group, '/');
        if (!slash)
            return least;
        *slash = '\0';
    }
}

/* Each limit also reads version 1's files, where a container mounts them. */
static int64_t processor_limit(const char *folder) {
    char value[PATH_MAX], *rest = NULL;
    int64_t quota, period;
    if (read_line(folder, "cpu.max", "", value)) {
        quota = strtoll(value, &rest, 10);
        period = strtoll(rest, NULL, 10);
    } else {
        quota = read_number(folder, "cpu/cpu.cfs_quota_us", "");
        period = read_number(folder, "cpu/cpu.cfs_period_us", "");
    }
    return quota > 0 && period > 0 ? divide_up(quota, period) : INT64_MAX;
}

static int64_t memory_limit(const char *folder) {
    int64_t limit = read_number(folder, "memory.max", "");
    if (limit > 0)
        return limit - read_number(folder, "memory.stat", "anon ");
    limit = read_number(folder, "memory/memory.limit_in_bytes", "");
    return limit > 0 ? limit - read_number(folder, "memory/memory.stat", "total_rss ") : INT64_MAX;
}

int glia_processors(void) {
    cpu_set_t allowed;
    int64_t count =
        sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&allowed);
    return (int)max64(1, min64(count, cgroup_limit(processor_limit)));
}

size_t glia_available_memory(void) {
    int64_t page = sysconf(_SC_PAGESIZE), bytes = read_number("/proc", "meminfo", "MemAvailable:") * 1024;
    bytes = min64(bytes > 0 ? bytes : sysconf(_SC_PHYS_PAGES) * page, cgroup_limit(memory_limit));
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < INT64_MAX)
        bytes = min64(bytes, (int64_t)limit.rlim_cur - read_number("/proc/self", "statm", "") * page);
    return (size_t)max64(bytes, 0);
}

double glia_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void *glia_allocate_large(size_t bytes, glia_error *error) {
    enum { LINE = 64, HUGE_PAGE = 2 << 20 };
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : LINE;
    void *memory = aligned_alloc(alignment, (size_t)round_up((int64_t)bytes + !bytes, (int64_t)alignment));
    if (!memory)
        glia_fail(error, GLIA_ERROR_MEMORY, "out of memory: %.0f MB more are needed", (double)bytes / 1e6);
    else if (alignment == HUGE_PAGE)
        madvise(memory, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}
