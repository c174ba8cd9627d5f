/* Networks, and the catalogue that lists glia's own by task and name.
 *
 * A network is a builder with a description and a default recipe. One of your own is the same struct: only `name`,
 * `input` and `build` are needed, and everything that takes a catalogue network takes yours. */
#ifndef GLIA_CATALOGUE_H
#define GLIA_CATALOGUE_H

#include <glia/nn.h>
#include <glia/settings.h>

GLIA_BEGIN

typedef enum {
    GLIA_INPUT_IMAGE, /* normalised float32 [batch, channels, height, width] */
    GLIA_INPUT_TABLE, /* float32 [batch, channels]: the encoded columns */
    /* int32 [batch, time, channels]: the ids of each token's word and other features, padded with -1. The problem's
     * height is how many ids there are, and its width the usual number of tokens. */
    GLIA_INPUT_TEXT,
    GLIA_INPUT_AUDIO,
    GLIA_INPUT_PAGE, /* an image on which lines of text are to be found and read */
} glia_input_kind;

/* The size and shape of what is to be learned. */
typedef struct {
    int channels;      /* of an image; for a table, the number of encoded columns */
    int height, width; /* in pixels; 0 for a table */
    int outputs;       /* classes, or values to predict */
    int64_t examples;  /* to train on */
    bool size_chosen; /* height and width are the user's choice and not the data's usual size, so a recipe keeps them */
    bool pretrained;  /* training starts from learned weights */
    bool head_only;   /* and all but the head is frozen */
} glia_problem;

/* How to train unless the user says otherwise. */
typedef struct {
    int height, width; /* the size to resize images to */
    int epochs;
    int batch;
    int patience; /* stop after this many epochs with no better validation score; 0: never */
    glia_optimizer optimizer;
    glia_schedule schedule;
    float smoothing; /* of labels */
    float shift;     /* move each image by up to this share of its side */
    float crop;      /* train on random crops that keep at least this share of the area; 0: whole images */
} glia_recipe;

enum { GLIA_MAX_SIDES = 2, GLIA_MAX_MAPS = 8 };

/* What a network gives. Whatever it lacks is NULL. */
typedef struct {
    glia_tensor *logits;   /* [batch, outputs]; for regression, the values */
    glia_tensor *features; /* [batch, features]: all that the head reads */
    /* More logits, only in a training scope. Each one's loss, times its weight, adds to the main loss. */
    struct {
        glia_tensor *logits;
        float weight;
    } sides[GLIA_MAX_SIDES];
    glia_tensor *maps[GLIA_MAX_MAPS]; /* maps[i] is the last feature map at a stride of 2^i */
    glia_loss loss;                   /* in a training scope, from a network that works out its own, as detectors do */
    /* And its discriminators' loss. Each step then has a second turn, in which only the parameters that this depends on
     * learn; they sit the first out. See glia_hand_over. */
    glia_loss rival;
} glia_built;

/* What a builder reads. */
typedef struct {
    /* Height and width are those of training. The input's own may be free, unless the network has `fixed_size`. */
    glia_problem problem;
    const glia_settings *settings; /* may hold other parts' keys too */
    bool maps_only;                /* as a backbone: add nothing past the feature maps */
    int most_stride;               /* as a backbone: a ResNet dilates where it would pass this stride; 0 for no limit */
} glia_blueprint;

/* Published weights. */
typedef struct {
    const char *source; /* such as "hf:timm/resnet18.a1_in1k"; NULL if none are known */
    const char *needs;  /* NULL, or a "KEY=VALUE" setting that gives the form that they fit */
} glia_pretrained;

typedef struct {
    const char *task; /* such as "classify" */
    const char *name;
    glia_input_kind input;
    const char *summary; /* one line */
    const char *paper;
    glia_problem paper_problem;   /* the paper's input and classes, for describing and timing the bare network */
    bool fixed_size;              /* dense layers read a feature map, so the input's height and width cannot be free */
    int smallest_size;            /* of height and width; 0 if any will do */
    const glia_setting *settings; /* every network with hidden layers has "width" */
    glia_pretrained pretrained;

    /* Sets `features` and leaves the rest to the head; or sets `logits` alone, and then the head cannot be trained by
     * itself. The defaults of `settings` are already filled in. Errors stick to the graph. */
    glia_built (*build)(glia_scope scope, glia_tensor *input, const glia_blueprint *blueprint);

    /* The head is a linear layer of this name (default "head"), after dropout at the rate of the setting "dropout" if
     * the network lists that. Row i of HEAD.weight and HEAD.bias belongs to output i, as in the side heads. */
    const char *head;
    const char *side_heads[GLIA_MAX_SIDES];

    /* Adjusts `recipe`, which arrives as the general one for this problem. May be NULL. It sees only the settings
     * that the user gave. */
    void (*tune)(glia_recipe *recipe, const glia_blueprint *blueprint);
} glia_network;

/* ---- The catalogue ---- */

GLIA_API size_t glia_catalogue_count(void);
GLIA_API const glia_network *glia_catalogue_entry(size_t index);

/* `name` may be "TASK/NAME", and `task` may be NULL. An unknown name is refused with the nearest. */
GLIA_API const glia_network *glia_catalogue_find(const char *task, const char *name, glia_error *error);

/* ---- Using a network. Missing settings take their defaults, and a bad value sticks to the graph. ---- */

/* Appends the whole network. In a frozen scope the head still learns. */
GLIA_API glia_built glia_network_build(const glia_network *network, glia_scope scope, glia_tensor *input,
                                       glia_blueprint blueprint);

/* Appends only the head, for training on features that were computed once. Returns the logits. */
GLIA_API glia_tensor *glia_network_head(const glia_network *network, glia_scope scope, glia_tensor *features,
                                        glia_blueprint blueprint);

/* A network that lists this setting builds on a classifier's feature maps. It then takes that classifier's published
 * weights, and starts from a model of it too. With a NULL default, it has a backbone only when it needs weights. */
#define GLIA_BACKBONE_SETTING(fallback) \
    {"backbone", GLIA_SETTING_TEXT, fallback, "the image classifier whose feature maps it builds on"}
#define GLIA_BACKBONE_PREFIX "backbone"

/* Whether the network lists that setting. */
GLIA_API bool glia_network_takes(const glia_network *network, const char *key);

/* That row of the network's settings, or NULL. */
GLIA_API const glia_setting *glia_backbone_setting(const glia_network *network);

/* Appends the classifier that the setting names, under the prefix, as far as its `maps`. In a frozen scope it is all
 * that is frozen, so this thaws `scope`. */
GLIA_API glia_built glia_backbone_build(glia_scope *scope, glia_tensor *input, glia_blueprint blueprint);

/* The default recipe. Pass the data's usual size as the problem's, then build for the size that the recipe gives. */
GLIA_API glia_recipe glia_network_recipe(const glia_network *network, glia_blueprint blueprint);

/* "image", "table", "text", "audio" or "page". */
GLIA_API const char *glia_input_kind_name(glia_input_kind kind);

GLIA_END
#endif
