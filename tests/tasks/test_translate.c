/* The translate task on tiny problems whose answers are known. */
#include "base/memory.h"
#include "base/random.h"
#include "data/pairs/merging.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"
#include "tasks/translate/metrics.h"

#include <string.h>

#define QUICK "width=0.125", "dropout=0", "lr=0.02"

/* Two or three numbers, said backwards in another language. */
static void write_numbers(const char *path, int count) {
    static const char *const words[][2] = {{"eins", "one"}, {"zwei", "two"}, {"drei", "three"}, {"fünf", "<five>"}};
    random_stream random = {(uint64_t)count};
    FILE *file = fopen(path, "w");
    for (int i = 0; i < count; i++) {
        uint64_t length = 2 + random_below(&random, 2), picks[3];
        for (uint64_t k = 0; k < length; k++)
            fprintf(file, "%s%s", words[picks[k] = random_below(&random, 4)][0], k + 1 < length ? " " : "?\tSo: ");
        while (length--)
            fprintf(file, "%s%s", words[picks[length]][1], length ? ", " : "!\n");
    }
    fclose(file);
}

static int set_up(void **state) {
    enter_scratch(state);
    write_numbers("numbers.tsv", 400);
    write_numbers("numbers-test.tsv", 30);
    toy_train((glia_training){"translate", "numbers.tsv", .validation = "numbers-test.tsv", .run = "model"},
              SETTINGS(QUICK, "epochs=10"), NULL);
    return 0;
}

static char *predicted(const char *run, const char *text, const char *output, int top, transcript *said) {
    glia_error error = {0};
    glia_summary *summary =
        glia_predict_files(run, (glia_prediction){SETTINGS(scratch_text("lines.txt", text)), output, .top = top},
                           toy_options(NULL, said), &error);
    assert_ok(summary, error);
    glia_summary_free(summary);
    return toy_read(output, NULL);
}

static void assert_predicts(const char *run, const char *text, const char *expected) {
    char *answers = predicted(run, text, "out.txt", 0, NULL);
    assert_string_equal(answers, expected);
    free(answers);
}

static void every_network_learns_and_writes_spaced_and_cased_text(void **) {
    static const char *const networks[] = {"attention", "seq2seq", "multi-label"};
    for (size_t i = 0; i < COUNT_OF(networks); i++) {
        const char *run = i ? networks[i] : "model";
        if (i)
            toy_train((glia_training){"translate", "numbers.tsv", .validation = "none", .network = run, .run = run},
                      SETTINGS(QUICK, "epochs=12"), NULL);
        assert_true(toy_score(run, "numbers-test.tsv", "accuracy") >= 0.9);
        assert_predicts(run, "eins zwei drei?\n\n  Fu\u0308nf   EINS?", "So: three, two, one!\n\nSo: one, <five>!\n");
    }
}

static void lists_are_ranked_and_a_batch_changes_nothing(void **) {
    glia_error error = {0};
    glia_model *model = glia_model_load("model", (glia_model_options){0}, &error);
    glia_predictor *lone = model ? glia_predictor_create(model, (glia_predictor_options){1, 4}, &error) : NULL;
    glia_predictor *batched = lone ? glia_predictor_create(model, (glia_predictor_options){2, 4}, &error) : NULL;
    assert_ok(batched, error);
    const char *const *texts = SETTINGS("猫 drei drei eins zwei eins drei zwei?", "drei eins?", "x", "eins eins zwei?");
    const glia_answer *all = glia_predict_texts(batched, texts, 4, &error);
    for (size_t i = 0; i < 4; i++) {
        const glia_answer *alone = glia_predict_texts(lone, texts + i, 1, &error);
        assert_ok(all && alone, error);
        assert_true(alone->label_count == 4 && alone->text == alone->labels->name);
        for (size_t k = 0; k < 4; k++) {
            assert_string_equal(alone->labels[k].name, all[i].labels[k].name);
            assert_true(fabsf(alone->labels[k].score - all[i].labels[k].score) < 1e-5);
            assert_true(!k || (alone->labels[k].score <= alone->labels[k - 1].score &&
                               strcmp(alone->labels[k].name, alone->labels[k - 1].name) != 0));
        }
    }
    assert_string_equal(all[1].text, "So: one, three!");
    glia_predictor_free(lone);
    glia_predictor_free(batched);
    glia_model_free(model);
    char *table = predicted("model", "drei eins?\n", "out.csv", 2, NULL);
    assert_contains(table, "source,text,score,text_2,score_2\ndrei eins?,\"So: one, three!\",0.");
    free(table);
}

static void the_guard_stops_a_repeat(void **) {
    for (int guarded = 0; guarded < 2; guarded++) {
        glia_error error = {0};
        glia_model *model = glia_model_load(
            "model", (glia_model_options){.settings = SETTINGS(guarded ? "no_repeat=2" : "no_repeat=0")}, &error);
        glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){1}, &error) : NULL;
        const glia_answer *a = predictor ? glia_predict_texts(predictor, SETTINGS("eins eins eins?"), 1, &error) : NULL;
        assert_ok(a, error);
        assert_int_equal(strstr(a->text, " one, one,") == NULL, guarded);
        glia_predictor_free(predictor);
        glia_model_free(model);
    }
}

/* Each name is a character that training sees about twice. */
static void rare_names_are_copied(void **) {
    FILE *file = fopen("names.tsv", "w");
    for (int i = 0; i < 300; i++) {
        const char name[] = {(char)0xE4, (char)(0xB8 + i / 64), (char)(0x80 + i % 64), 0};
        if (i)
            fprintf(file, "%scall me %s today\thello %s\n", i % 2 ? "please " : "", name, name);
        else
            fprintf(file, "not %s not %s but call me 丁 today\thello 丁\n", name, name);
    }
    fclose(file);
    transcript said = {0};
    toy_train((glia_training){"translate", "names.tsv", .validation = "none", .run = "names"},
              SETTINGS(QUICK, "epochs=3"), &said);
    assert_contains(said.text, "Learning to copy");
    assert_predicts("names", "call me 一 today\n", "hello 一\n"); /* which no target has */
}

static void any_listed_target_counts(void **) {
    scratch_text("two.tsv", "eins zwei?\tno\neins zwei?\tSo: two, one!\ndrei eins?\tno\n");
    assert_true(toy_score("model", "two.tsv", "accuracy") == 0.5);
}

static void every_form_of_the_data_scores_the_same(void **) {
    static const char *const forms[][2] = {
        {"plain.tsv", "eins zwei?\tSo: two, one!\ndrei eins?\tSo: \"one\", three!\n"},
        {"saved.tsv", "\xEF\xBB\xBFSource\tTarget\r\n eins zwei?\tSo:  two, one!\t\r\n\r\n"
                      "drei eins?\t\"So: \"\"one\"\", three!\""},
        {"quoted.tsv", "Title\n\"de\"\t\"en\"\n\"eins zwei?\"\t\"So: two, one!\"\n"
                       "\"drei eins?\"\t\"So: \"\"one\"\", three!\"\n"},
        {"credited.txt", "eins zwei?\tSo: two, one!\tCC BY\ndrei eins?\tSo: \"one\", three!\tCC BY\n"},
        {"tatoeba.tsv", "77\teins zwei?\t1276\tSo: two, one!\n78\tdrei eins?\t5\tSo: \"one\", three!\n"},
        {"frame.csv", ",x,y\n0,eins zwei?,\"So: two, one!\"\n1,drei eins?,\"So: \"\"one\"\", three!\"\n"}};
    double expected = toy_score("model", scratch_text(forms[0][0], forms[0][1]), "chrf");
    assert_true(expected > 50 && expected < 100);
    for (size_t i = 1; i < COUNT_OF(forms); i++)
        assert_true(toy_score("model", scratch_text(forms[i][0], forms[i][1]), "chrf") == expected);
}

static void two_files_are_read_side_by_side(void **) {
    scratch_text("train.en", "one\ntwo\n\n");
    scratch_text("test.en", "two\n");
    toy_train(
        (glia_training){"translate", scratch_text("train.de", "eins\nzwei\n"), .validation = "none", .run = "files"},
        SETTINGS(QUICK, "epochs=40", "target=train.en"), NULL);
    assert_true(toy_score("files", scratch_text("test.de", "zwei"), "accuracy") == 1);
    toy_refused((glia_training){"translate", "train.de"}, SETTINGS("target=test.en"), GLIA_ERROR_DATA,
                "train.de:2: test.en has ended");
}

static void columns_are_chosen_and_then_bound_by_name(void **) {
    scratch_text("named.tsv", "id\tShort\tBy\tLong\n1\tone\tme\teins\n2\ttwo\tme\tzwei\n");
    toy_train((glia_training){"translate", "named.tsv", .validation = "none", .run = "named"},
              SETTINGS(QUICK, "epochs=40", "source=long", "target=2"), NULL);
    assert_true(toy_score("named", scratch_text("a.csv", "long,short\nzwei,two\neins,one\n"), "accuracy") == 1);
    assert_true(toy_score("named", scratch_text("b.tsv", "short\tlong\ntwo\tzwei\none\teins\n"), "accuracy") == 1);
    assert_true(toy_score("named", scratch_text("c.tsv", "zwei\ttwo\neins\tone\n"), "accuracy") == 1);
    toy_train((glia_training){"translate", "c.tsv", .validation = "none", .run = "back"},
              SETTINGS(QUICK, "epochs=40", "target=1"), NULL);
    assert_true(toy_score("back", "c.tsv", "accuracy") == 1);
    assert_predicts("back", "two\n", "zwei\n");
    toy_refused((glia_training){"translate", "a.csv"}, SETTINGS("target=brief"), GLIA_ERROR_ARGUMENT,
                "a.csv:1: there is no column \"brief\"");
    toy_refused((glia_training){"translate", "a.csv"}, SETTINGS("source=1", "target=long"), GLIA_ERROR_ARGUMENT,
                "cannot hold both");
}

static void faults_are_named_with_their_lines(void **) {
    transcript said = {0};
    scratch_text("gaps.tsv", "a b\tc\nno target\n\tno source\na b c d e\tf\nb a\tc\n");
    toy_train((glia_training){"translate", "gaps.tsv", .validation = "none", .run = "gaps"},
              SETTINGS(QUICK, "epochs=1", "max_length=4"), &said);
    assert_contains(said.text, "gaps.tsv:2: the target is missing");
    assert_contains(said.text, "gaps.tsv:3: the source is missing");
    assert_contains(said.text, "gaps.tsv:4: the source has 5 tokens");
    toy_refused((glia_training){"translate", scratch_text("tabs.tsv", "a\tb\nc\td\te\n")}, NULL, GLIA_ERROR_DATA,
                "tabs.tsv:2: this line has 3 cells");
    toy_refused((glia_training){"translate", scratch_text("one.txt", "a\nb\n")}, NULL, GLIA_ERROR_DATA,
                "--target FILE");
    toy_refused((glia_training){"translate", "numbers.tsv", .network = "multi-label"}, SETTINGS("positions=3"),
                GLIA_ERROR_DATA, "writes at most 2");

    enum { LONG = 10001 };
    char *lines = calloc(LONG + 32, 1);
    stpcpy((char *)memset(stpcpy(lines, "eins zwei?\n"), '#', LONG) + LONG, "\ndrei eins?\n");
    char *answers = predicted("model", lines, "out.txt", 0, &said);
    assert_string_equal(answers, "So: two, one!\n\nSo: one, three!\n");
    assert_contains(said.text, "lines.txt:2: the source has 1000");
    free(answers);
    free(lines);
}

static void the_report_shows_attention_and_outputs_as_text(void **) {
    char *report = toy_read("model/report.html", NULL);
    assert_contains(report, "<table class=attention>");
    assert_contains(report, "&#60;five&#62;");
    assert_null(strstr(report, "<five>"));
    free(report);
}

static void a_resumed_run_equals_an_unbroken_one(void **) {
    for (int sitting = 0; sitting < 3; sitting++) {
        glia_error error = {0};
        transcript said = {.stop_at = sitting == 1 ? 3 : 0};
        glia_training training = {"translate", "numbers-test.tsv", .run = sitting ? "broken" : "whole",
                                  .resume = sitting == 2};
        glia_summary *summary = glia_train(training, toy_options(SETTINGS("width=0.05", "epochs=3"), &said), &error);
        assert_ok(!summary == (sitting == 1), error);
        glia_summary_free(summary);
    }
    assert_true(toy_same_files("whole/model.safetensors", "broken/model.safetensors"));
}

static void training_goes_on_from_a_model(void **) {
    toy_train((glia_training){"translate", "numbers-test.tsv", .validation = "none", .run = "tuned"},
              SETTINGS("from=model", "epochs=1", "lr=0.0001"), NULL);
    assert_predicts("tuned", "drei eins?", "So: one, three!\n");
}

static void pieces_join_into_the_text_that_they_came_from(void **) {
    static const char *const bits[] = {" ", " ", "the", "The", "ing", ",", "'", "-", "猫", "é", "3.5", "👍🏽", "("};
    for (uint64_t seed = 0; seed < 30; seed++) {
        random_stream random = {seed};
        char text[2000] = "x", joined[sizeof text], *end = text + 1;
        for (int i = 0; i < 200; i++) {
            const char *bit = bits[random_below(&random, COUNT_OF(bits))];
            end = stpcpy(end, *bit == ' ' && (end[-1] == ' ' || i == 199) ? "" : bit);
        }
        end[-1] = (char)(end[-1] == ' ' ? '.' : end[-1]);
        piece_set set = {(token_rule)(seed % 3)};
        string_counts words = {0};
        cut_text cut = {0};
        assert_true(glia_cut_words(&set, text, &cut, NULL));
        for (size_t i = 0; i < cut.words.count; i++)
            assert_true(glia_count_string(&words, cut.words.items[i], 1, NULL));
        assert_true(glia_choose_pieces(&words, seed, &set.pieces, NULL) && glia_cut_pieces(&set, text, &cut, NULL));
        glia_join_pieces(&set, cut.ids, cut.count, joined);
        assert_string_equal(joined, text);
        glia_cut_free(&cut);
        glia_counts_free(&words);
        glia_vocabulary_free(&set.pieces);
    }
}

/* The example of Lin's paper on ROUGE, and BLEU worked by hand. */
static void scores_match_worked_examples(void **) {
    text_scores rouge = {0}, bleu = {0};
    assert_true(glia_score_text(&rouge, "Police kill the gunman.", "police killed the gunman", NULL) &&
                glia_score_text(&rouge, "the gunman kill police", "police killed the gunman", NULL) &&
                glia_score_text(&bleu, "a b c d.", "a b c d e .", NULL));
    assert_true(glia_rouge_l(&rouge) == (0.75 + 0.5) / 2);
    assert_true(fabs(glia_bleu(&bleu) - 100 * exp(-0.2) * pow(3 / 4.0 * 2 / 3 * 1 / 2, 0.25)) < 1e-9);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_network_learns_and_writes_spaced_and_cased_text),
        cmocka_unit_test(lists_are_ranked_and_a_batch_changes_nothing),
        cmocka_unit_test(the_guard_stops_a_repeat),
        cmocka_unit_test(rare_names_are_copied),
        cmocka_unit_test(any_listed_target_counts),
        cmocka_unit_test(every_form_of_the_data_scores_the_same),
        cmocka_unit_test(two_files_are_read_side_by_side),
        cmocka_unit_test(columns_are_chosen_and_then_bound_by_name),
        cmocka_unit_test(faults_are_named_with_their_lines),
        cmocka_unit_test(the_report_shows_attention_and_outputs_as_text),
        cmocka_unit_test(a_resumed_run_equals_an_unbroken_one),
        cmocka_unit_test(training_goes_on_from_a_model),
        cmocka_unit_test(pieces_join_into_the_text_that_they_came_from),
        cmocka_unit_test(scores_match_worked_examples),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch);
}
