/* The tokeniser, tag sets, and the readers of labelled and tagged texts. */
#include "base/random.h"
#include "data/text/encoder.h"
#include "data/text/labelled.h"
#include "data/text/tag_set.h"
#include "data/text/tagged.h"
#include "support/check.h"
#include "support/scratch.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    char text[1024];
    vocabulary names;
} notes;

static void jot(notes *n, token text, const char *after) {
    snprintf(n->text + strlen(n->text), sizeof n->text - strlen(n->text), "%.*s%s", (int)text.length, text.text, after);
}

static token whole(const char *text) {
    return (token){text, strlen(text)};
}

static void assert_tokens(token_rule rule, const vocabulary *known, const char *text, const char *expected) {
    token_list tokens = {0};
    notes n = {0};
    assert_true(glia_tokenize(rule, known, whole(text), &tokens, NULL));
    for (size_t i = 0; i < tokens.count; i++)
        jot(&n, tokens.items[i], "|");
    assert_string_equal(n.text, expected);
    free(tokens.items);
}

static void words_where_there_are_spaces_and_characters_where_there_are_none(void **) {
    assert_tokens(TOKENS_WORDS, NULL, " Don’t pay $3,000.50 (well-known)!", "Don’t|pay|$|3,000.50|(|well-known|)|!|");
    assert_tokens(TOKENS_WORDS, NULL, "用iPhone订餐，50块\u3000好", "用|iPhone|订|餐|，|50|块|好|");
    assert_tokens(TOKENS_WORDS, NULL, "cafe\u0301 привет 👨\u200d👩\u200d👧!",
                  "cafe\u0301|привет|👨\u200d👩\u200d👧|!|");
    assert_tokens(TOKENS_CHARACTERS, NULL, "e\u0301a 猫", "e\u0301|a|猫|");
    assert_tokens(TOKENS_SPACED, NULL, "U.S. 图书馆\u00a0n't", "U.S.|图书馆|n't|");
    assert_tokens(TOKENS_WORDS, NULL, " \t", "");
}

static void a_model_of_tokenised_text_takes_raw_text_too(void **) {
    static const char *const words[] = {"n't", "'s", "corp.", "图书", "图书馆", "我们"};
    vocabulary known = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        glia_vocabulary_add(&known, words[i], strlen(words[i]), NULL);
    assert_tokens(TOKENS_SPACED, &known, "Acme Corp., didn't pay Jo’s bill.", "Acme|Corp.|,|did|n't|pay|Jo|’s|bill|.|");
    assert_tokens(TOKENS_SPACED, &known, "Acme Ltd. rose 1\\/2 .", "Acme|Ltd.|rose|1\\/2|.|");
    assert_tokens(TOKENS_SPACED, &known, "我们去图书馆。", "我们|去|图书馆|。|");
    assert_tokens(TOKENS_SPACED, &known, "他们 去 博物馆", "他们|去|博物馆|");
    glia_vocabulary_free(&known);
}

static void tokenised_text_is_recognised(void **) {
    static const char *const texts[] = {"Well, it works.", "well , it works .", "很好吃 送餐也很快",
                                        "很 好吃 送餐 也 很 快"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        token_survey survey = {0};
        glia_survey_tokens(&survey, whole(texts[i]));
        assert_int_equal(glia_surveyed_rule(&survey), i % 2 ? TOKENS_SPACED : TOKENS_WORDS);
    }
}

static void keys_ignore_letter_case_and_unicode_form(void **) {
    static const char *const cases[][2] = {
        {"Hello", "hello"}, {"CAFE\u0301", "café"}, {"ＡＢ１", "ab1"}, {"I’m", "i'm"}};
    token_key key;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        glia_token_key(whole(cases[i][0]), &key);
        assert_string_equal(key.text, cases[i][1]);
    }
    glia_token_shape(whole("Windows-95"), &key);
    assert_string_equal(key.text, "Xxxxx-dd");
}

static void any_bytes_give_ordered_tokens_inside_the_text(void **) {
    static const char *const pieces[] = {"a",    " ",    "'",      "1",   ".", "猫",    "\u0301",
                                         "\xff", "\xe7", "\ufdfa", "n't", "’", "\u200d"};
    text_encoder encoder = {0};
    token_list tokens = {0};
    assert_true(glia_encoder_set_features(&encoder, "shape,pair,next,prefix2,suffix3", NULL));
    for (uint64_t seed = 0; seed < 600; seed++) {
        random_stream random = {seed};
        notes n = {0};
        int32_t ids[6 * 256];
        for (uint64_t left = random_below(&random, 60); left; left--)
            jot(&n, whole(pieces[random_below(&random, COUNT_OF(pieces))]), "");
        assert_true(glia_tokenize((token_rule)(seed % 3), &encoder.entries, whole(n.text), &tokens, NULL));
        const char *at = n.text;
        for (size_t i = 0; i < tokens.count; at = tokens.items[i].text + tokens.items[i].length, i++)
            assert_true(tokens.items[i].text >= at && !memchr(tokens.items[i].text, ' ', tokens.items[i].length));
        assert_true(at <= n.text + strlen(n.text) && !strpbrk(at, "a1"));
        assert_true(glia_encode_tokens_adding(&encoder, &tokens, ids, NULL));
    }
    free(tokens.items);
    glia_encoder_free(&encoder);
}

/* conlleval's rules, on letters and types. */
static bool chunk_starts(char before, size_t type_before, char letter, size_t type) {
    return letter != 'O' && (strchr("BS", letter) || strchr("OES", before) || type != type_before);
}

static void mended_tags_have_conllevals_spans_and_are_allowed(void **) {
    enum { LENGTH = 8, TAGS = 9 };
    tag_set tags = {"BIES", true, .known_types = 2};
    glia_vocabulary_add(&tags.types, "X", 1, NULL);
    glia_vocabulary_add(&tags.types, "Y", 1, NULL);
    assert_true(glia_tags_complete(&tags, NULL));
    for (uint64_t seed = 0; seed < 500; seed++) {
        random_stream random = {seed};
        int32_t raw[LENGTH], mended[LENGTH];
        bool allowed = true, starts[LENGTH] = {0}, inside[LENGTH] = {0};
        for (size_t i = 0; i < LENGTH; i++)
            mended[i] = raw[i] = (int32_t)random_below(&random, TAGS);
        glia_tags_mend(&tags, mended, LENGTH);
        for (size_t start, end = 0; glia_tags_next_span(&tags, mended, LENGTH, &start, &end); starts[start] = true)
            memset(inside + start, true, end - start);
        for (size_t i = 0; i <= LENGTH; i++) {
            assert_true(tags.forbidden[(i ? mended[i - 1] : TAGS) * (TAGS + 1) + (i < LENGTH ? mended[i] : TAGS)] == 0);
            allowed &= tags.forbidden[(i ? raw[i - 1] : TAGS) * (TAGS + 1) + (i < LENGTH ? raw[i] : TAGS)] == 0;
        }
        assert_int_equal(allowed, memcmp(raw, mended, sizeof raw) == 0);
        for (size_t i = 0; i < LENGTH; i++) {
            int32_t before = i ? raw[i - 1] : 0;
            assert_int_equal(starts[i], chunk_starts(*tag_name(&tags, before), type_of(&tags, before),
                                                     *tag_name(&tags, raw[i]), type_of(&tags, raw[i])));
            assert_int_equal(inside[i], raw[i] != 0);
        }
    }
    glia_tags_free(&tags);
}

static bool jot_sentence(const tagged_sentence *sentence, void *user, glia_error *error) {
    notes *n = user;
    (void)error;
    jot(n, sentence->text, "=");
    for (size_t i = 0; i < sentence->count; i++)
        jot(n, whole(vocabulary_word(&n->names, (size_t)sentence->tags[i])), i + 1 < sentence->count ? "," : ";");
    return true;
}

static void tagged_files_of_every_form(void **) {
#define CONLLU \
    "# text = x\n1-2\tdel\t_\t_\t_\t_\t_\t_\t_\t_\n1\tde\t_\tADP\tE\t_\t0\tx\t_\t_\n2\tl " \
    "a\t_\tDET\tR\t_\t1\tx\t_\t_\n\n"
    static const char *const cases[][3] = {
        {"-DOCSTART- -X- O\n\n# SYM O\nRome NNP B-LOC\n\n\nhi UH O", NULL, "#\tRome=O,B-LOC;hi=O;"},
        {"\ufeffRome\tNNP\tB-LOC \r\n \r\nhi\tUH\tO\r\n", "2", "Rome=NNP;hi=UH;"},
        {"1\tto\tO\n2\tRome\tB-LOC\n\n1\t7\tO\n", NULL, "to\tRome=O,B-LOC;7=O;"},
        {"O a\nO b\n\nO c\nO d\nO e\n", NULL, "a\tb=O,O;c\td\te=O,O,O;"},
        {CONLLU, NULL, "de\tl a=ADP,DET;"},
        {CONLLU, "XPOS", "de\tl a=E,R;"},
        {CONLLU, "words", "d\te\tl\ta=B,E,B,E;"},
        {"图书馆 的\u3000猫\n我们\n", NULL, "图\t书\t馆\t的\t猫=B,M,E,S,S;我\t们=B,E;"},
        {"1/2/CD cups/NNS\n", NULL, "1/2\tcups=CD,NNS;"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        glia_error error = {0};
        notes n = {0};
        const char *form;
        assert_ok(glia_tagged_read(scratch_text("a.txt", cases[i][0]), (tagged_options){NULL, cases[i][1]},
                                   (tagged_sink){&n.names, NULL, jot_sentence, &n}, &form, &error),
                  error);
        assert_string_equal(n.text, cases[i][2]);
        glia_vocabulary_free(&n.names);
    }
}

static void labelled_files_of_every_form(void **) {
    static const char *const cases[][2] = {
        {"a.csv", "text,label\n\"one, two and three\",a;b\nit is four of them now,b\n"},
        {"b.csv", "Label;Review;id\n\"a|b\";one, two and three;1\nb;it is four of them now;2"},
        {"c.csv", "id,comment,a,b\n7,\"one, two and three\",1,1\n8,it is four of them now,0,1\n"},
        {"d.jsonl", "{\"id\":\"a long name indeed\",\"body\":\"one, two and "
                    "three\",\"labels\":[\"a\",\"b\"]}\n\n{\"labels\":\"b\",\"body\":\"it is four of them now\"}\n"},
        {"f.csv", "text,label,seen\n\"one, two and three\",a;b,yes\nit is four of them now,b,no\n"},
        {"g.csv", "text,label\n\"one, two and three\",\"['a', 'b']\"\nit is four of them now,\"[\"\"b\"\"]\"\n"},
        {"h.txt", "label\ttext\r\na|b\tone, two and three\r\nb\tit is four of them now\r\n"},
        {"e.txt", "__label__a\t__label__b\u00a0one, two and three\r\n\r\nit is four of them now __label__b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        glia_error error = {0};
        notes n = {0};
        assert_true(glia_is_labelled_text(scratch_text(cases[i][0], cases[i][1]), NULL));
        labelled_reader *reader = glia_labelled_open(cases[i][0], (labelled_options){0}, &error);
        assert_ok(reader, error);
        for (labelled_text text; glia_labelled_next(reader, &text, &error) && text.text.text; jot(&n, text.text, ";"))
            for (size_t k = 0; k < text.label_count; k++)
                jot(&n, text.labels[k], ":");
        assert_string_equal(n.text, "a:b:one, two and three;b:it is four of them now;");
        glia_labelled_close(reader);
    }
}

static void a_missing_header_is_noticed_and_a_table_with_names_is_no_text(void **) {
    labelled_text text;
    labelled_reader *reader = glia_labelled_open(
        scratch_text("a.tsv", "ham\tsee you\nspam\twin a big prize\nham\tat noon then\n"), (labelled_options){0}, NULL);
    assert_true(glia_labelled_next(reader, &text, NULL));
    assert_string_equal(text.text.text, "see you");
    glia_labelled_close(reader);
    assert_false(glia_is_labelled_text(
        scratch_text("b.csv", "name,age,lived\nMr Owen Harris Braund,22,0\nMiss Laina K Heikkinen,26,1\n"), NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_where_there_are_spaces_and_characters_where_there_are_none),
        cmocka_unit_test(a_model_of_tokenised_text_takes_raw_text_too),
        cmocka_unit_test(tokenised_text_is_recognised),
        cmocka_unit_test(keys_ignore_letter_case_and_unicode_form),
        cmocka_unit_test(any_bytes_give_ordered_tokens_inside_the_text),
        cmocka_unit_test(mended_tags_have_conllevals_spans_and_are_allowed),
        scratch_test(tagged_files_of_every_form),
        scratch_test(labelled_files_of_every_form),
        scratch_test(a_missing_header_is_noticed_and_a_table_with_names_is_no_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
