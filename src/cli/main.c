/* The glia command. Results go to standard output, and everything else to standard error. */
#include "cli/command.h"
#include "cli/help.h"
#include "cli/progress.h"

#include <errno.h>
#include <string.h>

static int run(cli_call *call) {
    if (cli_value(call, "version")) {
        printf(cli_value(call, "json") ? "{\"version\": \"%s\"}\n" : "glia %s\n", glia_version());
        return CLI_SUCCESS;
    }
    if (cli_value(call, "help")) {
        cli_write_help(stdout, call->command);
        return CLI_SUCCESS;
    }
    if (!call->command) {
        cli_write_help(stderr, NULL);
        return CLI_BAD_USAGE;
    }
    call->options.monitor = cli_progress_start(cli_value(call, "quiet"));
    return call->command->run(call);
}

int main(int argc, char **argv) {
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ); /* so that a line, or the bar, is one write */
    cli_call call = {0};
    int status = cli_parse(&call, argc, argv);
    if (status == CLI_SUCCESS)
        status = run(&call);
    cli_release(&call);

    if ((fflush(stdout) != 0 || ferror(stdout)) && status == CLI_SUCCESS) {
        glia_error error = {GLIA_ERROR_IO};
        snprintf(error.message, sizeof error.message, "cannot write to standard output: %s", strerror(errno));
        status = cli_fail(&error);
    }
    return status;
}
