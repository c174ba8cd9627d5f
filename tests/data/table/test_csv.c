#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"
#include "data/table/csv.h"
#include "support/check.h"
#include "support/scratch.h"

#include <string.h>
#include <unistd.h>

/* The header and the rows, with | after each cell and / after each row; or the error. */
static const char *read_path(const char *path, csv_options options) {
    static char text[1 << 16];
    static glia_error error;
    char *end = text;
    csv_reader *csv = glia_csv_open(path, options, &error);
    bool ok = csv != NULL;
    for (csv_row row = {ok ? glia_csv_layout(csv)->names : NULL}; ok && row.cells;) {
        for (int i = 0; i < glia_csv_layout(csv)->columns; i++)
            end += sprintf(end, "%s|", row.cells[i]);
        end = stpcpy(end, "/");
        ok = glia_csv_next(csv, &row, &error);
    }
    glia_csv_close(csv);
    return ok ? text : error.message;
}

static const char *read_text(const char *text) {
    return read_path(scratch_text("t.csv", text), (csv_options){0});
}

static void files_as_people_save_them_read_like_the_clean_one(void **) {
    const char *files[] = {
        "name,size\nash,1\nelm,2\n",
        "\xEF\xBB\xBFname,size\r\nash,1\r\nelm,2\r\n",
        "name,size\rash,1\relm,2",
        "name;size\nash;1\nelm;2\n",
        "name\tsize\nash\t1\nelm\t2\n",
        "\"name\",\"size\"\n\"ash\",\"1\"\n\"elm\",2\n",
        " name , size\xC2\xA0\nash, 1\n elm ,2 \n",
        "\n\nname,size\n\nash,1\n,\n  \nelm,2\n\n\n",
        "Trees of the park\n\nname,size\nash,1\nelm,2\n",
        "Trees;\nMeasured in May;\n;\nname;size\nash;1\nelm;2\n",
        "sep=;\nname;size\nash;1\nelm;2\n",
        "name,size,,\nash,1,,\nelm,2,,\n",
        "name,size\nash,1\nelm,2\nTotal,3\n",
        "name,size\nash,1\n\xEF\xBB\xBFname,size\nelm,2\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_string_equal(read_text(files[i]), "name|size|/ash|1|/elm|2|/");
}

static void cells_keep_what_only_looks_like_layout(void **) {
    assert_string_equal(read_text("a;b\n1,5;2,5\n3,5;4,5\n"), "a|b|/1,5|2,5|/3,5|4,5|/");
    assert_string_equal(read_text("a,b\n\"x,\n\"\"y\"\"\",2\n5\" disk,3\n"), "a|b|/x,\n\"y\"|2|/5\" disk|3|/");
    assert_string_equal(read_text(",a\n0,5\n1,6\n"), "column 1|a|/0|5|/1|6|/");
    assert_string_equal(read_text("a,b,c\nx,1,p\ny,2,q\nTotal,9,Paris\n"), "a|b|c|/x|1|p|/y|2|q|/Total|9|Paris|/");
    assert_string_equal(read_text("a,b\nx,1\nsum,2\ny,3\n"), "a|b|/x|1|/sum|2|/y|3|/");
    assert_string_equal(read_path(scratch_text("t.csv", "1,2\n"), (csv_options){.no_header = true}),
                        "column 1|column 2|/1|2|/");
}

static void other_encodings_are_named_and_never_guessed(void **) {
    const char *path = scratch_text("latin.csv", "a,b\n1,2\ncaf\xE9,3\n");
    assert_contains(read_path(path, (csv_options){0}), "latin.csv:3: this is not UTF-8");
    assert_contains(read_path(path, (csv_options){0}), "--encoding");
    assert_string_equal(read_path(path, (csv_options){.encoding = "latin1"}), "a|b|/1|2|/café|3|/");
    assert_contains(read_path(path, (csv_options){.encoding = "klingon"}), "unknown --encoding");
    path = "wide.csv";
    assert_true(glia_write_file(path, "\xFF\xFEx\0\t\0y\0\r\0\n\0z\0\t\0\x2D\x4E", 18, NULL));
    assert_contains(read_path(path, (csv_options){0}), "wide.csv:1: this is not UTF-8");
    assert_string_equal(read_path(path, (csv_options){.encoding = "utf-16"}), "x|y|/z|中|/");
}

static void damage_is_refused_with_its_line(void **) {
    assert_contains(read_text(""), "there are no rows");
    assert_contains(read_text("a,b\n1,2\n\n3\n4,5\n"), "t.csv:4: the row has 1 cell where the header has 2");
    assert_contains(read_text("a,b\n1,2\n3,4,5\n6,7\n"), "t.csv:3: the row has 3 cells");
    assert_contains(read_text("a,b\n1,2\n\"3,4\n5,6\n"), "t.csv:3: a quote opens here");
    assert_contains(read_text("a,b,a\n1,2,3\n"), "columns 1 and 3 are both called \"a\"");
}

static void columns_are_found_by_name(void **) {
    glia_error error = {0};
    csv_reader *csv = glia_csv_open(scratch_text("t.csv", "Id, Sale Price \n1,2\n"), (csv_options){0}, &error);
    assert_ok(csv, error);
    assert_int_equal(glia_csv_find(csv, "sale price"), 1);
    assert_int_equal(glia_csv_require(csv, "Sale Prize", &error), -1);
    assert_contains(error.message, "did you mean \"Sale Price\"?");
    glia_csv_close(csv);
}

static void what_is_written_reads_back(void **) {
    const char *pieces[] = {"a", "7", ",", ";", "\"", "\n", "é", "b c"};
    random_stream random = {3};
    for (int round = 0; round < 150; round++) {
        char separator = ",;\t"[round % 3], expected[4096] = "p|q|r|/", *end = strchr(expected, 0);
        FILE *file = fopen("w.csv", "w");
        fprintf(file, "p%cq%cr\n", separator, separator);
        for (int i = 0; i < 30; i++) {
            char cell[32] = "", *next = cell;
            for (uint64_t k = random_below(&random, 4) + 1; k > 0; k--)
                next = stpcpy(next, pieces[random_below(&random, COUNT_OF(pieces))]);
            glia_csv_write_cell(file, cell, separator);
            fputc(i % 3 == 2 ? '\n' : separator, file);
            end += sprintf(end, i % 3 == 2 ? "%s|/" : "%s|", cell);
        }
        assert_int_equal(fclose(file), 0);
        assert_string_equal(read_path("w.csv", (csv_options){0}), expected);
    }
}

static void formulas_stay_text_and_numbers_stay_numbers(void **) {
    const char *cells[][2] = {{"=1+1", "'=1+1"}, {"@x", "'@x"}, {"-2+A1", "'-2+A1"}, {"-2.5", "-2.5"}, {"-", "-"}};
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        char text[32] = "";
        FILE *stream = fmemopen(text, sizeof text, "w");
        glia_csv_write_cell(stream, cells[i][0], ',');
        assert_int_equal(fclose(stream), 0);
        assert_string_equal(text, cells[i][1]);
    }
}

static void a_row_in_an_open_pipe_is_read_without_waiting_for_more(void **) {
    int ends[2];
    char path[32];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], "a,b\n1,2\n", 8), 8);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    glia_error error = {0};
    csv_row row;
    csv_reader *csv = glia_csv_open(path, (csv_options){0}, &error);
    assert_ok(csv && glia_csv_next(csv, &row, &error), error);
    assert_string_equal(row.cells[1], "2");
    assert_true(glia_csv_would_wait(csv));
    glia_csv_close(csv);
    close(ends[0]);
    close(ends[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_people_save_them_read_like_the_clean_one),
        cmocka_unit_test(cells_keep_what_only_looks_like_layout),
        cmocka_unit_test(other_encodings_are_named_and_never_guessed),
        cmocka_unit_test(damage_is_refused_with_its_line),
        cmocka_unit_test(columns_are_found_by_name),
        cmocka_unit_test(what_is_written_reads_back),
        cmocka_unit_test(formulas_stay_text_and_numbers_stay_numbers),
        cmocka_unit_test(a_row_in_an_open_pipe_is_read_without_waiting_for_more),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
