/* Gives Python what glia computes for sequences.
 *
 *     oracle_sequence_probe ctc IN.safetensors OUT.safetensors    "logits", "labels", "lengths" to "loss", "gradient"
 *     oracle_sequence_probe RATE RECORDING OUT.safetensors        to "mel", with 40 bands, before normalising */
#include "data/audio/sound.h"
#include "formats/safetensors.h"

#include <glia/sequence.h>
#include <stdlib.h>
#include <string.h>

static bool write_mel(int rate, const char *path, glia_store *results, glia_error *error) {
    strip_prep prep = {STRIP_SPECTROGRAM, 40, .rate = rate};
    strip s;
    bool ok = glia_sound_read(&prep, path, &s, error) &&
              glia_store_write(results, "mel", (glia_array){GLIA_FLOAT32, {2, {s.length, 40}}, s.values}, error);
    free(s.values);
    return ok;
}

/* All three are stored as float32. */
static bool write_ctc(const char *path, glia_store *store, glia_error *error) {
    static const char *const names[] = {"logits", "labels", "lengths"};
    safetensors file = {0};
    glia_graph *graph = glia_graph_create(store, error);
    glia_context *context = graph ? glia_context_create(store, (glia_context_options){0}, error) : NULL;
    glia_tensor *in[3], *out[2];
    glia_array results[2];
    bool ok = context && glia_safetensors_open(&file, path, error) && glia_safetensors_load(&file, store, error);
    for (int i = 0; ok && i < 3; i++) {
        glia_entry entry = {0};
        glia_store_find(store, names[i], &entry);
        in[i] = glia_parameter((glia_scope){graph}, names[i], entry.shape, (glia_init){0});
    }
    if (ok) {
        out[0] = glia_ctc_loss(in[0], glia_cast(in[1], GLIA_INT32), glia_cast(in[2], GLIA_INT32));
        glia_gradients(out[0], in, &out[1], 1);
    }
    ok = ok && glia_graph_check(graph, error) && glia_run(context, &(glia_call){NULL, 0, out, 2}, results, error) &&
         glia_store_write(store, "loss", results[0], error) && glia_store_write(store, "gradient", results[1], error);
    glia_safetensors_close(&file);
    glia_context_free(context);
    glia_graph_free(graph);
    return ok;
}

int main(int count, char **words) {
    glia_error error = {.message = "usage: oracle_sequence_probe ctc|RATE IN OUT"};
    glia_store *store = count == 4 ? glia_store_create((glia_store_options){0}, &error) : NULL;
    bool ok = store &&
              (strcmp(words[1], "ctc") == 0 ? write_ctc(words[2], store, &error)
                                            : write_mel((int)strtol(words[1], NULL, 10), words[2], store, &error)) &&
              glia_safetensors_write(words[3], store, false, NULL, &error);
    if (!ok)
        (void)fprintf(stderr, "%s\n", error.message);
    glia_store_free(store);
    return !ok;
}
