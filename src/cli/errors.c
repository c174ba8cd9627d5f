/* Errors as the user sees them, and the exit status of each. */
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/terminal.h"

#include <stdarg.h>
#include <string.h>

static void show_error(const char *message) {
    cli_progress_clear();
    cli_put(stderr, CLI_RED, "error: ");
    cli_put_lines(stderr, message);
}

int cli_bad_usage(const cli_command *command, const char *format, ...) {
    glia_error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    show_error(error.message);
    fprintf(stderr, "See `glia %s%s--help` for %s and examples.\n", command ? command->name : "", command ? " " : "",
            command ? "the options" : "the commands");
    return CLI_BAD_USAGE;
}

int cli_fail(const glia_error *error) {
    int interruption = cli_interruption();
    if (interruption) {
        cli_progress_clear();
        cli_put_lines(stderr, error->message);
        return 128 + interruption;
    }
    show_error(error->message);
    return error->status == GLIA_ERROR_ARGUMENT ? CLI_BAD_USAGE : CLI_FAILURE;
}

int cli_unknown_command(const char *name) {
    glia_suggestion suggestion = {.typed = name};
    for (const cli_command *const *command = cli_commands; *command; command++)
        glia_suggest(&suggestion, (*command)->name);
    for (size_t i = 0; cli_task(i); i++)
        if (strcmp(cli_task(i), name) == 0)
            return cli_bad_usage(NULL, "%s is a task; did you mean `glia train %s DATA`?", name, name);
    if (suggestion.nearest)
        return cli_bad_usage(NULL, "unknown command \"%s\"; did you mean %s?", name, suggestion.nearest);
    return cli_bad_usage(NULL, "unknown command \"%s\"", name);
}

int cli_check_task(const cli_command *command, const char *task) {
    glia_suggestion suggestion = {.typed = task};
    char known[256] = "";
    for (size_t i = 0; cli_task(i); i++) {
        if (strcmp(cli_task(i), task) == 0)
            return CLI_SUCCESS;
        glia_suggest(&suggestion, cli_task(i));
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", i ? ", " : "", cli_task(i));
    }
    if (suggestion.nearest)
        return cli_bad_usage(command, "unknown task \"%s\"; did you mean %s?", task, suggestion.nearest);
    return cli_bad_usage(command, "unknown task \"%s\"; the tasks are %s", task, known);
}

int cli_out_of_memory(void) {
    return cli_fail(&(glia_error){GLIA_ERROR_MEMORY, "out of memory"});
}
