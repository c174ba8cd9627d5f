/* The inputs and outputs of a translator's graph. Ids are int32, padded with -1.
 *
 * In its problem, `height` and `outputs` are the numbers of source and target pieces, and `width` and `channels` the
 * usual lengths of a source and a target. */
#ifndef GLIA_MODELS_TRANSLATE_PORTS_H
#define GLIA_MODELS_TRANSLATE_PORTS_H

/* Reading whole targets: [batch, length], and [batch, steps] for the piece before each label and the label itself. */
#define SOURCE_INPUT "source"
#define PREVIOUS_INPUT "previous"
#define LABELS_INPUT "labels"

/* The encoder's results, from the source alone: [batch, length or 1, features] and [batch, states]. */
#define MEMORY_OUTPUT "memory"
#define START_OUTPUT "start"

/* One step, where the second axis of "previous" counts beams. It reads the source, the memory and [batch, beams,
 * states]. A network that has no decoder gives only "probabilities", for every position and from the source alone. */
#define MEMORY_INPUT "encoded"
#define STATE_INPUT "state"
#define PROBABILITIES_OUTPUT "probabilities" /* [batch, beams, pieces] */
#define STATE_OUTPUT "next_state"
#define ATTENTION_OUTPUT "attention" /* [batch, beams, length], if it attends */
#define COPIED_OUTPUT "copied"       /* the same, if it copies: what each place adds to its piece's probability */

enum { MOST_POSITIONS = 100 }; /* of multi-label */

#endif
