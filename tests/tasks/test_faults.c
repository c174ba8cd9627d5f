/* Fails each allocation and each write in turn, over training, saving, loading, scoring and predicting. A call may get
 * by without what it was refused, but then its result must be whole. Otherwise it must give an error, and never leak.
 *
 * The program replaces the C library's functions, so the faults reach every library in it. */
#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glia/glia.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef enum { NOTHING, ALLOCATIONS, WRITES } fault_kind;

static thread_local struct {
    fault_kind kind;
    long count, failing; /* with `failing` at 0, events are only counted */
} fault;

static _Atomic long live_blocks;

/* These run before a sanitizer is ready. */
#define EARLY __attribute__((no_sanitize("address", "undefined")))
#define REPLACEMENT __attribute__((visibility("default"))) EARLY

static EARLY bool strikes(fault_kind kind) {
    if (fault.kind != kind || ++fault.count != fault.failing)
        return false;
    errno = kind == WRITES ? ENOSPC : ENOMEM;
    return true;
}

/* ---- Allocations. Under AddressSanitizer its own allocator serves them and finds the leaks. ---- */

void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size), *__libc_realloc(void *block, size_t size),
    *__libc_memalign(size_t alignment, size_t size), __libc_free(void *block);
__attribute__((weak)) void *__interceptor_malloc(size_t size), *__interceptor_calloc(size_t count, size_t size),
    *__interceptor_realloc(void *block, size_t size), *__interceptor_memalign(size_t alignment, size_t size),
    __interceptor_free(void *block);

#define REAL(name) (__interceptor_##name ? __interceptor_##name : __libc_##name)

static EARLY void *counted(void *block) {
    live_blocks += block != NULL;
    return block;
}

REPLACEMENT void *malloc(size_t size) {
    return strikes(ALLOCATIONS) ? NULL : counted(REAL(malloc)(size));
}

REPLACEMENT void *calloc(size_t count, size_t size) {
    return strikes(ALLOCATIONS) ? NULL : counted(REAL(calloc)(count, size));
}

REPLACEMENT void *realloc(void *block, size_t size) {
    return !block ? malloc(size) : strikes(ALLOCATIONS) ? NULL : REAL(realloc)(block, size);
}

REPLACEMENT void *aligned_alloc(size_t alignment, size_t size) {
    return strikes(ALLOCATIONS) ? NULL : counted(REAL(memalign)(alignment, size));
}

REPLACEMENT int posix_memalign(void **block, size_t alignment, size_t size) {
    return (*block = aligned_alloc(alignment, size)) ? 0 : ENOMEM;
}

REPLACEMENT void free(void *block) {
    live_blocks -= block != NULL;
    REAL(free)(block);
}

/* LeakSanitizer excuses the dynamic loader's own memory only when the loader calls it directly. */
const char *__lsan_default_suppressions(void);
REPLACEMENT const char *__lsan_default_suppressions(void) {
    return "leak:ld-linux";
}

/* ---- Writes ---- */

/* A file may fail to open, or open on a disk that is full. */
REPLACEMENT FILE *fopen(const char *path, const char *mode) {
    static FILE *(*real)(const char *, const char *);
    real = real ? real : dlsym(RTLD_NEXT, "fopen");
    bool writes = *mode != 'r';
    FILE *file = writes && strikes(WRITES) ? NULL : real(path, mode);
    if (file && writes && strikes(WRITES)) {
        int full = open("/dev/full", O_WRONLY);
        dup2(full, fileno(file));
        close(full);
    }
    return file;
}

/* Waiting for the disk would prove nothing here. */
REPLACEMENT int fsync(int descriptor) {
    (void)descriptor;
    return strikes(WRITES) ? -1 : 0;
}

REPLACEMENT int rename(const char *from, const char *to) {
    return strikes(WRITES) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

REPLACEMENT int mkdir(const char *path, mode_t mode) {
    return strikes(WRITES) ? -1 : mkdirat(AT_FDCWD, path, mode);
}

/* ---- Scenarios. Each gives a number that a whole result has, or NaN with an error. ---- */

typedef struct scenario {
    double (*run)(const struct scenario *s, glia_error *error);
    const char *task, *network;
    const char *settings[5];
    const char *data;
    long spared; /* allocations that are passed over after each that fails, to save time */
} scenario;

static double take_number(glia_summary *summary, const char *key) {
    double value = summary ? glia_summary_number(summary, key) : NAN;
    glia_summary_free(summary);
    return value;
}

static double take_hash(glia_summary *summary) {
    const char *json = summary ? glia_summary_json(summary) : NULL;
    double hash = json ? (double)hash_bytes(0, json, strlen(json)) : NAN;
    glia_summary_free(summary);
    return hash;
}

static double hash_file(const char *path) {
    static char bytes[1 << 16];
    int descriptor = open(path, O_RDONLY);
    ssize_t size = read(descriptor, bytes, sizeof bytes);
    close(descriptor);
    return size > 0 ? (double)hash_bytes(0, bytes, (size_t)size) : -1;
}

static double train(const scenario *s, glia_error *error) {
    glia_training training = {.task = s->task, .data = s->data, .network = s->network, .run = "out"};
    glia_summary *summary = glia_train(training, (glia_options){s->settings, 1}, error);
    glia_summary_free(summary);
    return summary ? hash_file("out/model.safetensors") : NAN;
}

static double evaluate(const scenario *s, glia_error *error) {
    return take_number(glia_evaluate("model", s->data, (glia_options){.threads = 1}, error), "examples");
}

static double describe(const scenario *s, glia_error *error) {
    (void)s;
    return take_hash(glia_info("model", (glia_options){.threads = 1}, error));
}

static double describe_network(const scenario *s, glia_error *error) {
    return take_hash(glia_info(s->network, (glia_options){.threads = 1}, error));
}

static double predict_file(const scenario *s, glia_error *error) {
    glia_prediction prediction = {(const char *[]){s->data, NULL}, "out.csv"};
    double failed = take_number(glia_predict_files("model", prediction, (glia_options){.threads = 1}, error), "failed");
    if (failed > 0) /* the fault struck one input, and the call has said so */
        *error = (glia_error){.status = GLIA_ERROR_MEMORY, .message = "an input has no answer"};
    return failed == 0 ? hash_file("out.csv") : NAN;
}

static double predict_from_memory(const scenario *s, glia_error *error) {
    (void)s;
    glia_pixels picture = {(uint8_t[]){1, 90, 200, 30}, 2, 2, 1};
    glia_rows row = {(const char *[]){"x", "day", "city", "kind", "y"}, 5,
                     (const char *[]){"3", "2020-01-02", "oslo", "a", "1"}, 1};
    glia_model *model = glia_model_load("model", (glia_model_options){0}, error);
    glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){1}, error) : NULL;
    const glia_answer *answer = !predictor ? NULL
                                : !strcmp(glia_model_input(model), "text")
                                    ? glia_predict_texts(predictor, SETTINGS("a b"), 1, error)
                                : glia_model_column_count(model) ? glia_predict_rows(predictor, row, error)
                                                                 : glia_predict_pixels(predictor, &picture, 1, error);
    double value = answer ? answer->value + answer->score : NAN;
    glia_predictor_free(predictor);
    glia_model_free(model);
    return value;
}

/* ---- The loop ---- */

static int remove_output(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    if (strstr(path, ".partial"))
        fail_msg("%s was left behind", path);
    return strncmp(path, "./out", 5) == 0 ? remove(path) : 0;
}

static int lowest_free_descriptor(void) {
    int descriptor = dup(STDIN_FILENO);
    close(descriptor);
    return descriptor;
}

static double attempt(const scenario *s, fault_kind kind, long failing, glia_error *error) {
    long blocks = live_blocks;
    int descriptor = lowest_free_descriptor();
    *error = (glia_error){0};
    fault.count = 0;
    fault.failing = failing;
    fault.kind = kind;
    double value = s->run(s, error);
    fault.kind = NOTHING;
    if (failing && ((live_blocks != blocks && !__interceptor_free) || lowest_free_descriptor() != descriptor))
        fail_msg("fault %ld leaked %ld blocks or a file: %s", failing, live_blocks - blocks, error->message);
    assert_int_equal(nftw(".", remove_output, 8, FTW_DEPTH), 0);
    return value;
}

static void fail_each(const scenario *s, fault_kind kind) {
    glia_error error;
    double whole = attempt(s, kind, 0, &error);
    assert_ok(!isnan(whole), error);
    attempt(s, kind, 0, &error); /* whatever is loaded once is now loaded, so this count will repeat */
    long events = fault.count, errors = 0;
    long stride = (1 + s->spared) * (__interceptor_free ? 7 : 1); /* a sanitizer makes each attempt far slower */
    for (long failing = 1; failing <= events; failing += kind == ALLOCATIONS ? stride : 1) {
        double value = attempt(s, kind, failing, &error);
        errors += isnan(value) != 0;
        if (isnan(value) ? error.status == GLIA_OK || !*error.message : value != whole)
            fail_msg("fault %ld of %ld gave %g in place of %g, with the message \"%s\"", failing, events, value, whole,
                     error.message);
    }
    assert_true(errors > 0);
}

static const char *write_table(void) {
    FILE *file = fopen("t.csv", "w");
    fputs("Title\nid,x,day,city,kind,y\n,,,\"junk, row\",,\n", file);
    for (int i = 0; i < 24; i++)
        fprintf(file, "%d,%.0d,2020-01-%02d,%s,%c,%d\n", i, i % 7, 1 + i,
                i % 3   ? "Oslo"
                : i % 2 ? "Rome"
                        : "ROME",
                "ab"[i / 2 % 2], i * i % 11);
    assert_int_equal(fclose(file), 0);
    return "t.csv";
}

static void survive(scenario s) {
    glia_error error = {0};
    assert_ok(!isnan(train(&s, &error)), error);
    assert_int_equal(rename("out", "model"), 0);
    double (*const runs[])(const scenario *, glia_error *) = {train, predict_file, predict_from_memory, evaluate,
                                                              describe};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        s.run = runs[i];
        fail_each(&s, ALLOCATIONS);
        if (s.run == train || s.run == predict_file)
            fail_each(&s, WRITES);
    }
}

static void an_exact_regression_survives_every_fault(void **) {
    survive((scenario){NULL, "regress", "linear", .data = write_table()});
}

static void a_trained_classifier_survives_every_fault(void **) {
    survive((scenario){NULL, "classify", "mlp", {"target=kind", "hidden=3", "epochs=1", "bins=2"}, write_table()});
}

static void a_picture_classifier_survives_every_fault(void **) {
    toy_class("pictures", "red", 1, 3);
    toy_class("pictures", "blue", 4, 3);
    survive((scenario){NULL, "classify", "lenet5", {"epochs=1", "width=0.1", "size=16", "batch=4"}, "pictures"});
}

static void the_text_tasks_survive_faults(void **) {
    static const char *const cases[][4] = {
        {"classify", "text-cnn", "windows=2", "__label__x a b\n__label__y __label__X b\n__label__y c\n__label__x a\n"},
        {"tag", "cnn-crf", "layers=1", "a/B-X b/I-X\nb/O\nc/I-X a/O\na/O\n"},
        {"translate", "attention", "layers=1", "a b\tb\nb a\ta\nc\tc\na\ta\nb\n"},
        {"embed", "glove", "window=2", "a b c d\nd c e a\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *c = cases[i];
        int spared = strcmp(c[0], "translate") ? 16 : 67;
        survive((scenario){NULL, c[0], c[1], {"epochs=1", "width=0.02", c[2]}, scratch_text("a.txt", c[3]), spared});
        assert_int_equal(rename("model", "out"), 0);
        assert_int_equal(nftw(".", remove_output, 8, FTW_DEPTH), 0);
    }
}

static void a_networks_description_is_whole_or_an_error(void **) {
    fail_each(&(scenario){describe_network, .network = "logistic"}, ALLOCATIONS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_exact_regression_survives_every_fault, enter_scratch, leave_scratch),
        cmocka_unit_test_setup_teardown(a_trained_classifier_survives_every_fault, enter_scratch, leave_scratch),
        scratch_test(a_picture_classifier_survives_every_fault),
        scratch_test(the_text_tasks_survive_faults),
        scratch_test(a_networks_description_is_whole_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
