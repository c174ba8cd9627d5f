#include "base/memory.h"
#include "base/random.h"
#include "cpu/cpu.h"
#include "support/check.h"
#include "support/identities.h"
#include "support/scratch.h"
#include "support/toy.h"
#include "tasks/gallery/codes.h"

#include <glob.h>
#include <signal.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WIDTH = 21, ROWS = 17000, QUERIES = 70, K = 4, CROWD = 1100 };

static struct {
    char name[8];
    float vector[WIDTH];
    uint8_t code[GLIA_CODE_BYTES];
} rows[ROWS + QUERIES];
static glia_item items[ROWS + QUERIES];
static const glia_item *const queries = items + ROWS;

static glia_gallery *open_gallery(const char *path, const char *model, int threads) {
    glia_error error = {0};
    glia_gallery *gallery = glia_gallery_open(path, model, (glia_options){.threads = threads}, &error);
    assert_ok(gallery, error);
    return gallery;
}

/* Each query lies near a row, and a code has the signs of sums of pairs of values. */
static void make_rows(void) {
    random_stream random = {1};
    for (size_t i = 0; i < ROWS + QUERIES; i++) {
        float *vector = rows[i].vector;
        for (size_t at = 0; at < WIDTH; at++)
            vector[at] =
                i < ROWS ? random_normal(&random) : rows[(i - ROWS) * 242].vector[at] + 0.1F * random_normal(&random);
        for (size_t bit = 0; bit < 128; bit++)
            rows[i].code[bit / 8] |= (vector[bit % WIDTH] + vector[(bit + 1 + bit / WIDTH) % WIDTH] > 0) << bit % 8;
        snprintf(rows[i].name, sizeof rows[i].name, "%zu", i);
        items[i] = (glia_item){rows[i].name, .vector = vector, .code = rows[i].code};
    }
}

static int set_up(void **state) {
    enter_scratch(state);
    write_identities("train", 0, 8, 4);
    write_identities("crowd", 0, CROWD / 100, 100);
    toy_train((glia_training){"match", "train", .network = "hash", .run = "hash"},
              SETTINGS("width=0.1", "epochs=1", "dimensions=21"), NULL);
    toy_train((glia_training){"match", "train", .network = "two-channel", .run = "pairs"},
              SETTINGS("width=0.1", "epochs=1", "pyramid=1"), NULL);
    make_rows();
    glia_error error = {0};
    glia_gallery *gallery = open_gallery("rows.db", "hash", 1);
    assert_ok(glia_gallery_add(gallery, items, ROWS, &error), error);
    glia_gallery_close(gallery);
    return 0;
}

static const glia_found *search(glia_gallery *gallery, const glia_item *wanted, size_t count, glia_search options) {
    glia_error error = {0};
    const glia_found *found = glia_gallery_search(gallery, wanted, count, options, &error);
    assert_ok(found, error);
    return found;
}

/* ---- Searching ---- */

static double dot(const float *a, const float *b) {
    double sum = 0;
    for (size_t i = 0; i < WIDTH; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

static void rank_by_brute_force(const float *query, size_t best[K]) {
    static double products[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        products[i] = dot(query, rows[i].vector);
    for (size_t rank = 0; rank < K; products[best[rank++]] = -INFINITY)
        for (size_t i = best[rank] = 0; i < ROWS; i++)
            best[rank] = products[i] > products[best[rank]] ? i : best[rank];
}

/* A gallery's first search reads the file, and its second holds it. */
static void exact_search_equals_brute_force_on_every_path(void **) {
    static const size_t counts[] = {QUERIES, 1, 3, 17};
    size_t best[QUERIES][K];
    for (size_t i = 0; i < QUERIES; i++)
        rank_by_brute_force(queries[i].vector, best[i]);
    for (size_t set = 0; glia_instruction_set(set); set++) {
        setenv("GLIA_ISA", glia_instruction_set(set), 1);
        glia_gallery *gallery = open_gallery("rows.db", NULL, 1 + (int)set % 3);
        for (size_t turn = 0; turn < COUNT_OF(counts); turn++) {
            size_t count = counts[(set + turn) % COUNT_OF(counts)];
            const glia_found *found = search(gallery, queries, count, (glia_search){K, true});
            for (size_t i = 0; i < count * K; i++) {
                const glia_match *match = &found[i / K].matches[i % K];
                assert_int_equal(found[i / K].count, K);
                assert_string_equal(match->name, rows[best[i / K][i % K]].name);
                assert_true(fabs(match->similarity - dot(queries[i / K].vector, rows[best[i / K][i % K]].vector)) <
                            1e-4);
            }
        }
        glia_gallery_close(gallery);
    }
    unsetenv("GLIA_ISA");
}

static void codes_narrow_a_search_but_never_to_nothing(void **) {
    glia_gallery *gallery = open_gallery("rows.db", NULL, 2);
    glia_search narrow = {K, .candidates = 200};
    char from_file[sizeof rows->name];
    snprintf(from_file, sizeof from_file, "%s", search(gallery, queries, 1, narrow)->matches[K - 1].name);
    const glia_found *found = search(gallery, queries, QUERIES, narrow);
    assert_string_equal(found->matches[K - 1].name, from_file);
    size_t agreeing = 0, best[K];
    for (size_t i = 0; i < QUERIES; i++) {
        rank_by_brute_force(queries[i].vector, best);
        agreeing += strcmp(found[i].matches[0].name, rows[best[0]].name) == 0;
    }
    assert_true(agreeing > QUERIES * 9 / 10);

    uint8_t opposite[GLIA_CODE_BYTES];
    for (size_t i = 0; i < GLIA_CODE_BYTES; i++)
        opposite[i] = (uint8_t)~queries[QUERIES - 1].code[i];
    for (int k = 1; k < 2000; k *= 10) {
        found = search(gallery, &(glia_item){.vector = queries[QUERIES - 1].vector, .code = opposite}, 1,
                       (glia_search){k, .candidates = 1});
        assert_int_equal(found->count, k);
        assert_string_not_equal(found->matches[0].name, rows[best[0]].name);
    }
    glia_gallery_close(gallery);
}

static void every_instruction_set_lists_the_codes_within_a_radius(void **) {
    enum { COUNT = 1003, RADIUS = 58 };
    static uint64_t codes[COUNT][2];
    static uint16_t near[NEAR_STRETCH];
    int expected[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        int apart = 0;
        for (size_t bit = 0; bit < 128; bit++)
            apart += (rows[i].code[bit / 8] ^ queries->code[bit / 8]) >> bit % 8 & 1;
        expected[i] = apart <= RADIUS;
        memcpy(codes[i], rows[i].code, sizeof codes[i]);
    }
    for (size_t set = 0; glia_instruction_set(set); set++) {
        int listed[COUNT] = {0};
        setenv("GLIA_ISA", glia_instruction_set(set), 1);
        for (size_t i = glia_codes_within(glia_choose_simd(NULL), (row_span){COUNT, .codes = codes[0]}, 0,
                                          queries->code, RADIUS, near);
             i-- > 0;)
            listed[near[i]]++;
        assert_memory_equal(listed, expected, sizeof listed);
    }
    unsetenv("GLIA_ISA");
}

static void two_channel_scores_every_pair_as_comparing_does(void **) {
    glia_error error = {0};
    glia_gallery *gallery = open_gallery("pairs.db", "pairs", 1);
    glia_item pictures[] = {{"0", "a", portrait(0, 0)}, {"1", NULL, portrait(1, 0)}, {"2", "c", portrait(2, 0)}},
              query = {.picture = portrait(1, 1)};
    pictures[2].picture.height = 9;
    assert_ok(glia_gallery_add(gallery, pictures, 3, &error), error);
    assert_false(glia_gallery_add(gallery, items, 1, NULL));
    const glia_found *found = search(gallery, &query, 1, (glia_search){0});
    glia_predictor *predictor = glia_predictor_create(glia_gallery_model(gallery), (glia_predictor_options){1}, &error);
    assert_int_equal(found->count, 3);
    for (const glia_match *match = found->matches; match < found->matches + 3; match++) {
        glia_verdict verdict;
        assert_ok(
            glia_compare_pixels(predictor, &query.picture, &pictures[*match->name - '0'].picture, &verdict, &error),
            error);
        assert_true(fabsf(match->similarity - verdict.similarity) < 1e-5 && !match->label == (*match->name == '1'));
        assert_true(match == found->matches || match->similarity <= match[-1].similarity);
    }
    glia_predictor_free(predictor);
    glia_gallery_close(gallery);
}

/* ---- Changing ---- */

static size_t size_of(glia_gallery *gallery) {
    return search(gallery, queries, 1, (glia_search){INT32_MAX})->count;
}

static void changes_are_whole_and_other_handles_see_them(void **) {
    glia_error error = {0};
    glia_gallery *writer = open_gallery("a?b#%20.db", "hash", 1), *reader = open_gallery("a?b#%20.db", NULL, 1);
    assert_int_equal(size_of(reader), 0);
    assert_ok(glia_gallery_add(writer, items, 5, &error), error);
    assert_int_equal(size_of(reader) + size_of(reader) + size_of(writer), 15);
    glia_item changed[] = {{"3", "'); DROP TABLE images; --", .vector = rows[0].vector, .code = rows[0].code},
                           {"9", .vector = (float[WIDTH]){NAN}, .code = rows[0].code}};
    assert_false(glia_gallery_add(writer, changed, 2, NULL));
    assert_true(search(reader, queries, 1, (glia_search){2})->matches[1].label == NULL);
    assert_ok(glia_gallery_add(writer, changed, 1, &error), error);
    const glia_found *found = search(reader, queries, 1, (glia_search){2});
    assert_string_equal(found->matches[0].name, "0");
    assert_string_equal(found->matches[1].label, changed->label);
    assert_ok(glia_gallery_remove(writer, (const char *[]){"0", "unknown"}, 2, &error), error);
    assert_string_equal(search(reader, queries, 1, (glia_search){1})->matches[0].name, "3");
    assert_int_equal(size_of(reader) + size_of(writer), 8);
    glia_gallery_close(reader);
    glia_gallery_close(writer);
}

/* The first column of the last row. */
static int64_t run_sql(const char *path, const char *text) {
    sqlite3 *database;
    sqlite3_stmt *statement;
    int64_t number = 0;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(database, text, -1, &statement, NULL), SQLITE_OK);
    while (sqlite3_step(statement) == SQLITE_ROW)
        number = sqlite3_column_int64(statement, 0);
    assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
    sqlite3_close(database);
    return number;
}

static void assert_refused(const char *path, const char *model, const char *words) {
    glia_error error = {0};
    glia_gallery *gallery = glia_gallery_open(path, model, (glia_options){.threads = 1}, &error);
    assert_true(!gallery || !glia_gallery_search(gallery, queries, 1, (glia_search){1, .candidates = 1}, &error));
    assert_contains(error.message, words);
    glia_gallery_close(gallery);
}

static void other_models_versions_and_files_are_refused(void **) {
    static const char *const harms[][2] = {
        {"PRAGMA user_version = 2", "format version 2"},
        {"UPDATE vectors SET vector = x'00'", "is damaged"},
        {"DELETE FROM codes WHERE id = 2", "is damaged"},
        {"UPDATE images SET id = id + 10", "is damaged"},
        {"UPDATE model SET file = substr(file, 1, 5000)", "the model in harmed.db"},
        {"DELETE FROM model", "the model in harmed.db"},
        {"DROP TABLE vectors", "no such table"},
    };
    for (size_t i = 0; i < COUNT_OF(harms); i++) {
        glia_gallery *gallery = open_gallery("harmed.db", "hash", 1);
        assert_true(glia_gallery_add(gallery, items, 3, NULL));
        glia_gallery_close(gallery);
        run_sql("harmed.db", harms[i][0]);
        assert_refused("harmed.db", NULL, harms[i][1]);
        assert_int_equal(unlink("harmed.db"), 0);
    }
    assert_refused("rows.db", "pairs", "another model");
    assert_refused("missing.db", NULL, "missing.db");
    assert_refused(scratch_text("notes.txt", "These notes are longer than a header."), "hash", "is not a gallery");
    run_sql("accounts.db", "CREATE TABLE accounts (name)");
    assert_refused("accounts.db", "hash", "another program's");
    assert_int_equal(run_sql("accounts.db", "SELECT count(*) FROM sqlite_master"), 1);
}

/* ---- Several processes ---- */

static void die(int signal_number) {
    (void)signal_number;
    raise(SIGKILL);
}

/* With a limit, the child is killed in the middle of the write that takes any file past that many bytes. */
static pid_t index_in_child(const char *gallery, rlim_t limit) {
    pid_t child = fork();
    assert_true(child >= 0);
    if (child)
        return child;
    signal(SIGXFSZ, die);
    if (limit)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit});
    _exit(!glia_index_files("hash", (glia_indexing){"crowd", gallery}, (glia_options){.threads = 1}, NULL));
}

static void assert_whole(const char *gallery) {
    assert_int_equal(run_sql(gallery, "SELECT count(*) FROM images JOIN vectors USING (id) JOIN codes USING (id)"),
                     CROWD);
    assert_int_equal(run_sql(gallery, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
}

static void a_killed_index_leaves_a_gallery_that_opens_and_is_completed(void **) {
    int status, partial = 0;
    for (rlim_t limit = 10000; limit < 1000000; limit = limit * 3 / 2 + 50000) {
        assert_true(waitpid(index_in_child("killed.db", limit), &status, 0) > 0 && WIFSIGNALED(status) &&
                    WTERMSIG(status) == SIGKILL);
        glia_error error = {0};
        glia_gallery *gallery = glia_gallery_open("killed.db", NULL, (glia_options){.threads = 1}, &error);
        size_t kept = gallery ? size_of(gallery) : 0;
        assert_true(gallery || strstr(error.message, "holds nothing yet"));
        glia_gallery_close(gallery);
        partial += kept > 0 && kept < CROWD;
        glia_summary *done =
            glia_index_files("hash", (glia_indexing){"crowd", "killed.db"}, (glia_options){.threads = 1}, &error);
        assert_ok(done, error);
        assert_true(glia_summary_number(done, "unchanged") == (double)kept);
        glia_summary_free(done);
        assert_whole("killed.db");
        assert_int_equal(unlink("killed.db"), 0);
        assert_int_equal(glob("killed.db*", 0, NULL, &(glob_t){0}), GLOB_NOMATCH);
    }
    assert_true(partial > 0);
}

static void searches_go_on_while_two_processes_index(void **) {
    glia_gallery_close(open_gallery("busy.db", "hash", 1));
    pid_t children[] = {index_in_child("busy.db", 0), index_in_child("busy.db", 0)};
    glia_gallery *gallery = open_gallery("busy.db", NULL, 1);
    size_t seen = 0;
    for (int i = 0, status; i < 2; usleep(2000)) {
        bool ended = waitpid(children[i], &status, WNOHANG) > 0;
        size_t now = size_of(gallery);
        assert_true(now >= seen && (!ended || (status == 0 && now == CROWD)));
        seen = now;
        i += ended;
    }
    sqlite3 *writer;
    sqlite3_open("busy.db", &writer);
    assert_int_equal(sqlite3_exec(writer, "BEGIN EXCLUSIVE; DELETE FROM images", NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(size_of(gallery), CROWD);
    sqlite3_close(writer);
    glia_gallery_close(gallery);
    assert_whole("busy.db");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_search_equals_brute_force_on_every_path),
        cmocka_unit_test(codes_narrow_a_search_but_never_to_nothing),
        cmocka_unit_test(every_instruction_set_lists_the_codes_within_a_radius),
        cmocka_unit_test(two_channel_scores_every_pair_as_comparing_does),
        cmocka_unit_test(changes_are_whole_and_other_handles_see_them),
        cmocka_unit_test(other_models_versions_and_files_are_refused),
        cmocka_unit_test(a_killed_index_leaves_a_gallery_that_opens_and_is_completed),
        cmocka_unit_test(searches_go_on_while_two_processes_index),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch);
}
