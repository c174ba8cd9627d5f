#include "data/table/cell.h"

#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *at, *end;
} cursor;

static bool at_digit(const cursor *c) {
    return c->at < c->end && *c->at >= '0' && *c->at <= '9';
}

static bool take_byte(cursor *c, char byte) {
    bool found = c->at < c->end && *c->at == byte;
    c->at += found;
    return found;
}

static char lower(char c) {
    return c >= 'A' && c <= 'Z' ? (char)(c + 'a' - 'A') : c;
}

/* Takes the first of `words` (lower case, each followed by |) that comes next, and returns its place from 1, or 0. */
static int take_word(cursor *c, const char *words) {
    for (int place = 1; *words; place++, words = strchr(words, '|') + 1) {
        const char *at = c->at;
        while (*words != '|' && at < c->end && lower(*at) == *words)
            at++, words++;
        if (*words == '|') {
            c->at = at;
            return place;
        }
    }
    return 0;
}

#define NO_BREAK_SPACES "\xC2\xA0|\xE2\x80\xAF|"
#define CURRENCIES "$|€|£|¥|₹|"
#define MINUS_SIGNS "-|\xE2\x88\x92|"

static void skip_spaces(cursor *c) {
    while (take_word(c, " |\t|" NO_BREAK_SPACES)) {
    }
}

void glia_cell_trim(const char **text, size_t *length) {
    cursor c = {*text, *text + *length};
    while (take_byte(&c, ' ')) {
    }
    if (c.at < c.end && (signed char)*c.at < ' ')
        skip_spaces(&c);
    while (c.end > c.at) {
        if (c.end[-1] == ' ' || c.end[-1] == '\t')
            c.end--;
        else if (c.end - c.at >= 2 && memcmp(c.end - 2, "\xC2\xA0", 2) == 0)
            c.end -= 2;
        else
            break;
    }
    *text = c.at;
    *length = (size_t)(c.end - c.at);
}

static bool is_one_of(const char *text, size_t length, const char *words) {
    cursor c = {text, text + length};
    return take_word(&c, words) && c.at == c.end;
}

bool glia_cell_is_missing(const char *text, size_t length, bool numeric) {
    if (length == 0 || length > 7 || (!numeric && !strchr("nN?<\\#", *text)))
        return length == 0;
    for (cursor c = {text, text + length}; *text != '#' && c.at < c.end; c.at++)
        if (at_digit(&c))
            return false;
    return is_one_of(text, length, "nan|nat|na|n/a|null|?|<na>|\\n|#n/a|#div/0!|#value!|#ref!|#num!|#name?|#null!|") ||
           (numeric && is_one_of(text, length, "none|nil|missing|unknown|-nan|--|-|..|.|–|—|"));
}

/* ---- Numbers ---- */

enum { EXACT_DIGITS = 19, EXACT_POWERS = 27, MAX_DIGITS = 100 };

static double divide_widely(uint64_t digits, int exponent) {
    uint64_t fives = 1;
    for (int i = 0; i < -exponent; i++)
        fives *= 5;
    /* A quotient of 62 or 63 bits whose last says whether anything was left over rounds as the true one does. */
    int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(fives);
    unsigned __int128 dividend = (unsigned __int128)digits << (shift + 1) >> 1;
    uint64_t quotient = (uint64_t)(dividend / fives);
    quotient |= (unsigned __int128)quotient * fives != dividend || (shift < 0 && (digits & 1));
    return ldexp((double)(int64_t)quotient, exponent - shift);
}

/* The nearest double to digits * 10^exponent, for an exponent from -EXACT_POWERS to 0. */
static inline double divide_exactly(uint64_t digits, int exponent) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                  1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (digits < 1ULL << 53 && -exponent < (int)COUNT_OF(tens))
        return (double)(int64_t)digits / tens[-exponent]; /* both are exact, so one rounding (Clinger, 1990) */
    return digits ? divide_widely(digits, exponent) : 0;
}

/* strtod sees digits and an exponent but no decimal mark, so the locale plays no part. */
static double read_slowly(cursor mantissa, int exponent) {
    char text[MAX_DIGITS + 16];
    int count = 0;
    for (; mantissa.at < mantissa.end; mantissa.at++)
        if (at_digit(&mantissa) && (count || *mantissa.at != '0')) {
            if (count < MAX_DIGITS)
                text[count++] = *mantissa.at;
            else
                exponent++;
        }
    snprintf(text + count, sizeof text - (size_t)count, "0e%d", exponent - 1);
    return strtod(text, NULL);
}

static int take_digits(cursor *c, uint64_t *digits) {
    const char *start = c->at;
    cursor next = *c; /* copies stay in registers */
    uint64_t value = *digits;
    for (; at_digit(&next); next.at++)
        value = value * 10 + (uint64_t)(*next.at - '0');
    *digits = value;
    c->at = next.at;
    return (int)(next.at - start);
}

/* Takes groups of three digits, each after a mark, and returns how many digits. */
static int take_thousands(cursor *c, char decimal, uint64_t *digits) {
    for (int count = 0;; count += 3) {
        cursor next = *c;
        uint64_t longer = *digits;
        if (!(take_byte(&next, decimal == '.' ? ',' : '.') || take_word(&next, " |'|" NO_BREAK_SPACES)) ||
            take_digits(&next, &longer) != 3)
            return count;
        *c = next;
        *digits = longer;
    }
}

static int take_exponent(cursor *c) {
    cursor next = *c;
    if (!take_byte(&next, 'e') && !take_byte(&next, 'E'))
        return 0;
    bool negative = take_byte(&next, '-');
    if (!negative)
        take_byte(&next, '+');
    uint64_t digits = 0;
    int count = take_digits(&next, &digits);
    if (count < 1 || count > 4)
        return 0;
    *c = next;
    return negative ? -(int)digits : (int)digits;
}

static bool take_unsigned(cursor *c, char decimal, double *value) {
    const char *start = c->at;
    uint64_t digits = 0;
    int count = take_digits(c, &digits), decimals = 0;
    if (c->at < c->end && *c->at != decimal && count >= 1 && count <= 3 && *start != '0')
        count += take_thousands(c, decimal, &digits);
    count -= count == 1 && !digits ? 1 : 0;
    bool any = c->at > start;
    if (take_byte(c, decimal)) {
        cursor zeros = *c;
        while (count == 0 && take_byte(c, '0')) {
        }
        count += take_digits(c, &digits);
        decimals = (int)(c->at - zeros.at);
    }
    if (!any && !decimals)
        return false;
    cursor mantissa = {start, c->at};
    int exponent = (c->at < c->end ? take_exponent(c) : 0) - decimals;
    if (count > EXACT_DIGITS || exponent > 0 || exponent < -EXACT_POWERS)
        *value = read_slowly(mantissa, exponent);
    else
        *value = divide_exactly(digits, exponent);
    return isfinite(*value);
}

static bool read_with_mark(cursor c, char decimal, const char **unit, double *value) {
    bool negative = take_byte(&c, '-'), bracket = false;
    if (!at_digit(&c)) {
        bracket = !negative && take_byte(&c, '(');
        negative = negative || bracket || (!take_byte(&c, '+') && take_word(&c, MINUS_SIGNS));
        if (take_word(&c, CURRENCIES))
            skip_spaces(&c);
        negative = negative || take_word(&c, MINUS_SIGNS);
    }
    if (!take_unsigned(&c, decimal, value) || (bracket && !take_byte(&c, ')')))
        return false;
    if (c.at < c.end) {
        skip_spaces(&c);
        if (!take_word(&c, CURRENCIES) && !negative && c.end - c.at == 1)
            negative = take_byte(&c, '-');
    }
    *value = negative ? -*value : *value;
    if (unit)
        *unit = c.at;
    return c.at == c.end || (unit && (*c.at == '%' || (unsigned char)*c.at >= 'A'));
}

/* Nearly every number in a file is a sign, digits and a decimal mark, and this reads just those. */
static bool read_plain(cursor c, char decimal, double *value) {
    bool negative = take_byte(&c, '-');
    uint64_t digits = 0;
    int whole = take_digits(&c, &digits), decimals = decimal && take_byte(&c, decimal) ? take_digits(&c, &digits) : 0;
    if (c.at < c.end || !whole || whole + decimals > EXACT_DIGITS)
        return false;
    *value = copysign(divide_exactly(digits, -decimals), 0.5 - negative);
    return true;
}

cell_result glia_cell_number(const char *text, size_t length, char decimal, const char **unit, double *value) {
    cursor c = {text, text + length};
    if (!unit && read_plain(c, decimal, value))
        return CELL_READ;
    if (decimal)
        return read_with_mark(c, decimal, unit, value) ? CELL_READ : CELL_OTHER;
    double other;
    if (!read_with_mark(c, '.', unit, value))
        return read_with_mark(c, ',', unit, value) ? CELL_READ : CELL_OTHER;
    bool marked = memchr(text, '.', length) || memchr(text, ',', length);
    const char *other_unit;
    return marked && read_with_mark(c, ',', &other_unit, &other) && other != *value ? CELL_AMBIGUOUS : CELL_READ;
}

/* ---- Dates ---- */

typedef struct {
    int value, digits; /* a month's name has no digits */
} date_part;

static bool take_part(cursor *c, date_part *part) {
    uint64_t value = 0;
    part->digits = take_digits(c, &value);
    if (!part->digits && !(value = (uint64_t)take_word(c, "january|february|march|april|may|june|july|august|september|"
                                                          "october|november|december|")))
        value = (uint64_t)take_word(c, "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|");
    part->value = (int)(value % 10000);
    return part->digits ? part->digits <= 4 : value > 0;
}

static bool take_two(cursor *c, int limit, int *value) {
    if (!at_digit(c))
        return false;
    *value = *c->at++ - '0';
    if (at_digit(c))
        *value = *value * 10 + *c->at++ - '0';
    return *value <= limit;
}

/* The rest of the text as seconds after midnight in UTC. */
static bool read_time(cursor c, double *seconds) {
    int hour = 0, minute = 0, second = 0, offset_hours = 0, offset_minutes = 0;
    double fraction = 0;
    if (c.at < c.end && (!take_word(&c, "t|, | |") || !take_two(&c, 24, &hour) || !take_byte(&c, ':') ||
                         !take_two(&c, 59, &minute) || (take_byte(&c, ':') && !take_two(&c, 60, &second))))
        return false;
    if (c.at < c.end && *c.at == '.' && !take_unsigned(&c, '.', &fraction))
        return false;
    skip_spaces(&c);
    int half = take_word(&c, "am|pm|");
    hour = half ? hour % 12 + 12 * (half - 1) : hour;
    skip_spaces(&c);
    take_word(&c, "z|utc|gmt|");
    int sign = take_word(&c, "+|-|");
    if (sign && !take_two(&c, 23, &offset_hours))
        return false;
    if (sign && (take_byte(&c, ':') || at_digit(&c)) && !take_two(&c, 59, &offset_minutes))
        return false;
    int offset = (offset_hours * 60 + offset_minutes) * (sign == 2 ? -1 : 1);
    *seconds = (hour * 60 + minute - offset) * 60 + second + fraction;
    return c.at == c.end;
}

static bool count_days(date_part year, date_part month, date_part day, double seconds, double *days) {
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int y = year.value + (year.digits == 2 ? (year.value < 69 ? 2000 : 1900) : 0), m = month.value;
    if ((year.digits != 2 && year.digits != 4) || y < 1 || m < 1 || m > 12 || month.digits > 2 || !day.digits ||
        day.digits > 2)
        return false;
    int leap = y % 4 == 0 && (y % 100 != 0 || y % 400 == 0);
    if (day.value < 1 || day.value > before[m] - before[m - 1] + (m == 2 ? leap : 0))
        return false;
    int past = y - 1, whole = past * 365 + past / 4 - past / 100 + past / 400 + before[m - 1] + (m > 2 ? leap : 0);
    *days = ((whole + day.value - 719163) * 86400.0 + seconds) / 86400;
    return true;
}

/* 2024-03, 03/2024 and Mar 2024 are the month's first day. */
static bool count_months(date_part a, date_part b, double *days) {
    date_part year = a.digits == 4 ? a : b, month = a.digits == 4 ? b : a;
    return year.digits == 4 && month.digits != 1 && count_days(year, month, (date_part){1, 1}, 0, days);
}

cell_result glia_cell_date(const char *text, size_t length, date_order order, double *days) {
    static const char *const gaps = ". |.|/|-|, | |年|月|";
    cursor c = {text, text + length};
    date_part a, b, last;
    double seconds, other;
    int gap = take_part(&c, &a) ? take_word(&c, gaps) : 0;
    if (!gap || !take_part(&c, &b))
        return CELL_OTHER;
    if (c.at == c.end)
        return gap > 2 && count_months(a, b, days) ? CELL_READ : CELL_OTHER; /* with a point, it is a number */
    if (!take_word(&c, gaps) || !take_part(&c, &last))
        return CELL_OTHER;
    take_word(&c, "日|");
    /* Version numbers look like 1.2.10, and lists like 1 2 10. */
    if (!read_time(c, &seconds) || (a.digits && b.digits && a.digits < 4 && last.digits < 4 && gap != 3 && gap != 4 &&
                                    !(gap == 2 && a.digits == 2 && b.digits == 2)))
        return CELL_OTHER;
    if (a.digits == 4)
        return count_days(a, b, last, seconds, days) ? CELL_READ : CELL_OTHER;
    if (!a.digits || !b.digits || gap <= 2) /* with points, the day always comes first */
        order = a.digits ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
    bool day_first = order != DATES_MONTH_FIRST && count_days(last, b, a, seconds, days);
    bool month_first = order != DATES_DAY_FIRST && count_days(last, a, b, seconds, day_first ? &other : days);
    if (day_first && month_first && other != *days)
        return CELL_AMBIGUOUS;
    return day_first || month_first ? CELL_READ : CELL_OTHER;
}

/* ---- Telling a file's notation ---- */

void glia_cell_vote(notation_votes *votes, const char *text) {
    size_t length = strlen(text);
    const char *unit;
    double value;
    if (strpbrk(text, ".,")) {
        bool point = glia_cell_number(text, length, '.', &unit, &value) == CELL_READ;
        bool comma = glia_cell_number(text, length, ',', &unit, &value) == CELL_READ;
        votes->point += point && !comma;
        votes->comma += comma && !point;
    }
    if (strpbrk(text, "/-")) {
        bool day_first = glia_cell_date(text, length, DATES_DAY_FIRST, &value) == CELL_READ;
        bool month_first = glia_cell_date(text, length, DATES_MONTH_FIRST, &value) == CELL_READ;
        votes->day_first += day_first && !month_first;
        votes->month_first += month_first && !day_first;
    }
}

void glia_cell_elect(cell_notation *notation, notation_votes votes) {
    if (!notation->decimal && votes.point != votes.comma)
        notation->decimal = votes.point > votes.comma ? '.' : ',';
    if (!notation->dates && votes.day_first != votes.month_first)
        notation->dates = votes.day_first > votes.month_first ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
}
