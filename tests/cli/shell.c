#include "cli/shell.h"

#include "base/file.h"
#include "base/random.h"
#include "support/scratch.h"

#include <sys/wait.h>
#include <unistd.h>

static struct {
    char *out, *err;
    json_t *json;
} last;

int shell_enter(void **state) {
    char *path;
    if (asprintf(&path, "%s:%s", COMMAND_FOLDER, getenv("PATH")) < 0)
        return -1;
    setenv("PATH", path, 1);
    free(path);
    setenv("HF_HUB_OFFLINE", "1", 1);
    return enter_scratch(state);
}

int shell_leave(void **state) {
    free(last.out);
    free(last.err);
    json_decref(last.json);
    return leave_scratch(state);
}

static void read_back(const char *path, char **text) {
    glia_error error = {0};
    size_t size;
    free(*text);
    *text = glia_read_file(path, 1 << 26, &size, &error);
    assert_ok(*text, error);
}

shell_output shell(int status, const char *line) {
    char redirected[4096];
    assert_true(snprintf(redirected, sizeof redirected, "(%s) </dev/null >.out 2>.err", line) < (int)sizeof redirected);
    int ended = system(redirected);
    read_back(".out", &last.out);
    read_back(".err", &last.err);
    if (!WIFEXITED(ended) || WEXITSTATUS(ended) != status)
        fail_msg("`%s` ended with %d, not %d:\n%s%s", line, WEXITSTATUS(ended), status, last.err, last.out);
    return (shell_output){last.out, last.err};
}

json_t *shell_json(const char *line) {
    const char *out = shell(0, line).out;
    json_decref(last.json);
    last.json = json_loads(out, 0, NULL);
    if (!last.json)
        fail_msg("`%s` did not print JSON:\n%s", line, out);
    return last.json;
}

double number_at(const json_t *object, const char *key) {
    if (!json_is_number(json_object_get(object, key)))
        fail_msg("no number \"%s\" in %s", key, last.out);
    return json_number_value(json_object_get(object, key));
}

const char *string_at(const json_t *object, const char *key) {
    if (!json_is_string(json_object_get(object, key)))
        fail_msg("no string \"%s\" in %s", key, last.out);
    return json_string_value(json_object_get(object, key));
}

size_t count_lines(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

void write_stripes(const char *folder, int each, uint64_t seed) {
    enum { SIDE = 12 };
    random_stream random = {seed};
    for (int i = 0; i < 2 * each; i++) {
        char path[256];
        bool down = i % 2;
        int length = snprintf(path, sizeof path, "%s/%s", folder, down ? "down" : "across");
        assert_true(glia_make_folders(path, NULL));
        snprintf(path + length, sizeof path - length, "/%02d.pgm", i / 2);
        FILE *file = fopen(path, "wb");
        assert_non_null(file);
        fprintf(file, "P5 %d %d 255\n", SIDE, SIDE);
        int phase = (int)random_below(&random, 4);
        for (int at = 0; at < SIDE * SIDE; at++)
            fputc(((down ? at % SIDE : at / SIDE) + phase) / 2 % 2 * 200 + (int)random_below(&random, 50), file);
        assert_int_equal(fclose(file), 0);
    }
}

void write_houses(const char *path, int rows, uint64_t seed) {
    random_stream random = {seed};
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("id,rooms,area,town,band,price\n", file);
    for (int row = 1; row <= rows; row++) {
        int rooms = 1 + (int)random_below(&random, 6), area = 20 + (int)random_below(&random, 130);
        bool avon = random_below(&random, 2);
        double price = 7 + 3 * rooms + 0.5 * area + 20 * avon;
        fprintf(file, "%d,%d,%d,%s,%s,%g\n", row, rooms, area, avon ? "Avon" : "Bree", price > 70 ? "high" : "low",
                price);
    }
    assert_int_equal(fclose(file), 0);
}
