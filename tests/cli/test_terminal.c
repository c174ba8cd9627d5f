/* Training on a terminal: the progress bar, and Ctrl-C. */
#include "cli/shell.h"

#include <pty.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COLUMNS = 72 };

/* Starts a long run, types Ctrl-C once a bar has been drawn, and returns all that appeared. */
static char *interrupt_training(void) {
    static char screen[1 << 20];
    int terminal, status;
    pid_t child = forkpty(&terminal, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = COLUMNS});
    assert_true(child >= 0);
    if (child == 0) {
        execlp("env", "env", "TERM=xterm", "NO_COLOR=1", "LC_ALL=C", "glia", "train", "classify", "stripes", "--epochs",
               "1000", "--batch", "2", "--set", "patience=0", "-o", "run", NULL);
        _exit(127);
    }
    size_t length = 0;
    bool typed = false;
    for (ssize_t got; (got = read(terminal, screen + length, sizeof screen - 1 - length)) > 0; length += got)
        if (!typed && strstr(screen, "\repoch"))
            typed = write(terminal, "\003", 1) == 1;
    close(terminal);
    assert_int_equal(waitpid(child, &status, 0), child);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != 128 + SIGINT)
        fail_msg("status %#x after:\n%s", status, screen);
    return screen;
}

static void the_bar_fits_the_line_and_ctrl_c_saves(void **) {
    write_stripes("stripes", 40, 1);
    char *screen = interrupt_training();
    assert_contains(screen, "--resume");
    assert_contains(strstr(screen, "\repoch"), "%  ");
    for (char *bar = strstr(screen, "\repoch"); bar; bar = strstr(bar + 1, "\repoch"))
        assert_in_range(strcspn(bar + 1, "\033"), 1, COLUMNS - 1);
    shell(0, "ls run/*.safetensors");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_bar_fits_the_line_and_ctrl_c_saves)};
    return cmocka_run_group_tests(tests, shell_enter, shell_leave);
}
