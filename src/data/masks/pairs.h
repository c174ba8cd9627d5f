/* Finding each picture's mask: a file of the same name in a folder of masks, or the outlines in a COCO file. */
#ifndef GLIA_DATA_MASKS_PAIRS_H
#define GLIA_DATA_MASKS_PAIRS_H

#include "data/boxes/annotations.h"
#include "data/masks/mask_file.h"

typedef struct {
    const char *picture;
    const char *mask; /* NULL if it is to be painted from: */
    size_t outlined;  /* a picture of `outlines` */
    bool held_out;
} mask_pair;

/* Start it as {0}. Those that are held out come last. */
typedef struct {
    mask_pair *items;
    size_t count, capacity;
    size_t unpaired;      /* pictures that have no mask */
    annotations outlines; /* empty if the masks are files */
    region text;
} mask_pairs;

/* Which pictures to take where folders such as images/train/ and images/val/ part them. */
typedef enum {
    TO_TRAIN,              /* the training part */
    TO_TRAIN_AND_VALIDATE, /* and the validation part, held out */
    TO_VALIDATE,           /* the first that there is of validation, test and training, held out */
    TO_TEST,               /* the first of test, validation and training */
} pairs_purpose;

/* Appends what a folder or a COCO file holds. No picture with a mask is an error. */
bool glia_pairs_add(mask_pairs *pairs, const char *path, pairs_purpose purpose, const glia_settings *settings,
                    input_notes *notes, glia_error *error);

/* Painted outlines have 0 for the background, their class's number plus 1, and IGNORED for a crowd. */
bool glia_pair_read_mask(const mask_pairs *pairs, const mask_pair *pair, mask_file *mask, glia_error *error);

void glia_pairs_free(mask_pairs *pairs);

#endif
