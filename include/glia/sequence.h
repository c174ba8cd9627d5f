/* Ops and layers for sequences: embeddings, recurrence, 1-D convolution, a conditional random field and CTC.
 *
 * A batch of sequences is [batch, time, features], padded at the end, with int32 `lengths` [batch]. Padding never
 * changes a result. Wherever `lengths` is taken, NULL means that every sequence fills the batch, and a length outside 0
 * to time counts as the nearer of those. */
#ifndef GLIA_SEQUENCE_H
#define GLIA_SEQUENCE_H

#include <glia/nn.h>

GLIA_BEGIN

/* ---- Embeddings ---- */

/* The rows of `table` [rows, width] that int32 `ids` name, as [ids' shape, width]. An id outside the table, such as
 * -1, gives zeros.
 *
 * Where this is a parameter's only use, glia_minimize updates just the rows that a step looked up, and their optimiser
 * state; other rows neither decay nor coast. Clipping then measures the gradient of the result, not of the table. */
GLIA_API glia_tensor *glia_lookup(glia_tensor *table, glia_tensor *ids);

/* The same, with the rows summed over the last axis of `ids`. */
GLIA_API glia_tensor *glia_lookup_sum(glia_tensor *table, glia_tensor *ids);

typedef struct {
    int64_t rows;
    int width;
    bool sum;        /* over the last axis of the ids */
    float deviation; /* of the initial values; default 1, as in PyTorch */
} glia_embed;

GLIA_API glia_tensor *glia_embedding(glia_scope scope, const char *name, glia_tensor *ids, glia_embed options);

/* ---- Padding ---- */

/* The lengths of sequences of `ids` [batch, time] that are padded with negative ones. */
GLIA_API glia_tensor *glia_lengths(glia_tensor *ids);

/* x with zeros for its padding, which must be finite. */
GLIA_API glia_tensor *glia_clear_padding(glia_tensor *x, glia_tensor *lengths);

/* Each feature's largest value, as [batch, features]; 0 for an empty sequence. */
GLIA_API glia_tensor *glia_max_over_time(glia_tensor *x, glia_tensor *lengths);

/* ---- Convolution ---- */

/* As glia_conv2d, but over time. Features come last in x and the result, where PyTorch's Conv1d has them second; the
 * weight is PyTorch's [out, features / groups, size]. Clear the padding of x first. */
GLIA_API glia_tensor *glia_conv1d(glia_scope scope, const char *name, glia_tensor *x, glia_conv options);

/* The maximum over time, [batch, out], of that with a bias and size / 2 of padding. Its gradient costs far less than
 * those of the two in turn. An empty sequence gives the bias. */
GLIA_API glia_tensor *glia_conv1d_max(glia_scope scope, const char *name, glia_tensor *x, glia_tensor *lengths, int out,
                                      int size);

/* These two take [batch, channels, time, width], as glia_convolve does. The first keeps the time, and no step of its
 * result depends on a later one. The second's windows do not overlap. */
GLIA_API glia_tensor *glia_convolve_causal(glia_tensor *x, glia_tensor *weight, int dilation);
GLIA_API glia_tensor *glia_max_pool_by(glia_tensor *x, int time, int width);

/* ---- Recurrence ---- */

/* PyTorch's equations and order of gates. GLIA_RNN has one gate, with tanh. */
typedef enum { GLIA_LSTM, GLIA_GRU, GLIA_RNN } glia_cell;

typedef struct {
    glia_tensor *outputs; /* [batch, time, directions * hidden], with zeros for padding */
    glia_tensor *last;    /* [batch, directions * hidden]: each direction's output once it has read the sequence */
    /* [batch, all states]: by layer and then direction, the last output and after it an LSTM's cell. */
    glia_tensor *state;
} glia_recurred;

typedef struct {
    glia_cell cell;
    bool reverse;                       /* read each sequence from its last step to its first */
    glia_tensor *weight_ih, *weight_hh; /* [gates * hidden, features] and [gates * hidden, hidden] */
    glia_tensor *bias_ih, *bias_hh;     /* [gates * hidden] */
    glia_tensor *state;                 /* to start from; NULL for zeros */
    bool training;                      /* keep the gates, which a gradient must otherwise compute again */
} glia_recur_options;

/* One direction of one layer. */
GLIA_API glia_recurred glia_recur(glia_tensor *x, glia_tensor *lengths, glia_recur_options options);

enum { GLIA_MAX_RECURRENT_LAYERS = 16 };

typedef struct {
    glia_cell cell;
    int hidden;
    int layers; /* default 1 */
    bool bidirectional;
    float dropout;      /* between layers */
    glia_tensor *state; /* to start from, laid out as in glia_recurred; NULL for zeros */
} glia_rnn;

/* PyTorch's RNN, LSTM or GRU, with its parameters: NAME.weight_ih_l0, NAME.bias_hh_l1_reverse and so on. */
GLIA_API glia_recurred glia_recurrent(glia_scope scope, const char *name, glia_tensor *x, glia_tensor *lengths,
                                      glia_rnn options);

/* ---- A linear-chain conditional random field ---- */

/* A path's score is the sum of its `emissions` [batch, time, tags] and `transitions` [tags + 1, tags + 1], from row to
 * column, where the last index is the start and the end. Adding this to a transition rules it out. */
#define GLIA_FORBIDDEN (-1e30F)

/* The negative log-likelihood [batch] of the paths `tags`, int32 [batch, time], which must be allowed. */
GLIA_API glia_tensor *glia_crf_loss(glia_tensor *emissions, glia_tensor *transitions, glia_tensor *tags,
                                    glia_tensor *lengths);

/* The best paths by Viterbi's algorithm: int32 [batch, time], with -1 for padding. */
GLIA_API glia_tensor *glia_crf_decode(glia_tensor *emissions, glia_tensor *transitions, glia_tensor *lengths);

/* ---- Connectionist temporal classification ---- */

/* The negative log-likelihood [batch] of `labels`, int32 [batch, longest], summed over all their alignments with
 * `logits` [batch, time, classes]. Class 0 is the blank, and labels end at the first that is not another class, such as
 * -1. Labels that cannot fit their steps give infinity, and no gradient. */
GLIA_API glia_tensor *glia_ctc_loss(glia_tensor *logits, glia_tensor *labels, glia_tensor *lengths);

GLIA_END
#endif
