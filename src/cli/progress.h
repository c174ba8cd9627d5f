/* Shows the library's notes and progress on standard error, and turns Ctrl-C into a request to stop. */
#ifndef GLIA_CLI_PROGRESS_H
#define GLIA_CLI_PROGRESS_H

#include <glia/progress.h>

/* Starts catching signals. A quiet monitor shows only warnings. */
glia_monitor cli_progress_start(bool quiet);

/* For when results flow to the same screen: notes still show, but no bar. */
void cli_progress_hide(void);

/* Wipes the bar, so that something else can be written. */
void cli_progress_clear(void);

/* The signal that asked the command to stop, or 0. */
int cli_interruption(void);

#endif
