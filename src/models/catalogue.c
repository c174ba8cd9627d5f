/* The one table of glia's networks. */
#include <glia/catalogue.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

extern const glia_network glia_convnet_network, glia_lenet5_network, glia_alexnet_network, glia_nin_network,
    glia_vgg16_network, glia_vgg19_network, glia_googlenet_network, glia_resnet20_network, glia_resnet18_network,
    glia_resnet34_network, glia_resnet50_network, glia_resnet101_network, glia_resnet152_network, glia_xception_network,
    glia_mobilenet_network, glia_mobilenetv2_network, glia_densenet121_network;
extern const glia_network glia_linear_network, glia_logistic_network, glia_mlp_classify_network,
    glia_mlp_regress_network;
extern const glia_network glia_siamese_network, glia_features_network, glia_hash_network, glia_two_channel_network;
extern const glia_network glia_unet_network, glia_fcn_network, glia_segnet_network, glia_deeplab_network;
extern const glia_network glia_ssd_network, glia_yolo_network, glia_faster_rcnn_network, glia_mask_rcnn_network;
extern const glia_network glia_rcnn_network, glia_sppnet_network, glia_fast_rcnn_network, glia_ctpn_network,
    glia_ctpn_crnn_network;
extern const glia_network glia_text_cnn_network, glia_text_rnn_network, glia_text_stacked_rnn_network,
    glia_text_birnn_network, glia_skipgram_network, glia_cbow_network, glia_glove_network, glia_bilstm_crf_network,
    glia_cnn_crf_network;
extern const glia_network glia_attention_network, glia_seq2seq_network, glia_multi_label_network;
extern const glia_network glia_crnn_network, glia_line_lstm_network, glia_multitask_network, glia_speech_lstm_network,
    glia_wavenet_network;
extern const glia_network glia_vae_network, glia_gan_network, glia_cgan_network, glia_autoencoder_network,
    glia_pix2pix_network, glia_cyclegan_network;

static const glia_network *const networks[] = {
    &glia_convnet_network,     &glia_lenet5_network,      &glia_alexnet_network,      &glia_nin_network,
    &glia_vgg16_network,       &glia_vgg19_network,       &glia_googlenet_network,    &glia_resnet20_network,
    &glia_resnet18_network,    &glia_resnet34_network,    &glia_resnet50_network,     &glia_resnet101_network,
    &glia_resnet152_network,   &glia_xception_network,    &glia_mobilenet_network,    &glia_mobilenetv2_network,
    &glia_densenet121_network, &glia_logistic_network,    &glia_mlp_classify_network, &glia_linear_network,
    &glia_mlp_regress_network, &glia_unet_network,        &glia_fcn_network,          &glia_segnet_network,
    &glia_deeplab_network,     &glia_ssd_network,         &glia_yolo_network,         &glia_rcnn_network,
    &glia_sppnet_network,      &glia_fast_rcnn_network,   &glia_faster_rcnn_network,  &glia_mask_rcnn_network,
    &glia_ctpn_network,        &glia_text_cnn_network,    &glia_text_rnn_network,     &glia_text_stacked_rnn_network,
    &glia_text_birnn_network,  &glia_skipgram_network,    &glia_cbow_network,         &glia_glove_network,
    &glia_bilstm_crf_network,  &glia_cnn_crf_network,     &glia_attention_network,    &glia_seq2seq_network,
    &glia_multi_label_network, &glia_crnn_network,        &glia_line_lstm_network,    &glia_multitask_network,
    &glia_ctpn_crnn_network,   &glia_speech_lstm_network, &glia_wavenet_network,      &glia_vae_network,
    &glia_gan_network,         &glia_cgan_network,        &glia_autoencoder_network,  &glia_pix2pix_network,
    &glia_cyclegan_network,    &glia_siamese_network,     &glia_features_network,     &glia_hash_network,
    &glia_two_channel_network,
};

size_t glia_catalogue_count(void) {
    return sizeof networks / sizeof(const glia_network *);
}

const glia_network *glia_catalogue_entry(size_t index) {
    return index < glia_catalogue_count() ? networks[index] : NULL;
}

/* `task` ends at a slash or at its end; NULL stands for every task. */
static bool serves(const glia_network *network, const char *task) {
    size_t length = strlen(network->task);
    return !task || (strcspn(task, "/") == length && !strncmp(network->task, task, length));
}

static GLIA_PRINTF(2, 3) const glia_network *refuse(glia_error *error, const char *format, ...) {
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        error->status = GLIA_ERROR_ARGUMENT;
        (void)vsnprintf(error->message, sizeof error->message, format, arguments);
        va_end(arguments);
    }
    return NULL;
}

const glia_network *glia_catalogue_find(const char *task, const char *name, glia_error *error) {
    const char *slash = strchr(name, '/'), *named_task = slash ? name : NULL;
    glia_suggestion suggestion = {.typed = slash ? slash + 1 : name};
    const glia_network *found = NULL, *elsewhere = NULL;
    for (size_t i = 0; i < glia_catalogue_count(); i++) {
        const glia_network *network = networks[i];
        bool eligible = serves(network, task) && serves(network, named_task);
        if (strcmp(network->name, suggestion.typed) != 0) {
            if (eligible)
                glia_suggest(&suggestion, network->name);
        } else if (!eligible) {
            elsewhere = network;
        } else if (!found) {
            found = network;
        } else if (found->build != network->build) {
            return refuse(error, "two tasks have a network \"%s\"; say %s/%s or %s/%s", name, found->task, name,
                          network->task, name);
        }
    }
    if (found)
        return found;
    if (elsewhere)
        return refuse(error, "\"%s\" is a network for the task %s; `glia models` lists each task's networks",
                      elsewhere->name, elsewhere->task);
    if (suggestion.nearest)
        return refuse(error, "unknown network \"%s\"; did you mean \"%s\"?", name, suggestion.nearest);
    return refuse(error, "unknown network \"%s\"; `glia models` lists them", name);
}
