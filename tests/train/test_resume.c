/* Whatever stops a run, what it saved is whole, and going on gives the bytes of an unbroken run. */
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"

#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Four steps an epoch, with augmentation, dropout and batch norm. */
#define RECIPE "batch=8", "width=0.25", "dropout=0.2", "mirror=1"

static glia_training run_in(const char *run, bool resume) {
    return (glia_training){"classify", "toy", .run = run, .resume = resume};
}

static int set_up(void **state) {
    enter_scratch(state);
    toy_folder("toy", 12);
    toy_train(run_in("unbroken", false), SETTINGS(RECIPE, "epochs=3"), NULL);
    return 0;
}

/* The best epoch may be an early one, so the last weights and the optimiser's state are compared too. */
static void assert_as_unbroken(const char *run) {
    char path[64];
    snprintf(path, sizeof path, "%s/model.safetensors", run);
    assert_true(toy_same_files(path, "unbroken/model.safetensors"));
    snprintf(path, sizeof path, "%s/state.safetensors", run);
    size_t size, expected_size;
    uint64_t header, expected_header;
    char *bytes = toy_read(path, &size), *expected = toy_read("unbroken/state.safetensors", &expected_size);
    memcpy(&header, bytes, 8);
    memcpy(&expected_header, expected, 8);
    assert_int_equal(size - header, expected_size - expected_header);
    assert_memory_equal(bytes + 8 + header, expected + 8 + expected_header, size - 8 - header);
    free(bytes);
    free(expected);
}

static void stop(glia_training training, const char *const *settings, int step) {
    glia_error error = {0};
    transcript said = {.stop_at = step};
    assert_null(glia_train(training, toy_options(settings, &said), &error));
    assert_int_equal(error.status, GLIA_ERROR_CANCELLED);
    assert_contains(error.message, "--resume");
}

static void the_same_seed_gives_the_same_bytes_and_another_does_not(void **) {
    toy_train(run_in("again", false), SETTINGS(RECIPE, "epochs=3"), NULL);
    assert_as_unbroken("again");
    toy_train(run_in("other", false), SETTINGS(RECIPE, "epochs=3", "seed=2"), NULL);
    float *ours = toy_weights("again", "fc.weight", NULL), *theirs = toy_weights("other", "fc.weight", NULL);
    assert_memory_not_equal(ours, theirs, 16);
    free(ours);
    free(theirs);
}

static void cancelling_saves_a_usable_model_and_resumes_exactly(void **) {
    stop(run_in("stopped", false), SETTINGS(RECIPE, "epochs=3"), 2);
    assert_true(toy_score("stopped", "toy", "examples") == 36);
    stop(run_in("stopped", true), NULL, 2); /* at an epoch's last step */
    stop(run_in("stopped", true), SETTINGS(RECIPE, "epochs=3"), 5);
    transcript said = {0};
    toy_train((glia_training){.run = "stopped", .resume = true}, NULL, &said);
    assert_int_equal(said.steps, 3);
    assert_as_unbroken("stopped");
}

static bool die_after_steps(const glia_event *event, void *user) {
    if (event->kind == GLIA_EVENT_PROGRESS && --*(int *)user == 0)
        raise(SIGKILL);
    return true;
}

/* The child is killed at a progress event or, with `file_limit`, by the system in the middle of a write. */
static void kill_child(const char *run, bool resume, int events, rlim_t file_limit) {
    pid_t child = fork();
    if (child == 0) {
        glia_options options = toy_options(SETTINGS(RECIPE, "epochs=3", "checkpoint=0"), NULL);
        options.monitor = (glia_monitor){die_after_steps, &events};
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_limit, file_limit});
        glia_train(run_in(run, resume), options, NULL);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
}

static rlim_t between_model_and_state(void) {
    size_t size;
    free(toy_read("unbroken/model.safetensors", &size));
    return size + 1000;
}

static void a_killed_run_resumes_exactly(void **) {
    kill_child("killed", false, 1, RLIM_INFINITY); /* while reading */
    kill_child("killed", true, -1, between_model_and_state());
    kill_child("killed", true, 8, RLIM_INFINITY);
    kill_child("killed", true, -1, between_model_and_state());
    transcript said = {0};
    toy_train(run_in("killed", true), NULL, &said);
    assert_in_range(said.steps, 1, 11); /* the timer saved in the middle of an epoch */
    assert_as_unbroken("killed");
    glob_t partial;
    assert_int_equal(glob("killed/*.partial", 0, NULL, &partial), GLOB_NOMATCH);
}

static void a_full_disk_is_an_error_that_leaves_the_last_checkpoint_whole(void **) {
    stop(run_in("full", false), SETTINGS(RECIPE, "epochs=3"), 6);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){between_model_and_state(), usual.rlim_max});
    glia_error error = {0};
    glia_summary *summary = glia_train(run_in("full", true), toy_options(NULL, NULL), &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_DFL);
    assert_null(summary);
    assert_contains(error.message, "cannot write full/state.safetensors");
    toy_train(run_in("full", true), NULL, NULL);
    assert_as_unbroken("full");
}

static void more_epochs_extend_a_finished_run(void **) {
    transcript said = {0};
    toy_train(run_in("longer", false), SETTINGS(RECIPE, "epochs=2", "schedule=none", "warmup=0"), NULL);
    toy_train(run_in("longer", true), NULL, &said);
    assert_int_equal(said.steps, 0);
    toy_refused(run_in("longer", true), SETTINGS("epochs=1"), GLIA_ERROR_ARGUMENT, "past epoch 1");
    toy_train(run_in("longer", true), SETTINGS("epochs=4"), &said);
    assert_int_equal(said.steps, 8);
    toy_train(run_in("long", false), SETTINGS(RECIPE, "epochs=4", "schedule=none", "warmup=0"), NULL);
    assert_true(toy_same_files("longer/model.safetensors", "long/model.safetensors"));
}

static void resuming_refuses_other_data_and_settings_and_changes_nothing(void **) {
    toy_folder("toy2", 12);
    char *before = toy_read("unbroken/settings.json", NULL);
    toy_refused((glia_training){"classify", "toy2", .run = "unbroken", .resume = true}, NULL, GLIA_ERROR_DATA,
                "not what unbroken was trained on");
    toy_refused(run_in("unbroken", true), SETTINGS("batch=4"), GLIA_ERROR_ARGUMENT, "batch 8, and cannot go on with 4");
    toy_refused(run_in("unbroken", false), NULL, GLIA_ERROR_IO, "--resume");
    toy_refused(run_in("nowhere", true), NULL, GLIA_ERROR_IO, "no run to resume");
    char *after = toy_read("unbroken/settings.json", NULL);
    assert_string_equal(before, after);
    free(before);
    free(after);
}

static bool try_second_run(const glia_event *event, void *user) {
    if (event->kind == GLIA_EVENT_EPOCH)
        glia_summary_free(glia_train(run_in("shared", true), toy_options(NULL, NULL), user));
    return true;
}

static void two_runs_never_share_a_folder(void **) {
    glia_error error = {0}, second = {0};
    glia_summary *summary =
        glia_train(run_in("shared", false),
                   (glia_options){SETTINGS(RECIPE, "epochs=1"), .monitor = {try_second_run, &second}}, &error);
    assert_ok(summary, error);
    assert_contains(second.message, "another glia is training in shared");
    glia_summary_free(summary);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_seed_gives_the_same_bytes_and_another_does_not),
        cmocka_unit_test(cancelling_saves_a_usable_model_and_resumes_exactly),
        cmocka_unit_test(a_killed_run_resumes_exactly),
        cmocka_unit_test(a_full_disk_is_an_error_that_leaves_the_last_checkpoint_whole),
        cmocka_unit_test(more_epochs_extend_a_finished_run),
        cmocka_unit_test(resuming_refuses_other_data_and_settings_and_changes_nothing),
        cmocka_unit_test(two_runs_never_share_a_folder),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch);
}
