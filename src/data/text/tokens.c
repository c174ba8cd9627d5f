#include "data/text/tokens.h"

#include "base/memory.h"

#include <string.h>
#include <utf8proc.h>

enum {
    LONGEST_JOIN = 8, /* pieces in a known word */
    KEY_POINTS = 39,  /* of four bytes each */
    SHAPE_RUN = 4,
};

typedef enum { SPACE, LETTER, DIGIT, UNSPACED, SYMBOL } character_kind;

/* One grapheme, described by its first code point. */
typedef struct {
    int32_t point;
    character_kind kind;
    size_t length;
} character;

static const char *const rule_names[] = {"words", "spaced", "characters"};

const char *glia_token_rule_name(token_rule rule) {
    return rule_names[rule];
}

bool glia_token_rule_named(const char *name, token_rule *rule) {
    for (size_t i = 0; i < COUNT_OF(rule_names); i++)
        if (strcmp(rule_names[i], name) == 0) {
            *rule = (token_rule)i;
            return true;
        }
    return false;
}

/* Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han. */
static bool is_unspaced(int32_t point) {
    static const int32_t ranges[][2] = {{0xE00, 0x109F},  {0x1780, 0x17FF}, {0x2E80, 0x312F},  {0x31A0, 0x9FFF},
                                        {0xF900, 0xFAFF}, {0xFF66, 0xFF9F}, {0x20000, 0x3FFFF}};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        found |= point >= ranges[i][0] && point <= ranges[i][1];
    return found;
}

static character_kind kind_of(int32_t point) {
    if (point < 0x80)
        return point <= ' ' || point == 0x7F                                      ? SPACE
               : ((point | 0x20) >= 'a' && (point | 0x20) <= 'z') || point == '_' ? LETTER
               : point >= '0' && point <= '9'                                     ? DIGIT
                                                                                  : SYMBOL;
    utf8proc_category_t category = utf8proc_category(point);
    if (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CF)
        return SPACE;
    if (category == UTF8PROC_CATEGORY_ND)
        return DIGIT;
    if (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_NL)
        return SYMBOL;
    return is_unspaced(point) ? UNSPACED : LETTER;
}

/* A byte that is not UTF-8 is a replacement character. */
static size_t decode(const char *at, const char *end, int32_t *point) {
    utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)at, end - at, point);
    *point = length > 0 ? *point : 0xFFFD;
    return length > 0 ? (size_t)length : 1;
}

/* The end of the text is a space of no length. */
static character character_at(const char *at, const char *end) {
    if (at == end)
        return (character){' ', SPACE, 0};
    character c = {(uint8_t)*at, SPACE, 1};
    if (c.point >= 0x80)
        c.length = decode(at, end, &c.point);
    c.kind = kind_of(c.point);
    int32_t last = c.point, next, state = 0;
    while (c.kind != SPACE && at + c.length < end && (uint8_t)at[c.length] >= 0x80) {
        size_t length = decode(at + c.length, end, &next);
        if (next != 0xAD /* a soft hyphen */ && utf8proc_grapheme_break_stateful(last, next, &state))
            break;
        c.length += length;
        last = next;
    }
    return c;
}

static bool in_word(character c) {
    return c.kind == LETTER || c.kind == DIGIT;
}

/* As in "didn't", "well-known" and "3,000.50". */
static bool joins(character before, character mark, character after) {
    if (mark.point == '\'' || mark.point == 0x2019 || mark.point == '-')
        return in_word(after);
    return (mark.point == '.' || mark.point == ',' || mark.point == ':') && before.kind == DIGIT && after.kind == DIGIT;
}

static size_t token_length(token_rule rule, const char *start, character first, const char *end) {
    const char *at = start + first.length;
    if (rule == TOKENS_CHARACTERS || (rule == TOKENS_WORDS && !in_word(first)))
        return first.length;
    for (character last = first, c; (c = character_at(at, end)).kind != SPACE; last = c, at += c.length)
        if (rule == TOKENS_WORDS && !in_word(c) && !joins(last, c, character_at(at + c.length, end)))
            break;
    return (size_t)(at - start);
}

/* Takes the first token off `rest`; it is empty if there is none. */
static token take_token(token_rule rule, token *rest) {
    const char *at = rest->text, *end = at + rest->length;
    token taken;
    if (rule == TOKENS_TABBED) {
        at += at < end && *at == '\t';
        const char *tab = memchr(at, '\t', (size_t)(end - at));
        taken = (token){at, (size_t)((tab ? tab : end) - at)};
    } else {
        character c;
        while ((c = character_at(at, end)).kind == SPACE && c.length)
            at += c.length;
        taken = (token){at, c.length ? token_length(rule, at, c, end) : 0};
    }
    *rest = (token){at + taken.length, (size_t)(end - at) - taken.length};
    return taken;
}

static bool is_known(const vocabulary *known, token word) {
    token_key key;
    glia_token_key(word, &key);
    return glia_vocabulary_find(known, key.text, key.length) >= 0;
}

/* The length of "did" in "didn't" or of "John" in "John's", if the vocabulary has the rest; or else the word's. */
static size_t before_clitic(const vocabulary *known, token word) {
    for (size_t i = 2; i + 1 < word.length && word.length < KEY_POINTS; i++) {
        bool apostrophe = word.text[i] == '\'' || (i + 3 < word.length && memcmp(word.text + i, "\u2019", 3) == 0);
        for (size_t cut = i - ((word.text[i - 1] | 0x20) == 'n'); apostrophe && cut <= i; cut++)
            if (is_known(known, (token){word.text + cut, word.length - cut}))
                return cut;
    }
    return word.length;
}

/* The longest known run of the pieces that TOKENS_WORDS would give, or else the first piece. */
static token take_known(const vocabulary *known, token *rest) {
    const char *end = rest->text + rest->length;
    token best = take_token(TOKENS_WORDS, rest), run = best;
    bool found = is_known(known, best);
    for (int pieces = 1; best.length && pieces < LONGEST_JOIN && run.length < KEY_POINTS; pieces++) {
        token next = take_token(TOKENS_WORDS, rest);
        if (!next.length || next.text != run.text + run.length)
            break;
        run.length += next.length;
        if (is_known(known, run)) {
            best = run;
            found = true;
        }
    }
    best.length = found ? best.length : before_clitic(known, best);
    *rest = (token){best.text + best.length, (size_t)(end - best.text) - best.length};
    return best;
}

static bool shows_tokens(token text) {
    token_survey survey = {0};
    glia_survey_tokens(&survey, text);
    if (survey.unspaced > survey.chunks / 2)
        return survey.unspaced_gaps && glia_surveyed_rule(&survey) == TOKENS_SPACED;
    return survey.free_marks && survey.free_marks >= survey.attached_marks;
}

bool glia_tokenize(token_rule rule, const vocabulary *known, token text, token_list *tokens, glia_error *error) {
    bool raw = rule == TOKENS_SPACED && known && !shows_tokens(text);
    for (tokens->count = 0;;) {
        token next = raw ? take_known(known, &text) : take_token(rule, &text);
        if (!next.length)
            return true;
        if (tokens->count == tokens->capacity &&
            !glia_grow(&tokens->items, &tokens->capacity, tokens->count + 1, sizeof next, error))
            return false;
        tokens->items[tokens->count++] = next;
    }
}

/* ---- Keys ---- */

void glia_token_key(token word, token_key *key) {
    size_t length = word.length < KEY_POINTS ? word.length : KEY_POINTS, ascii = 0;
    for (; ascii < length && word.text[ascii] > 0 && (uint8_t)word.text[ascii] < 0x80; ascii++)
        key->text[ascii] =
            (char)(word.text[ascii] >= 'A' && word.text[ascii] <= 'Z' ? word.text[ascii] | 0x20 : word.text[ascii]);
    key->length = length;
    if (ascii < length) {
        enum { LONGEST_EXPANSION = 18 };
        const utf8proc_option_t form = UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_IGNORE | UTF8PROC_STABLE;
        int32_t points[KEY_POINTS + LONGEST_EXPANSION + 1], point;
        utf8proc_ssize_t count = 0;
        for (const char *at = word.text, *end = at + word.length; at < end && count < KEY_POINTS;) {
            at += decode(at, end, &point);
            point = point == 0x2019 ? '\'' : point ? utf8proc_tolower(point) : 0xFFFD;
            count += max64(0, utf8proc_decompose_char(point, points + count, LONGEST_EXPANSION, form, NULL));
        }
        key->length = (size_t)max64(0, utf8proc_reencode(points, min64(count, KEY_POINTS), form));
        memcpy(key->text, points, key->length);
    }
    key->text[key->length] = '\0';
}

void glia_token_shape(token word, token_key *shape) {
    char last = 0;
    int run = 0;
    shape->length = 0;
    for (const char *at = word.text, *end = at + word.length; at < end && shape->length < KEY_POINTS;) {
        character c = character_at(at, end);
        int mark = c.kind == LETTER                     ? (utf8proc_tolower(c.point) != c.point ? 'X' : 'x')
                   : c.kind == SYMBOL && c.point < 0x80 ? c.point
                                                        : " xdh*"[c.kind];
        run = mark == last ? run + 1 : 1;
        last = (char)mark;
        if (run <= SHAPE_RUN)
            shape->text[shape->length++] = last;
        at += c.length;
    }
    shape->text[shape->length] = '\0';
}

size_t glia_count_characters(token text) {
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += (text.text[i] & 0xC0) != 0x80;
    return count;
}

/* ---- Whether text is tokenised ---- */

static bool ends_clause(int32_t point) {
    static const int32_t marks[] = {',', '.', '!', '?', ';', 0x3001, 0x3002, 0xFF01, 0xFF0C, 0xFF1F};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        found |= point == marks[i];
    return found;
}

void glia_survey_tokens(token_survey *survey, token text) {
    character last = {0};
    for (token chunk; (chunk = take_token(TOKENS_SPACED, &text)).length; survey->chunks++) {
        const char *end = chunk.text + chunk.length;
        size_t unspaced = 0, letters = 0;
        survey->unspaced_gaps += last.kind == UNSPACED && character_at(chunk.text, end).kind == UNSPACED;
        for (const char *at = chunk.text; at < end; at += last.length) {
            last = character_at(at, end);
            unspaced += last.kind == UNSPACED;
            letters += last.kind != SYMBOL;
        }
        bool abbreviation = last.point == '.' && text.length && chunk.length <= 5;
        survey->free_marks += ends_clause(last.point) && chunk.length == last.length;
        survey->attached_marks += ends_clause(last.point) && letters && !abbreviation;
        survey->unspaced += unspaced;
        survey->unspaced_chunks += unspaced > 0;
    }
}

/* Words in a script with no spaces are short, so long runs of it are clauses. */
token_rule glia_surveyed_rule(const token_survey *survey) {
    bool clauses = survey->unspaced > survey->chunks / 10 &&
                   (survey->unspaced > 3 * survey->unspaced_chunks || !survey->unspaced_gaps);
    return clauses || survey->free_marks < 2 * survey->attached_marks ? TOKENS_WORDS : TOKENS_SPACED;
}
