/* Training under mpirun, against training in one process. */
#include "cli/shell.h"

#include "base/random.h"
#include "formats/safetensors.h"

#include <math.h>

#define TRAIN "glia train classify --threads 1 "
#define MPIRUN "mpirun --oversubscribe "

static void write_reviews(const char *path, int count) {
    random_stream random = {7};
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("text,label\n", file);
    for (int i = 0; i < count; i++) {
        for (uint64_t words = 4 + random_below(&random, 20); words > 0; words--)
            fprintf(file, "w%c ", (char)('a' + random_below(&random, 26)));
        fputs(i % 2 ? "it was good,yes\n" : "it was poor,no\n", file);
    }
    assert_int_equal(fclose(file), 0);
}

static int write_data(void **state) {
    setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", 1);
    setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", 1);
    setenv("OMPI_MCA_pml", "ob1", 1); /* these two spare each start a search for network cards */
    setenv("OMPI_MCA_btl", "self,vader", 1);
    setenv("OMPI_MCA_odls_base_sigkill_timeout", "0", 1);
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1); /* Open MPI never frees some of its own memory */
    if (shell_enter(state) != 0)
        return -1;
    write_stripes("stripes", 24, 1);
    write_stripes("unseen", 10, 2);
    write_houses("houses.csv", 47, 1);
    write_reviews("reviews.csv", 47);
    return 0;
}

static double largest_difference(const char *path, const char *other_path) {
    glia_error error = {0};
    safetensors a, b;
    assert_ok(glia_safetensors_open(&a, path, &error) && glia_safetensors_open(&b, other_path, &error), error);
    assert_true(a.count > 0 && a.count == b.count);
    double largest = 0;
    for (size_t i = 0; i < a.count; i++) {
        glia_array x, y;
        assert_string_equal(a.tensors[i].name, b.tensors[i].name);
        assert_ok(glia_safetensors_read(&a, &a.tensors[i], &x, &error) &&
                      glia_safetensors_read(&b, &b.tensors[i], &y, &error),
                  error);
        for (int64_t k = 0; x.type == GLIA_FLOAT32 && k < glia_shape_count(x.shape); k++) {
            float values[2];
            memcpy(&values[0], (const char *)x.data + 4 * k, 4);
            memcpy(&values[1], (const char *)y.data + 4 * k, 4);
            largest = fmax(largest, fabsf(values[0] - values[1]));
        }
    }
    glia_safetensors_close(&a);
    glia_safetensors_close(&b);
    return largest;
}

/* Each takes twenty steps. Neither the examples nor a batch divide evenly among three. AdamW divides a gradient by its
 * own size, which magnifies the rounding of one that is nearly zero. */
static void ranks_reach_the_weights_of_one_process(void **) {
    static const struct {
        const char *options;
        double tolerance;
    } jobs[] = {
        {"stripes -m lenet5 --set optimizer=sgd --lr 0.05", 1e-5},
        {"reviews.csv -m text-cnn --input text --set optimizer=sgd --lr 0.05", 1e-5},
        {"houses.csv -m mlp --target band --set dropout=0.2 --set class_weights=balanced --set clip=0.5", 2e-4},
    };
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        for (int count = 1; count <= 3; count++) {
            char line[256];
            snprintf(line, sizeof line,
                     "rm -rf %d; " MPIRUN "-n %d " TRAIN "%s --val none --batch 10 --epochs 4 -o %d --json", count,
                     count, jobs[i].options, count);
            assert_int_equal(number_at(shell_json(line), "epochs"), 4);
            snprintf(line, sizeof line, "%d/model.safetensors", count);
            double difference = largest_difference("1/model.safetensors", line);
            if (!(difference <= jobs[i].tolerance))
                fail_msg("%s differs by %g on %d ranks", jobs[i].options, difference, count);
        }
}

/* Instance norm makes pix2pix's step the same however it is shared. A gan's batch norm does not. */
static void both_turns_of_an_adversarial_step_are_shared(void **) {
#define PAIRS \
    "glia train transform stripes/down -m pix2pix --threads 1 --size 16 --set width=0.5 --set optimizer=sgd " \
    "--lr 0.001 --set l1=1 --batch 5 --epochs 2 -o "
    shell(0, PAIRS "alone && " MPIRUN "-n 2 " PAIRS "shared");
    assert_true(largest_difference("alone/model.safetensors", "shared/model.safetensors") < 2e-5);
    assert_contains(shell(0,
                          MPIRUN "-n 2 glia train generate stripes --threads 1 --epochs 2 --set width=0.25 -o drawn && "
                                 "glia sample drawn --label down -o samples/")
                        .out,
                    "1-down.png");
}

static void batch_norm_learns_and_validation_is_that_of_the_saved_model(void **) {
    const char *log = shell(0, MPIRUN "-n 3 " TRAIN "stripes --val unseen --batch 12 --epochs 8 -o norm").out;
    assert_null(strchr(log, '\033'));
    double loss = strtod(shell(0, "awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next } "
                                  "$at[\"val_accuracy\"] == 1 { print $at[\"val_loss\"] }' norm/metrics.csv | sort -g")
                             .out,
                         NULL);
    json_t *scores = shell_json("glia eval norm unseen --json");
    assert_float_equal(number_at(scores, "accuracy"), 1, 0);
    assert_float_equal(number_at(scores, "loss"), loss, 1e-5);
}

static void a_killed_rank_loses_nothing_saved_and_other_ranks_go_on(void **) {
#define STEADY \
    TRAIN "houses.csv -m mlp --target band --val none --batch 10 --lr 0.01 --set optimizer=sgd --set schedule=none " \
          "--set warmup=0 --set weight_decay=0.001 "
#define ENDLESS STEADY "--epochs 100000 --set checkpoint=0 -o cut"
    shell(0, MPIRUN "-n 1 " ENDLESS " : -n 1 sh -c 'echo $$ >pid; exec " ENDLESS "' & "
                    "while kill -0 $! && [ ! -s cut/metrics.csv ]; do sleep 0.01; done; kill -9 $(cat pid); ! wait $!");
    const char *said = shell(0, "end=$(($(wc -l <cut/metrics.csv) + 2)); " STEADY "--epochs $end -o whole && " MPIRUN
                                "-n 3 " TRAIN "houses.csv -o cut --resume --epochs $end")
                           .err;
    assert_contains(said, "Resuming cut after");
    assert_true(largest_difference("whole/model.safetensors", "cut/model.safetensors") < 1e-4);
}

static void one_ranks_error_stops_all_with_its_message(void **) {
    const char *said = shell(1, MPIRUN "-n 2 " TRAIN "stripes -o none : -n 1 " TRAIN "missing -o none").err;
    assert_contains(said, "error: rank 2 on ");
    assert_contains(said, "missing");
    assert_null(strstr(strstr(said, "error: ") + 1, "error: "));
    shell(1, "test -e none");
}

static void what_cannot_be_shared_is_refused(void **) {
    write_stripes("other", 24, 3);
    assert_contains(shell(1, MPIRUN "-n 1 " TRAIN "stripes : -n 1 " TRAIN "other").err, "rank 1 sees other data");
    assert_contains(shell(1, MPIRUN "-n 1 " TRAIN "stripes : -n 1 " TRAIN "stripes --lr 0.5").err, "other options");
    assert_contains(shell(1, MPIRUN "-n 2 glia train regress houses.csv -m linear").err, "without the launcher");
    assert_contains(shell(2, MPIRUN "-n 2 " TRAIN "stripes --batch 1").err, "larger --batch");
    assert_contains(shell(1, "cp \"$(command -v glia)\" .; PMI_SIZE=4 ./" TRAIN "stripes").err, "MPI module");
    assert_string_equal(shell(0, "ls runs").out, "");
    shell(0, "GLIA_MPI=0 PMI_SIZE=4 ./" TRAIN "houses.csv --target band --epochs 1");
}

int main(int argc, char **argv) {
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_reach_the_weights_of_one_process),
        cmocka_unit_test(both_turns_of_an_adversarial_step_are_shared),
        cmocka_unit_test(batch_norm_learns_and_validation_is_that_of_the_saved_model),
        cmocka_unit_test(a_killed_rank_loses_nothing_saved_and_other_ranks_go_on),
        cmocka_unit_test(one_ranks_error_stops_all_with_its_message),
        cmocka_unit_test(what_cannot_be_shared_is_refused),
    };
    return cmocka_run_group_tests(tests, write_data, shell_leave);
}
