/* Layers, losses, optimisers and learning-rate schedules.
 *
 * A layer keeps its parameters in the graph's store as PREFIX.NAME.weight and so on, in PyTorch's layouts. */
#ifndef GLIA_NN_H
#define GLIA_NN_H

#include <glia/ops.h>

GLIA_BEGIN

/* ---- Layers ---- */

/* How a layer's weights start. Biases start at zero, except under the default. */
typedef enum {
    GLIA_WEIGHTS_DEFAULT, /* PyTorch's: weights and biases uniform within 1 / sqrt(fan in) */
    GLIA_WEIGHTS_HE,      /* normal, variance 2 / fan in */
    GLIA_WEIGHTS_HE_OUT,  /* normal, variance 2 / fan out, as torchvision's convolutions */
    GLIA_WEIGHTS_GLOROT,  /* uniform, variance 2 / (fan in + fan out) */
    GLIA_WEIGHTS_ZERO,
} glia_weights;

typedef struct {
    int out;
    int size;
    int stride; /* default 1 */
    int pad;
    int dilation; /* default 1 */
    int groups;   /* default 1 */
    bool bias;
    glia_weights weights;
    float gain; /* multiplies the initial weights; default 1 */
} glia_conv;

GLIA_API glia_tensor *glia_conv2d(glia_scope scope, const char *name, glia_tensor *x, glia_conv options);

/* Enlarges x by the stride. `like` may be NULL, as in glia_convolve_transposed. As in PyTorch, the fan in counts the
 * channels that go out. */
GLIA_API glia_tensor *glia_conv_transposed2d(glia_scope scope, const char *name, glia_tensor *x, glia_tensor *like,
                                             glia_conv options);

typedef struct {
    int out;
    bool no_bias;
    glia_weights weights;
    float gain; /* multiplies the initial weights; default 1 */
} glia_dense;

/* [batch, features] to [batch, out]. */
GLIA_API glia_tensor *glia_linear(glia_scope scope, const char *name, glia_tensor *x, glia_dense options);

typedef struct {
    float epsilon;   /* default 1e-5 */
    float momentum;  /* the new batch's share of the running statistics; default 0.1 */
    bool zero_scale; /* start the scale at 0, so that a residual branch starts as nothing */
    bool untracked;  /* keep no running statistics, and always use the batch's */
} glia_norm;

/* Normalises axis 1. A training batch with one value per channel leaves the running statistics alone. */
GLIA_API glia_tensor *glia_batch_norm(glia_scope scope, const char *name, glia_tensor *x);
GLIA_API glia_tensor *glia_batch_norm_with(glia_scope scope, const char *name, glia_tensor *x, glia_norm options);

/* In a training scope, zeroes a share `rate` of x and scales the rest up. Otherwise x. */
GLIA_API glia_tensor *glia_dropout(glia_scope scope, glia_tensor *x, float rate);

/* ---- Losses ---- */

/* Two scalars, so that batches of any size and on any machine add up. */
typedef struct {
    glia_tensor *sum;
    glia_tensor *count;
} glia_loss;

/* sum / count, or 0 when nothing counted. */
GLIA_API glia_tensor *glia_loss_mean(glia_loss loss);

/* Softmax cross-entropy of `logits` [batch, classes] against int32 `labels` [batch]. A label outside the classes, such
 * as -1, is ignored. `weights` [batch] may be NULL; the count is the sum of the weights that are not ignored. */
GLIA_API glia_loss glia_cross_entropy(glia_tensor *logits, glia_tensor *labels, glia_tensor *weights, float smoothing);

/* Softmax cross-entropy of `logits` [batch, classes, height, width] against `labels` [batch, height, width], which are
 * whole numbers of any type. A label outside the classes is ignored. Each pixel counts as its class's entry in
 * `class_weights` [classes], or as 1 if that is NULL. The mean gains `dice` times the soft Dice loss of the whole batch
 * (Milletari et al., 2016), averaged over the classes that the batch has. */
GLIA_API glia_loss glia_pixel_loss(glia_tensor *logits, glia_tensor *labels, glia_tensor *class_weights, float dice);

/* Each of these values counts once. */
GLIA_API glia_loss glia_loss_of(glia_tensor *losses);

/* In these two, `targets` has the first argument's shape, and `weights` broadcasts to it or is NULL. */
GLIA_API glia_loss glia_binary_cross_entropy(glia_tensor *logits, glia_tensor *targets, glia_tensor *weights);
GLIA_API glia_loss glia_squared_error(glia_tensor *predictions, glia_tensor *targets, glia_tensor *weights);

/* ---- Adversaries ---- */

/* For a network's `rival` loss: the values that the images x had in the step's first turn, with no gradient. Only their
 * batch may be free. */
GLIA_API glia_tensor *glia_hand_over(const char *name, glia_tensor *x);

/* A pool of `size` earlier images (Shrivastava et al., 2017). Each of x whose float32 `slots` [batch, 1] names a place
 * is put there, and gives way to what was there, if anything. The places must differ. No gradient flows back. */
GLIA_API glia_tensor *glia_image_pool(glia_scope scope, const char *name, glia_tensor *x, glia_tensor *slots, int size);

/* ---- Optimisers ---- */

typedef enum { GLIA_SGD, GLIA_ADAMW } glia_method;

typedef struct {
    glia_method method;
    float momentum;     /* SGD's, default none; or AdamW's first beta, default 0.9 */
    bool nesterov;      /* SGD only */
    float beta2;        /* AdamW only; default 0.999 */
    float epsilon;      /* AdamW only; default 1e-8 */
    float weight_decay; /* L2 for SGD, decoupled for AdamW */
    bool decay_vectors; /* decay biases and normalisation parameters too */
    float clip_norm;    /* scale all gradients down together when their norm passes this; default never */
    /* Keep a mean of the weights and buffers over about this last share of the steps so far, which glia_train then
     * scores and saves in their place. Default: none. */
    float average;
    /* Each parameter's share of the learning rate; 0 leaves it alone, with no gradient nodes. NULL: 1 for all. */
    float (*rate_of)(const char *parameter, void *user);
    void *user;
} glia_optimizer;

/* Appends the gradients of `loss` and an update of each parameter that it depends on, outside frozen scopes. Running
 * the returned tensor takes one step at the call's learning rate and gives the loss from before that step. */
GLIA_API glia_tensor *glia_minimize(glia_tensor *loss, glia_optimizer optimizer);

/* ---- Schedules ---- */

typedef enum {
    GLIA_DECAY_COSINE,
    GLIA_DECAY_LINEAR,
    GLIA_DECAY_STEP, /* a tenth at half way and a hundredth at three quarters */
    GLIA_DECAY_NONE,
} glia_decay;

typedef struct {
    float peak;
    float warmup; /* the share of the run spent rising from zero to the peak */
    glia_decay decay;
    float floor; /* the share of the peak at which cosine and linear decay end */
} glia_schedule;

/* The learning rate when a share `progress` of the run is done; (step + 0.5) / steps suits a known length. */
GLIA_API float glia_schedule_rate(glia_schedule schedule, double progress);

GLIA_END
#endif
