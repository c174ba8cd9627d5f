/* The macros that chains.h and alignments.h need, for code that is not vectorised. */
#ifndef GLIA_OPS_PLAIN_LOOPS_H
#define GLIA_OPS_PLAIN_LOOPS_H

#define EXP expf
#define LOG logf
#define EACH(i, count) for (int64_t i = 0, end_ = (count); i < end_; i++) // NOLINT(bugprone-macro-parentheses)
#define FOLD(how, i, count) EACH(i, count)

#endif
