/* Transcribing, classifying and generating tones. */
#include "base/random.h"
#include "data/audio/sound.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"
#include "tasks/reading/edits.h"
#include "tasks/reading/sampler.h"

#include <sndfile.h>
#include <string.h>

enum { RATE = 8000 };

/* Each character takes 0.16 s: "a", "b" and "c" are tones, and a space is a long silence. To be freed. */
static glia_sound speak(const char *text, int rate, int channels) {
    size_t each = (size_t)rate * 4 / 25, length = each * strlen(text);
    float *samples = calloc(length, (size_t)channels * sizeof *samples);
    for (size_t i = 0; i < length * (size_t)channels; i++) {
        size_t at = i / (size_t)channels;
        double time = (double)at / rate, swell = sin(M_PI * (double)(at % each) / (double)each);
        char c = text[at / each];
        samples[i] = c == ' ' ? 0 : (float)(0.4 * swell * swell * sin(2 * M_PI * 400 * pow(2.5, c - 'a') * time));
    }
    return (glia_sound){samples, length, rate, channels};
}

static void save(const char *path, const char *text, int format, int rate, int channels) {
    glia_sound sound = speak(text, rate, channels);
    SNDFILE *file = sf_open(scratch_text(path, ""), SFM_WRITE, &(SF_INFO){0, rate, channels, format});
    assert_non_null(file);
    sf_writef_float(file, sound.samples, (sf_count_t)sound.length);
    sf_close(file);
    free((void *)sound.samples);
}

static void make_up(char *text, int words, random_stream *random) {
    for (int i = 0; i < words; i++) {
        for (uint64_t left = 1 + random_below(random, 3); left; left--)
            *text++ = (char)('a' + random_below(random, 3));
        *text++ = i + 1 < words ? ' ' : '\0';
    }
}

static int set_up(void **state) {
    enter_scratch(state);
    random_stream random = {1};
    FILE *list = fopen("speech.tsv", "w");
    for (int i = 0; i < 64; i++) {
        char text[16], path[32];
        make_up(text, 1 + i % 2, &random);
        snprintf(path, sizeof path, "speech/%d.wav", i);
        save(path, text, SF_FORMAT_WAV | SF_FORMAT_PCM_16, RATE, 1);
        fprintf(list, "%s\t%s\n", path, text);
        snprintf(path, sizeof path, "tones/%s/%d.wav", i % 2 ? "high" : "low", i);
        if (i < 24)
            save(path, i % 2 ? "b" : "a", SF_FORMAT_WAV | SF_FORMAT_PCM_16, RATE + 10 * i, 1);
    }
    fclose(list);
    toy_train(
        (glia_training){"transcribe", "speech.tsv", .validation = "none", .run = "speech-run"},
        SETTINGS("width=0.2", "layers=1", "bands=16", "augment=0.2", "dropout=0", "lr=0.02", "epochs=20", "window=1.5"),
        NULL);
    return 0;
}

static char *answers_for(const char *model, const char *input, const char *const *settings) {
    glia_error error = {0};
    glia_summary *summary = glia_predict_files(model, (glia_prediction){SETTINGS(input), "answers.tsv"},
                                               toy_options(settings, NULL), &error);
    assert_ok(summary, error);
    glia_summary_free(summary);
    return toy_read("answers.tsv", NULL);
}

static void every_format_rate_and_channel_count_gives_the_same_text(void **) {
    save("forms/1.wav", "ab ca", SF_FORMAT_WAV | SF_FORMAT_PCM_24, 44100, 2);
    save("forms/2.WAV", "ab ca", SF_FORMAT_WAV | SF_FORMAT_FLOAT, 16000, 1);
    save("forms/3.wav", "ab ca", SF_FORMAT_FLAC | SF_FORMAT_PCM_16, 22050, 3);
    save("forms/4.ogg", "ab ca", SF_FORMAT_OGG | SF_FORMAT_VORBIS, 16000, 1);
    save("forms/5.opus", "ab ca", SF_FORMAT_OGG | SF_FORMAT_OPUS, 48000, 1);
    save("forms/6.mp3", "ab ca", SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III, 32000, 1);
    scratch_text("forms/7.wav", "RIFF, and then nothing");
    size_t size;
    char *flac = toy_read("forms/3.wav", &size);
    scratch_bytes("forms/8.flac", flac, size / 2);
    free(flac);
    char *answers = answers_for("speech-run", "forms", NULL);
    int right = 0;
    for (const char *at = answers; (at = strstr(at, "\tab ca\t")); at++)
        right++;
    if (right != 6)
        fail_msg("%s", answers);
    assert_true(!strstr(answers, "7.wav") && !strstr(answers, "8.flac"));
    free(answers);
}

static void only_listed_words_are_spelled(void **) {
    save("word.wav", "abc", SF_FORMAT_WAV | SF_FORMAT_PCM_16, RATE, 1);
    scratch_text("words.txt", "ABCA\r\nCCC\r\n");
    char *free_text = answers_for("speech-run", "word.wav", NULL),
         *listed = answers_for("speech-run", "word.wav", SETTINGS("words=words.txt"));
    assert_contains(free_text, "\tabc\t");
    assert_contains(listed, "\tabca\t");
    free(free_text);
    free(listed);
}

static void a_long_recording_in_memory_is_cut_at_its_pauses(void **) {
    char text[4 * 60];
    make_up(text, 60, &(random_stream){5});
    glia_error error = {0};
    glia_model *model = glia_model_load("speech-run", (glia_model_options){0}, &error);
    assert_ok(model, error);
    glia_predictor *predictor = glia_predictor_create(model, (glia_predictor_options){1}, &error);
    glia_sound sound = speak(text, RATE, 1);
    const glia_answer *answer = glia_predict_sounds(predictor, &sound, 1, &error);
    assert_ok(answer, error);
    text_difference difference;
    assert_true(glia_compare_texts((const char *[]){text, answer->text}, false, &difference, NULL));
    assert_in_range(difference.edits, 0, strlen(text) / 20);

    ((float *)sound.samples)[9] = NAN;
    assert_null(glia_predict_sounds(predictor, &sound, 1, &error));
    assert_contains(error.message, "sound 0: it has a sample that is not a number");
    free((void *)sound.samples);
    glia_predictor_free(predictor);
    glia_model_free(model);
}

static void recordings_in_folders_are_classified_at_any_length(void **) {
    toy_train((glia_training){"classify", "tones", .run = "tone-run"}, SETTINGS("width=0.25", "epochs=12", "batch=4"),
              NULL);
    save("new/1.wav", "aaaaaaaaaaa", SF_FORMAT_WAV | SF_FORMAT_PCM_16, 16000, 2);
    save("new/2.wav", "b", SF_FORMAT_WAV | SF_FORMAT_PCM_16, 11025, 1);
    assert_true(
        toy_score("tone-run", scratch_text("new.csv", "file,label\nnew/1.wav,low\nnew/2.wav,high\n"), "accuracy") == 1);
    char *answers = answers_for("tone-run", "new", NULL);
    assert_contains(answers, "2.wav\thigh\t");
    free(answers);
}

static void mu_law_codes_are_those_of_the_formula(void **) {
    assert_int_equal(code_of_sample(-2), 0);
    assert_int_equal(code_of_sample(0), 128);
    assert_int_equal(code_of_sample(0.1F), 203); /* 127.5 (1 + ln 26.5 / ln 256) is 202.85 */
    for (int32_t code = 0; code < WAVE_CODES; code++)
        assert_int_equal(code_of_sample(sample_of_code(code)), code);
}

static void assert_cached_steps_equal_the_full_pass(const char *run) {
    enum { LENGTH = 100, COUNT = 2 };
    static float samples[COUNT * LENGTH], logits[COUNT * LENGTH * WAVE_CODES];
    int32_t labels[COUNT] = {1, 0}, codes[COUNT * LENGTH];
    glia_error error = {0};
    glia_model *model = glia_model_load(run, (glia_model_options){0}, &error);
    assert_ok(model, error);
    glia_graph *graph = glia_model_graph(model);
    glia_context *context = glia_context_create(glia_model_store(model), (glia_context_options){1}, &error);
    wave_request request = {COUNT, LENGTH, labels, .temperature = 1, .samples = samples, logits};
    assert_ok(glia_wave_draw(model->state, graph, context, request, &error), error);
    for (int i = 0; i < COUNT * LENGTH; i++)
        codes[i] = i % LENGTH ? code_of_sample(samples[i - 1]) : SILENT_CODE;
    glia_feed feeds[] = {{glia_find_input(graph, "codes"), {GLIA_INT32, {2, {COUNT, LENGTH}}, codes}},
                         {glia_find_input(graph, "label"), {GLIA_INT32, {1, {COUNT}}, labels}}};
    glia_tensor *output = glia_find_output(graph, "logits");
    glia_array full;
    assert_ok(glia_run(context, &(glia_call){feeds, 2, &output, 1}, &full, &error), error);
    assert_true(relative_error(logits, full.data, COUNT_OF(logits)) < 1e-5);
    glia_context_free(context);
    glia_model_free(model);
}

static void draw(glia_sampling sampling, const char *const *settings) {
    glia_error error = {0};
    glia_summary *summary = glia_generate("wave-run", sampling, toy_options(settings, NULL), &error);
    assert_ok(summary, error);
    glia_summary_free(summary);
}

static void wavenet_learns_resumes_and_draws_what_its_full_pass_predicts(void **) {
    const char *const *settings = SETTINGS("width=0.25", "depth=4", "stacks=2", "epochs=3", "lr=0.02", "rate=4000");
    transcript said = {.stop_at = 14};
    glia_error error = {0};
    toy_train((glia_training){"generate", "tones", .run = "wave-run"}, settings, NULL);
    assert_true(toy_score("wave-run", "tones", "nll") < toy_score("wave-run", "tones", "baseline.nll") - 0.5);
    assert_null(
        glia_train((glia_training){"generate", "tones", .run = "broken"}, toy_options(settings, &said), &error));
    toy_train((glia_training){.run = "broken", .resume = true}, NULL, NULL);
    assert_true(toy_same_files("wave-run/model.safetensors", "broken/model.safetensors"));
    assert_cached_steps_equal_the_full_pass("wave-run");

    draw((glia_sampling){"out/", 2}, SETTINGS("length=0.05"));
    draw((glia_sampling){"first.wav", 1, "high"}, SETTINGS("length=0.05"));
    draw((glia_sampling){"other.wav", 1, "high"}, SETTINGS("length=0.05", "seed=2"));
    assert_true(toy_same_files("out/1-high.wav", "first.wav") && !toy_same_files("other.wav", "first.wav"));
    double seconds, rate;
    assert_true(glia_sound_probe("out/2-low.wav", &seconds, &rate) && seconds == 0.05 && rate == 4000);
    assert_null(glia_generate("wave-run", (glia_sampling){"x.wav", 1, "hihg"}, toy_options(NULL, NULL), &error));
    assert_contains(error.message, "\"high\"");
    assert_null(glia_generate("speech-run", (glia_sampling){"x.wav"}, toy_options(NULL, NULL), &error));
    char *report = toy_read("wave-run/report.html", NULL);
    assert_contains(report, "<audio controls src=\"data:audio/wav;base64,UklGR");
    free(report);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_rate_and_channel_count_gives_the_same_text),
        cmocka_unit_test(only_listed_words_are_spelled),
        cmocka_unit_test(a_long_recording_in_memory_is_cut_at_its_pauses),
        cmocka_unit_test(recordings_in_folders_are_classified_at_any_length),
        cmocka_unit_test(mu_law_codes_are_those_of_the_formula),
        cmocka_unit_test(wavenet_learns_resumes_and_draws_what_its_full_pass_predicts),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch);
}
