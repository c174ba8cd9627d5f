/* The text tasks on tiny problems whose answers are known. */
#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"

#include <string.h>

static const char *const fillers[] = {"we", "saw", "the", "a", "it", "then", "with", "today"};
static const char *const topics[2][4] = {{"cat", "dog", "cow", "hen"}, {"red", "blue", "pink", "grey"}};

static const char *filler(random_stream *random) {
    return fillers[random_below(random, COUNT_OF(fillers))];
}

/* The label says which of two words comes first, so a bag of words cannot learn it. */
static void write_orders(const char *path, int count) {
    random_stream random = {(uint64_t)count};
    FILE *file = fopen(path, "w");
    fputs("label,text\n", file);
    for (int i = 0; i < count; i++) {
        fprintf(file, "%s,", i % 2 ? "up" : "down");
        for (uint64_t left = 1 + random_below(&random, 6); left; left--)
            fprintf(file, "%s ", filler(&random));
        fprintf(file, "%s %s %s\n", i % 2 ? "low" : "high", i % 2 ? "high" : "low", filler(&random));
    }
    fclose(file);
}

/* "new york" is a place, "york" alone is a person, and "new" alone is nothing. */
static void write_entities(const char *path, int count) {
    static const char *const phrases[] = {"new B-LOC\nyork I-LOC\n", "york B-PER\n", "new O\n", "rome B-LOC\n"};
    random_stream random = {(uint64_t)count};
    FILE *file = fopen(path, "w");
    for (int i = 0; i < count; i++) {
        for (uint64_t left = 1 + random_below(&random, 4); left; left--)
            fprintf(file, "%s%s O\n", phrases[random_below(&random, 4)], filler(&random));
        fputs("\n", file);
    }
    fclose(file);
}

/* Words of one topic share their lines. */
static void write_corpus(const char *path) {
    random_stream random = {1};
    FILE *file = fopen(path, "w");
    for (int i = 0; i < 400 * 6; i++)
        fprintf(file, "%s%c", topics[i / 6 % 2][random_below(&random, 4)], i % 6 == 5 ? '\n' : ' ');
    fclose(file);
}

static int set_up(void **state) {
    enter_scratch(state);
    write_orders("orders.csv", 200);
    write_orders("orders-test.csv", 40);
    write_entities("entities.txt", 150);
    write_entities("entities-test.txt", 30);
    write_corpus("corpus.txt");
    scratch_text(
        "pairs.tsv",
        "# similar, then "
        "not\ncat\tdog\t9\nRed\tblue\t9\ncow\then\t9\ncat\tred\t1\ndog\tpink\t1\nhen\tgrey\t1\ncat\tzebra\t5\n");
    return 0;
}

typedef struct {
    glia_model *model;
    glia_predictor *predictor;
} user;

static user load(const char *run) {
    glia_error error = {0};
    user u = {glia_model_load(run, (glia_model_options){0}, &error)};
    assert_ok(u.model && (u.predictor = glia_predictor_create(u.model, (glia_predictor_options){2}, &error)), error);
    return u;
}

static void unload(user u) {
    glia_predictor_free(u.predictor);
    glia_model_free(u.model);
}

static const glia_answer *ask(user u, const char *const *texts, size_t count) {
    glia_error error = {0};
    const glia_answer *answers = glia_predict_texts(u.predictor, texts, count, &error);
    assert_ok(answers, error);
    return answers;
}

static void assert_answers(const char *run, const char *lines, const char *output, const char *expected) {
    glia_error error = {0};
    glia_summary *summary = glia_predict_files(
        run, (glia_prediction){SETTINGS(scratch_text("lines.txt", lines)), output}, toy_options(NULL, NULL), &error);
    assert_ok(summary, error);
    char *answers = toy_read(output, NULL);
    assert_contains(answers, expected);
    free(answers);
    glia_summary_free(summary);
}

/* Beside an empty line, unseen words and 100,000 characters. */
static void check_alone_as_in_a_batch(const char *run, const char *text) {
    enum { LONG = 100000 };
    char *long_line = calloc(LONG + 1, 1);
    for (size_t i = 0; i < LONG; i++)
        long_line[i] = "the high york "[i % 14];
    user u = load(run), v = load(run);
    const glia_answer *alone = ask(u, &text, 1),
                      *all = ask(v, SETTINGS("", "qqq zzz 猫 a b c d e f g h i j k l m n o p", text, long_line), 4);
    assert_true(fabsf(alone->score - all[2].score) < 1e-5 && alone->token_count == all[2].token_count);
    for (size_t i = 0; i < alone->token_count; i++)
        assert_string_equal(alone->tokens[i].label, all[2].tokens[i].label);
    assert_true(all[0].token_count == 0 && (all[3].label || all[3].tokens[all[3].token_count - 1].end > LONG - 5));
    unload(u);
    unload(v);
    free(long_line);
}

static void learns_its_problem(void **state) {
    const glia_network *network = *state;
    const char *run = network->name;
    if (strcmp(network->task, "embed") == 0) {
        toy_train((glia_training){"embed", "corpus.txt", .network = run, .run = run},
                  SETTINGS("width=0.15", "epochs=10"), NULL);
        /* The most that six ranks can agree with two groups of three ties is the root of 27 / 35. */
        assert_true(fabs(toy_score(run, "pairs.tsv", "spearman") - sqrt(27.0 / 35)) < 1e-9);
        assert_true(toy_score(run, "pairs.tsv", "unknown") == 1);
        return;
    }
    bool tags = strcmp(network->task, "tag") == 0;
    toy_train((glia_training){network->task, tags ? "entities.txt" : "orders.csv", .network = run, .run = run},
              SETTINGS("width=0.15", "features=word", "dropout=0.1", "lr=0.01", "epochs=20"), NULL);
    assert_true(toy_score(run, tags ? "entities-test.txt" : "orders-test.csv", tags ? "f1" : "accuracy") >= 0.95);
    check_alone_as_in_a_batch(run, "we saw low high new york");
}

static void each_cell_learns_from_its_last_output(void **) {
    static const char *const cells[] = {"cell=gru", "cell=rnn"};
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        toy_train((glia_training){"classify", "orders.csv", .network = "text-birnn", .run = cells[i]},
                  SETTINGS("width=0.15", "pool=last", "epochs=10", "lr=0.01", cells[i]), NULL);
        assert_true(toy_score(cells[i], "orders-test.csv", "accuracy") >= 0.95);
    }
}

static void several_labels_get_a_threshold(void **) {
    random_stream random = {2};
    FILE *file = fopen("several.txt", "w");
    for (int i = 1; i < 300; i++)
        fprintf(file, "%s%s%s %s %s %s %s\n", i % 3 ? "__label__animal " : "", i % 3 != 1 ? "__label__colour " : "",
                filler(&random), i % 3 ? topics[0][i % 4] : "", filler(&random), i % 3 != 1 ? topics[1][i / 4 % 4] : "",
                filler(&random));
    fclose(file);
    toy_train((glia_training){"classify", "several.txt", .run = "several"},
              SETTINGS("width=0.15", "epochs=20", "lr=0.01"), NULL);
    assert_true(toy_score("several", "several.txt", "micro_f1") > 0.98);
    assert_answers("several", "we cat the red it\n", "out.json", "\"labels\":[\"");
    user u = load("several");
    const glia_answer *answers = ask(u, SETTINGS("we cat the red it", "we saw dog it", " "), 3);
    assert_true(answers[0].label_count == 2 && answers[1].label_count == 1 && answers[2].label_count == 0);
    unload(u);
}

static void raw_sentences_get_spans_with_offsets_in_characters(void **) {
    toy_train((glia_training){"tag", "entities.txt", .run = "spans"},
              SETTINGS("width=0.15", "lr=0.01", "features=word", "epochs=20", "max_length=5"), NULL);
    assert_answers("spans", "we\u3000saw New York today\n", "out.json",
                   "\"spans\":[{\"label\":\"LOC\",\"text\":\"New York\",\"start\":7,\"end\":15}]");
    assert_answers("spans", "new york then\n", "out.txt", "new/B-LOC york/I-LOC then/O\n");
    assert_answers("spans", "\nrome we\n", "out.csv", "sentence,start,end,word,tag\n2,0,4,rome,B-LOC\n");
}

static void chinese_is_segmented_from_spaced_words(void **) {
    static const char *const words[] = {"我们", "喜欢", "图书馆", "的", "猫", "今天"};
    random_stream random = {3};
    FILE *file = fopen("words.txt", "w");
    for (int i = 0; i < 600; i++)
        fprintf(file, "%s%c", words[random_below(&random, 6)], random_below(&random, 5) ? ' ' : '\n');
    fclose(file);
    toy_train((glia_training){"tag", "words.txt", .run = "words"}, SETTINGS("width=0.15", "lr=0.01", "epochs=15"),
              NULL);
    assert_answers("words", "今天我们喜欢图书馆的猫\n图书 馆\n", "out.txt", "今天 我们 喜欢 图书馆 的 猫\n图书 馆\n");
}

static void reports_show_mistakes_as_text(void **) {
    scratch_text("odd.txt", "<i> B-PER\nrome O\n\n<i> O\nrome O\n");
    scratch_text("odd.csv", "text,label\n<i>we</i> high low,up\n<i>a</i> high low,down\n");
    toy_train((glia_training){"tag", "entities.txt", .validation = "odd.txt", .run = "odd"},
              SETTINGS("width=0.05", "epochs=2"), NULL);
    toy_train((glia_training){"classify", "orders.csv", .validation = "odd.csv", .run = "odder"},
              SETTINGS("width=0.05", "epochs=1"), NULL);
    char *tags = toy_read("odd/report.html", NULL), *classes = toy_read("odder/report.html", NULL);
    assert_contains(tags, "<mark class=wrong>&#60;i&#62;<sub>PER</sub></mark>");
    assert_contains(classes, "&#60;/i&#62; high low");
    free(tags);
    free(classes);
}

static void a_resumed_run_equals_an_unbroken_one(void **) {
    static const char *const runs[][2] = {{"tag", "entities.txt"}, {"embed", "corpus.txt"}};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        glia_error error = {0};
        for (int sitting = 0; sitting < 3; sitting++) {
            transcript said = {.stop_at = sitting == 1 ? 3 : 0};
            glia_options options = toy_options(SETTINGS("width=0.1", "epochs=3"), &said);
            options.threads = 1;
            glia_summary *summary = glia_train((glia_training){runs[i][0], runs[i][1],
                                                               .run = sitting ? runs[i][0]
                                                                      : i     ? "whole1"
                                                                              : "whole0",
                                                               .resume = sitting == 2},
                                               options, &error);
            assert_ok(summary || sitting == 1, error);
            glia_summary_free(summary);
        }
        size_t count;
        float *whole = toy_weights(i ? "whole1" : "whole0", "embedding.weight", &count),
              *resumed = toy_weights(runs[i][0], "embedding.weight", NULL);
        assert_memory_equal(whole, resumed, count * sizeof *whole);
        free(whole);
        free(resumed);
    }
}

static void networks_start_from_vectors_in_any_form(void **) {
    static const char binary[] = "2 2\nHigh \0\0\x80\x3f\0\0\0\xc0\nzebra \0\0\0\x3f\0\0\x40\x40\n";
    const char *forms[] = {scratch_text("v.vec", "2 2\nHigh 1 -2 \nzebra 0.5 3 \n"),
                           scratch_text("v.txt", "High 1 -2\nhigh 7 7\nzebra .5 3"),
                           scratch_bytes("v.bin", binary, sizeof binary - 1)};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        char from[32];
        size_t count, found = 0;
        snprintf(from, sizeof from, "from=%s", forms[i]);
        toy_train((glia_training){"classify", "orders.csv", .run = from},
                  SETTINGS(from, "freeze=1", "width=0.05", "epochs=1"), NULL);
        float *table = toy_weights(from, "embedding.weight", &count);
        for (size_t k = 0; k < count; k += 2)
            found += table[k] == 1 && table[k + 1] == -2;
        assert_true(found == 1 && table[count - 2] == 0.5F && table[count - 1] == 3);
        free(table);
    }
    scratch_text("short.vec", "3 2\nhigh 1 2\n");
    toy_refused((glia_training){"classify", "orders.csv"}, SETTINGS("from=short.vec"), GLIA_ERROR_DATA,
                "ends after 1 of its 3 words");
    scratch_text("bad.vec", "low 1 2\nhigh 1 x\n");
    toy_refused((glia_training){"classify", "orders.csv"}, SETTINGS("from=bad.vec"), GLIA_ERROR_DATA,
                "bad.vec:2: expected a word and 2");
}

/* A rate of 0 leaves the starting vectors, in which king - man + woman is queen. */
static void vectors_answer_analogies_and_export(void **) {
    scratch_text("royal.vec", "5 3\nman 1 0 0\nwoman 0 1 0\nking 1 0 1\nqueen 0 1 1\napple -1 0 0\n");
    scratch_text("royal.txt", "man woman king queen apple\n");
    toy_train((glia_training){"embed", "royal.txt", .run = "royal"}, SETTINGS("from=royal.vec", "lr=0", "epochs=1"),
              NULL);
    assert_answers("royal", "king - man + woman\n", "out.txt", "woman\tqueen\t");
    assert_answers("royal", "man king woman\n", "out.json", "\"label\":\"queen\"");
    assert_answers("royal", "King\npear\n", "out.json",
                   "\"vector\":[1.0,0.0,1.0]}\n{\"input\":\"pear\",\"label\":null");
    scratch_text("questions.txt", ": royal\nMan King Woman Queen\nman king woman apple\nman king boy prince\n");
    assert_true(toy_score("royal", "questions.txt", "analogy_accuracy") == 0.5);
    glia_summary_free(glia_export("royal", "out.vec", toy_options(NULL, NULL), NULL));
    assert_true(toy_same_files("out.vec", "royal.vec"));
    toy_train((glia_training){"embed", "royal.txt", .network = "glove", .run = "gloved"},
              SETTINGS("from=royal.vec", "lr=0", "epochs=1"), NULL);
    glia_summary_free(glia_export("gloved", "gloved.vec", toy_options(NULL, NULL), NULL));
    assert_true(toy_same_files("gloved.vec", "royal.vec"));
    transcript said = {0};
    toy_train((glia_training){"tag", scratch_text("two.txt", "king B-PER\nsaw O\n"), .run = "crowned"},
              SETTINGS("from=royal", "width=0.05", "epochs=1"), &said);
    assert_contains(said.text, "vectors for 1 of the data's words, and for 4 more");
}

static void a_larger_corpus_gets_fewer_epochs(void **) {
    const glia_network *network = glia_catalogue_find("embed", "skipgram", NULL);
    assert_int_equal(glia_network_recipe(network, (glia_blueprint){{.examples = 1000}}).epochs, 50);
    assert_int_equal(glia_network_recipe(network, (glia_blueprint){{.examples = 100000000}}).epochs, 5);
}

static void bad_data_is_refused_with_its_place(void **) {
    static const char *const cases[][4] = {
        {"tag", "a.txt", "a B-X\nb I-X\n\nc O\nd\ne O\n", "a.txt:5: it has 1 column; expected 2"},
        {"tag", "b.txt", "a B-X\nb I-X\nc O\n\nd o\n", "b.txt:5: this sentence has the tag \"o\""},
        {"tag", "c.txt", "\n", "c.txt: it has no"},
        {"tag", "c.jsonl", "[\"a\", \"b\"]\n[\"c\"]\n", "c.jsonl: expected a word and its tag"},
        {"classify", "d.jsonl", "{\"text\": \"a b\", \"label\": 1}\n{\"label\": 2}\n", "d.jsonl:2: it has no text"},
        {"classify", "e.txt", "__label__a one text\n__label__a another\n", "only one class"},
        {"embed", "f.txt", "word word\n", "fewer than two different words"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        toy_refused((glia_training){cases[i][0], scratch_text(cases[i][1], cases[i][2])}, NULL, GLIA_ERROR_DATA,
                    cases[i][3]);
}

int main(void) {
    struct CMUnitTest tests[64] = {
        cmocka_unit_test(each_cell_learns_from_its_last_output),
        cmocka_unit_test(several_labels_get_a_threshold),
        cmocka_unit_test(raw_sentences_get_spans_with_offsets_in_characters),
        cmocka_unit_test(chinese_is_segmented_from_spaced_words),
        cmocka_unit_test(reports_show_mistakes_as_text),
        cmocka_unit_test(a_resumed_run_equals_an_unbroken_one),
        cmocka_unit_test(networks_start_from_vectors_in_any_form),
        cmocka_unit_test(vectors_answer_analogies_and_export),
        cmocka_unit_test(a_larger_corpus_gets_fewer_epochs),
        cmocka_unit_test(bad_data_is_refused_with_its_place),
    };
    size_t count = 0;
    while (tests[count].name)
        count++;
    for (size_t i = 0; i < glia_catalogue_count(); i++)
        if (glia_catalogue_entry(i)->input == GLIA_INPUT_TEXT &&
            strcmp(glia_catalogue_entry(i)->task, "translate") != 0)
            tests[count++] = (struct CMUnitTest){glia_catalogue_entry(i)->name, learns_its_problem,
                                                 .initial_state = (void *)glia_catalogue_entry(i)};
    return _cmocka_run_group_tests("text", tests, count, set_up, leave_scratch);
}
