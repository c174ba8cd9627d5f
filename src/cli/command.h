/* The commands, their options, and a parsed command line. Help, the manual page and shell completion are all written
 * from these two tables. */
#ifndef GLIA_CLI_COMMAND_H
#define GLIA_CLI_COMMAND_H

#include <glia/glia.h>

enum { CLI_SUCCESS, CLI_FAILURE, CLI_BAD_USAGE };
enum { CLI_MAX_OPTIONS = 96, CLI_MAX_EXAMPLES = 6 };

typedef struct cli_call cli_call;

typedef struct {
    const char *name;
    const char *operands; /* such as "MODEL INPUT...": [NAME] may be left out and NAME... repeats */
    const char *summary;  /* one line */
    const char *details;  /* paragraphs, each ended by a newline */
    struct {
        const char *purpose;
        const char *line;
    } examples[CLI_MAX_EXAMPLES];
    int (*run)(const cli_call *call); /* returns the exit status */
} cli_command;

typedef struct {
    const char *commands; /* those that take it, with spaces between; NULL for all */
    char letter;
    const char *name;
    const char *value; /* what help calls its value; NULL for a flag */
    const char *help;
    bool setting;        /* it reaches the library as the setting NAME=VALUE */
    const char *choices; /* such as "cpu|cuda" */
} cli_option;

struct cli_call {
    const cli_command *command; /* NULL if none was named */
    const char **operands;      /* ended by NULL */
    size_t operand_count;
    const char *values[CLI_MAX_OPTIONS]; /* by row of cli_options */
    char **settings;                     /* "KEY=VALUE", ended by NULL */
    size_t setting_count;
    glia_options options; /* ready for the library */
};

extern const cli_command *const cli_commands[]; /* ended by NULL */
extern const cli_option cli_options[];          /* ended by a row with no name */

extern const cli_command cli_train, cli_check, cli_eval, cli_predict, cli_sample, cli_index, cli_search, cli_export,
    cli_info, cli_models, cli_bench, cli_help, cli_completion;

/* NULL if there is none. */
const cli_command *cli_find_command(const char *name);

/* The option that `word` names, as in "-o", "-oFILE", "--output" or "--output=FILE". With no command, only the options
 * that every command takes are found. */
const cli_option *cli_find_option(const cli_command *command, const char *word);

bool cli_takes(const cli_command *command, const cli_option *option);

/* Whether `word` is in a list whose words have spaces or bars between them. */
bool cli_listed(const char *list, const char *word);

/* Reads argv[1] onwards. Anything but CLI_SUCCESS has been explained. Release the call either way. */
int cli_parse(cli_call *call, int argc, char **argv);
void cli_release(cli_call *call);

/* NULL if the option was not given; a flag's value is "1". */
const char *cli_value(const cli_call *call, const char *name);

/* For an option whose value is called N; 0 if it was not given. */
int cli_count(const cli_call *call, const char *name);

/* Explains a mistake in the command line and returns CLI_BAD_USAGE. */
int cli_bad_usage(const cli_command *command, const char *format, ...) GLIA_PRINTF(2, 3);
int cli_unknown_command(const char *name);

/* Shows the library's error and returns the exit status that fits it. */
int cli_fail(const glia_error *error);
int cli_out_of_memory(void);

/* The catalogue's tasks, each once; NULL past the last. */
const char *cli_task(size_t index);

/* CLI_SUCCESS, or explains that there is no such task. */
int cli_check_task(const cli_command *command, const char *task);

/* What `train` and `check` both read from the command line. */
glia_training cli_training(const cli_call *call);

/* What `predict` and `search` both read from it. */
glia_prediction cli_prediction(const cli_call *call);

#endif
