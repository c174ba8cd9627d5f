#include "cli/progress.h"

#include "cli/terminal.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { REDRAW_MS = 100, PLAIN_LINE_MS = 10000, SECOND_SIGNAL_MS = 1000, WIDEST_BAR = 30, NARROWEST_BAR = 8 };

static struct {
    bool quiet, hidden, terminal, unicode;
    bool drawn;
    long shown_at;
} display;

static atomic_int interruption;
static atomic_long interrupted_at;

static long milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* The first signal asks the library to save and stop, and a later one ends the process. One that follows at once is an
 * echo of the first: timeout(1) signals both the process and its group. */
static void interrupt(int number) {
    if (!interruption) {
        interrupted_at = milliseconds();
        interruption = number;
        /* Ctrl-C also ends the reader of a pipe, and writing to it must not cut the saving short. */
        sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    } else if (milliseconds() - interrupted_at > SECOND_SIGNAL_MS) {
        _exit(128 + number);
    }
}

static void catch_signals(void) {
    /* Without SA_RESTART, so that a wait for standard input ends too. */
    struct sigaction action = {.sa_handler = interrupt}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as nohup leaves it */
        sigaction(SIGHUP, &action, NULL);
    /* A write past the limit on file size then fails with an error, like one to a full disk. */
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

int cli_interruption(void) {
    return interruption;
}

void cli_progress_hide(void) {
    display.hidden = true;
}

void cli_progress_clear(void) {
    if (display.drawn) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    display.drawn = false;
}

/* Writes such figures as "42%  1,250 images/s  loss 0.3120  12 s left", in `room` columns. The speed gives way first.
 */
static void describe(const glia_event *event, char *text, size_t room) {
    const char *unit = event->unit ? event->unit : "";
    char parts[4][96] = {0};
    if (event->total > 0)
        snprintf(parts[0], sizeof *parts, "%3.0f%%", floor(100.0 * event->done / event->total));
    else
        snprintf(parts[0], sizeof *parts, "%s %s", cli_number(event->done).text, unit);
    if (event->per_second > 0 && isfinite(event->per_second))
        snprintf(parts[1], sizeof *parts, "  %s %s/s", cli_number(event->per_second).text, unit);
    if (!isnan(event->loss))
        snprintf(parts[2], sizeof *parts, "  loss %s", cli_number(event->loss).text);
    if (isfinite(event->seconds_left))
        snprintf(parts[3], sizeof *parts, "  %s left", cli_duration(event->seconds_left).text);
    for (int i = 1; i < 4 && strlen(parts[0]) + strlen(parts[1]) + strlen(parts[2]) + strlen(parts[3]) > room; i++)
        parts[i][0] = '\0';
    size_t length = 0;
    for (int i = 0; i < 4 && length <= room; i++)
        length += snprintf(text + length, room + 1 - length, "%s", parts[i]);
}

static void put_cells(cli_style style, const char *cell, int count) {
    char cells[WIDEST_BAR * 4] = "";
    for (int i = 0; i < count; i++)
        memcpy(cells + i * strlen(cell), cell, strlen(cell) + 1);
    cli_put(stderr, style, cells);
}

static void draw_bar(const glia_event *event) {
    enum { USUAL_FIGURES = 56 }; /* the bar's width must not follow the figures', or it would jitter */
    char figures[128];
    int room = cli_columns(stderr) - cli_width(event->text) - 2;
    if (room < NARROWEST_BAR)
        return;
    int cells = event->total > 0 ? (int)fmin(WIDEST_BAR, fmax(NARROWEST_BAR, room - USUAL_FIGURES)) : 0;
    describe(event, figures, (size_t)fmin(fmax(room - cells - 1, 0), sizeof figures - 1));

    fputc('\r', stderr);
    cli_put(stderr, CLI_BOLD, event->text);
    fputc(' ', stderr);
    if (cells) {
        int filled = (int)(cells * fmax(0, fmin(1, (double)event->done / event->total)));
        put_cells(CLI_CYAN, display.unicode ? "━" : "#", filled);
        put_cells(CLI_DIM, display.unicode ? "─" : "-", cells - filled);
        fputc(' ', stderr);
    }
    cli_put(stderr, CLI_PLAIN, figures);
    fputs("\033[K", stderr);
    fflush(stderr);
    display.drawn = true;
}

static void show_progress(const glia_event *event) {
    long now = milliseconds();
    if (now - display.shown_at < (display.terminal ? REDRAW_MS : PLAIN_LINE_MS))
        return;
    display.shown_at = now;
    if (display.terminal) {
        draw_bar(event);
        return;
    }
    char figures[128];
    describe(event, figures, sizeof figures - 1);
    cli_put(stderr, CLI_PLAIN, event->text);
    fputs(": ", stderr);
    cli_put_lines(stderr, figures + strspn(figures, " "));
}

static bool show(const glia_event *event, void *user) {
    (void)user;
    if (event->kind == GLIA_EVENT_PROGRESS) {
        if (!display.quiet && !display.hidden)
            show_progress(event);
    } else if (event->kind == GLIA_EVENT_WARNING || !display.quiet) {
        cli_progress_clear();
        if (event->kind == GLIA_EVENT_WARNING)
            cli_put(stderr, CLI_YELLOW, "warning: ");
        cli_put_lines(stderr, event->text);
        if (!display.terminal)
            display.shown_at = milliseconds();
    }
    return !interruption;
}

static bool locale_is_utf8(void) {
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (int i = 0; i < 3; i++) {
        const char *locale = getenv(variables[i]);
        if (locale && *locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

glia_monitor cli_progress_start(bool quiet) {
    display.quiet = quiet;
    display.terminal = cli_is_terminal(stderr);
    display.unicode = locale_is_utf8();
    display.shown_at = milliseconds();
    catch_signals();
    return (glia_monitor){.callback = show};
}
