/* The page's frame, text, tables and pictures. */
#include "train/page.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

enum { MOST_ROWS = 1000, MOST_LISTED = 50 };

static const char style[] =
    ":root{color-scheme:light dark;--ink:#1d2330;--soft:#667085;--line:#e2e6ee;--paper:#fff;--card:#f6f7fb;"
    "--s0:#2f6fde;--s1:#e07b1a;--s2:#1d9a6c;--s3:#a24bd1;--bad:#d23f45}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e6e9f0;--soft:#98a2b3;--line:#303747;--paper:#14171f;"
    "--card:#1d222d;--s0:#5b93f5;--bad:#f2686e}}\n"
    "body{font:15px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--paper);max-width:1100px;"
    "margin:0 auto;padding:32px 24px 64px}\n"
    "h1{font-size:26px;margin:0}h2{font-size:18px;margin:36px 0 10px}p{color:var(--soft);margin:6px 0 12px}\n"
    "h1,p,td,th,figure{overflow-wrap:anywhere}.wide{overflow-x:auto}\n"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums;margin:6px 0}\n"
    "td,th{padding:4px 22px 4px 0;text-align:left;border-bottom:1px solid var(--line)}\n"
    "th{color:var(--soft);font-weight:500}.n{text-align:right;white-space:nowrap}\n"
    ".cards{display:flex;flex-wrap:wrap;gap:12px;margin:18px 0}\n"
    ".cards>div{background:var(--card);border-radius:10px;padding:12px 18px;min-width:120px;color:var(--soft)}\n"
    ".cards b{display:block;font-size:26px;color:var(--ink)}\n"
    ".chart{width:360px;max-width:100%;margin:4px 4px 4px 0;font-size:12px}.chart text{fill:var(--soft)}\n"
    ".chart .title{fill:var(--ink);font-size:14px;font-weight:600}.chart line{stroke:var(--line)}\n"
    ".bars td:last-child{width:320px}.bars i{display:block;height:12px;border-radius:3px}\n"
    ".matrix td,.matrix th{border:0;font-size:13px}.matrix th{text-align:right;padding:0 8px;max-width:200px}\n"
    ".matrix td{width:42px;height:30px;padding:0;text-align:center;border:1px solid var(--paper)}\n"
    ".matrix thead th{padding:6px 0;vertical-align:bottom;text-align:center}\n"
    ".matrix thead span{writing-mode:vertical-rl;transform:rotate(180deg);max-height:160px}\n"
    ".gallery{display:flex;flex-wrap:wrap;gap:14px}\n"
    "figure{margin:0;padding:8px;background:var(--card);border-radius:10px;font-size:13px}\n"
    "figure:has(img){width:152px}figure "
    "img{display:block;width:152px;max-height:152px;object-fit:contain;margin-bottom:6px}"
    "\nfigure small{display:block;color:var(--soft)}.bad{color:var(--bad)}\n"
    ".scenes{display:flex;flex-wrap:wrap;gap:14px}.scenes figure:has(img){width:auto}\n"
    ".scenes figure img{display:inline;width:auto;max-width:100%;max-height:none;margin:0 2px}\n"
    ".pages{display:flex;flex-wrap:wrap;gap:14px;align-items:flex-start}.pages img{max-width:100%}\n"
    ".pages pre{flex:1;margin:0;font-size:12px;white-space:pre-wrap}\n"
    ".strips{display:flex;flex-wrap:wrap;gap:10px}.strips figure:has(img){width:auto;max-width:100%}\n"
    ".strips figure img{width:auto;max-width:100%;min-height:40px;max-height:none}.strips audio{display:block}\n"
    ".strips bdi{font:15px/1.7 ui-monospace,monospace;white-space:pre-wrap}.strips mark{padding:2px 0}\n"
    ".pair{display:grid;grid-template-columns:48px 1fr;align-items:baseline;gap:2px 10px;margin:8px 0;font-size:15px}\n"
    ".attention td,.attention th{border:0;padding:0 1px;font-size:12px;line-height:16px;white-space:nowrap}\n"
    ".attention td{min-width:16px}.attention th{text-align:right;vertical-align:bottom}\n"
    ".attention span{writing-mode:vertical-rl}\n"
    ".text{width:320px;margin-bottom:6px;font-size:14px}.tagged{margin:10px 0;padding:10px 14px;font-size:15px;"
    "line-height:1.9}\nmark{color:inherit;background:#2f6fde26;border-radius:4px;padding:2px 4px}"
    "mark.wrong{background:#dc3c4240}\nmark sub:not(:empty){font-size:10px;font-weight:600;margin-left:4px;"
    "vertical-align:baseline;color:var(--soft)}\n";

void glia_page_begin(page *p, const char *title) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    p->locale = plain ? uselocale(plain) : (locale_t)0;
    fputs("<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'\">\n<title>",
          p->stream);
    glia_page_text(p, title);
    fprintf(p->stream, "</title>\n<style>\n%s</style>\n<body><h1>", style);
    glia_page_text(p, title);
    fputs("</h1>\n", p->stream);
}

void glia_page_end(page *p) {
    fputs("</body></html>\n", p->stream);
    if (p->locale)
        freelocale(uselocale(p->locale));
}

void glia_page_text(page *p, const char *text) {
    for (; *text; text++)
        if (*text == '<' || *text == '>' || *text == '&' || *text == '"' || *text == '\'')
            fprintf(p->stream, "&#%d;", *text);
        else
            fputc(*text, p->stream);
}

void glia_page_heading(page *p, const char *text) {
    fputs("<h2>", p->stream);
    glia_page_text(p, text);
    fputs("</h2>\n", p->stream);
}

void glia_page_paragraph(page *p, const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fputs("<p>", p->stream);
    glia_page_text(p, text);
    fputs("</p>\n", p->stream);
}

void glia_page_number(page *p, double value) {
    double size = fabs(value);
    if (isfinite(value))
        fprintf(p->stream, size >= 1e12 || (size < 1e-3 && size > 0) ? "%.*e" : "%.*f",
                size >= 1e12  ? 3
                : size >= 1e4 ? 0
                : size >= 100 ? 1
                              : 3,
                value);
    else
        fputs("&ndash;", p->stream);
}

/* ---- Tables ---- */

static void write_value(page *p, const json_t *value) {
    if (json_is_string(value))
        glia_page_text(p, json_string_value(value));
    else if (json_is_integer(value))
        fprintf(p->stream, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "yes" : "no", p->stream);
    else if (!json_is_array(value))
        glia_page_number(p, json_is_real(value) ? json_real_value(value) : NAN);
    for (size_t i = 0; i < json_array_size(value) && i <= MOST_LISTED; i++) {
        fputs(i ? ", " : "", p->stream);
        if (i < MOST_LISTED)
            write_value(p, json_array_get(value, i));
        else
            fprintf(p->stream, "and %zu more", json_array_size(value) - i);
    }
}

static void write_key(page *p, const char *key, bool numeric) {
    fputs(numeric ? "<th class=n>" : "<th>", p->stream);
    glia_page_text(p, key);
}

static void write_rows(page *p, const json_t *rows) {
    const char *key;
    json_t *first = json_array_get(rows, 0), *value;
    fputs("<tr>", p->stream);
    json_object_foreach (first, key, value)
        write_key(p, key, json_is_number(value) || json_is_null(value));
    for (size_t i = 0; i < json_array_size(rows) && i < MOST_ROWS; i++) {
        fputs("\n<tr>", p->stream);
        json_object_foreach (first, key, value) {
            fputs(json_is_number(value) || json_is_null(value) ? "<td class=n>" : "<td>", p->stream);
            write_value(p, json_object_get(json_array_get(rows, i), key));
        }
    }
}

static void write_members(page *p, json_t *object) {
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        if (json_is_object(value) || json_is_object(json_array_get(value, 0)))
            continue;
        fputs("\n<tr>", p->stream);
        write_key(p, key, false);
        fputs("<td>", p->stream);
        write_value(p, value);
    }
}

void glia_page_table(page *p, const json_t *json) {
    fputs("<div class=wide><table>", p->stream);
    if (json_is_array(json))
        write_rows(p, json);
    else
        write_members(p, (json_t *)json);
    fputs("</table></div>\n", p->stream);
    if (json_array_size(json) > MOST_ROWS)
        glia_page_paragraph(p, "And %zu more.", json_array_size(json) - MOST_ROWS);
}

void glia_page_bars(page *p, const char *const *names, const double *values, size_t count) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(values[i]));
    fputs("<table class=bars>", p->stream);
    for (size_t i = 0; i < count; i++) {
        fputs("\n<tr><td>", p->stream);
        glia_page_text(p, names[i]);
        fputs("<td class=n>", p->stream);
        glia_page_number(p, values[i]);
        fprintf(p->stream, "<td><i style=\"width:%.1f%%;background:var(--s%d)\"></i>",
                fmax(0, 100 * fabs(values[i]) / largest), values[i] < 0);
    }
    fputs("</table>\n", p->stream);
}

static void write_source(page *p, const char *media_type, const void *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    fprintf(p->stream, " src=\"data:%s;base64,", media_type);
    for (size_t start = 0; start < size; start += 3) {
        uint32_t group = 0;
        for (size_t i = start; i < start + 3; i++)
            group = group << 8 | (i < size ? ((const uint8_t *)bytes)[i] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc(start + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=', p->stream);
    }
    fputs("\">", p->stream);
}

void glia_page_picture(page *p, const char *media_type, const void *bytes, size_t size, const char *description) {
    fputs("<img alt=\"", p->stream);
    glia_page_text(p, description);
    fputc('"', p->stream);
    write_source(p, media_type, bytes, size);
}

void glia_page_sound(page *p, const void *wav, size_t size) {
    fputs("<audio controls", p->stream);
    write_source(p, "audio/wav", wav, size);
    fputs("</audio>", p->stream);
}
