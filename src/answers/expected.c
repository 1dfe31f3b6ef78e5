#include "answers/expected.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <utf8proc.h>

static struct slice after_last(struct slice text, const char *mark)
{
    for (const char *found;
         text.length && (found = memmem(text.data, text.length, mark, strlen(mark)));)
        text = slice_from(text, (size_t)(found - text.data) + strlen(mark));
    return text;
}

/* The caller frees it. */
static struct buffer folded(struct slice text)
{
    utf8proc_uint8_t *mapped = NULL;
    utf8proc_ssize_t length =
        text.length
            ? utf8proc_map((const utf8proc_uint8_t *)text.data, (utf8proc_ssize_t)text.length,
                           &mapped, UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE | UTF8PROC_COMPAT)
            : 0;
    struct slice rest = slice_trim(
        (struct slice){length > 0 ? (const char *)mapped : "", length > 0 ? (size_t)length : 0});
    struct buffer out = {0};

    for (size_t i = 0; i < rest.length; i++)
        if (!isspace((unsigned char)rest.data[i]))
            buffer_add_char(&out, rest.data[i]);
        else if (out.length && out.data[out.length - 1] != ' ')
            buffer_add_char(&out, ' ');
    free(mapped);
    return out;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool opens_group(const char *text)
{
    return is_digit(text[0]) && is_digit(text[1]) && is_digit(text[2]) && !is_digit(text[3]);
}

/* As in 1,234.5, and LaTeX's 1{,}234. Moves past it. */
static double take_number(const char **at)
{
    struct buffer digits = {0};
    bool has_point = false;

    for (const char *c = *at;; *at = ++c) {
        bool is_point = *c == '.' && !has_point && is_digit(c[1]);

        has_point |= is_point;
        if (is_digit(*c) || is_point)
            buffer_add_char(&digits, *c);
        else if (!has_point && !strncmp(c, "{,}", 3) && opens_group(c + 3))
            c += 2;
        else if (*c != ',' || has_point || !opens_group(c + 1))
            break;
    }

    double number = strtod(buffer_text(&digits), NULL);
    buffer_free(&digits);
    return number;
}

/* The length of the first of these words, which end with NULL, that the text opens with; or 0. */
static size_t opening_length(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (!strncmp(text, *words, strlen(*words)))
            return strlen(*words);
    return 0;
}

/* NAN if there is none. `count` is that of its characters. */
static double last_number(const char *text, size_t *count)
{
    static const char *const minuses[] = {"-", "\u2212", NULL};
    static const char *const currencies[] = {"$", "\\$", "\u20ac", "\u00a3", "\u00a5", NULL};
    double number = NAN;

    for (const char *at = text; *at;) {
        const char *start = at;
        bool follows_word = at > text && (isalnum((unsigned char)at[-1]) || at[-1] == '.');
        size_t sign = follows_word ? 0 : opening_length(at, minuses);

        at += sign ? sign + opening_length(at + sign, currencies) : 0;
        if (is_digit(*at) || (*at == '.' && !follows_word && is_digit(at[1]))) {
            number = (sign ? -1 : 1) * take_number(&at);
            *count = (size_t)(at - start);
        } else {
            at += !sign;
        }
    }
    return number;
}

static bool holds_words(const char *text, const char *words)
{
    size_t length = strlen(words);

    for (const char *at = text; length && (at = strstr(at, words)); at++)
        if (!(at > text && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)*at)) &&
            !(isalnum((unsigned char)at[length]) && isalnum((unsigned char)at[length - 1])))
            return true;
    return false;
}

/* "B", "(B)", "B. Paris" and "The answer is B" are that choice, and "A dog" is none. */
static bool is_choice(const char *text, char letter)
{
    static const char *const leads[] = {"answer is", "answer:", NULL};

    for (const char *at = text; (at = strstr(at, "answer")); at++)
        if (opening_length(at, leads))
            text = at + opening_length(at, leads);
    text += strspn(text, " :(*\"'");
    return *text && *text == letter && (!text[1] || strchr(".):*\"'", text[1]));
}

bool expected_is_met(struct slice expected, struct slice reply)
{
    struct buffer wanted = folded(after_last(expected, "####")); /* as GSM8K ends its answers */
    struct buffer said = folded(after_last(reply, "</think>"));
    size_t length = 0;
    double number = last_number(buffer_text(&wanted), &length);
    bool is_met =
        !wanted.length ? !said.length
        : length == wanted.length
            ? fabs(last_number(buffer_text(&said), &length) - number) <= 1e-14 * fabs(number)
        : wanted.length == 1 ? is_choice(buffer_text(&said), wanted.data[0])
                             : holds_words(buffer_text(&said), wanted.data);

    buffer_free(&wanted);
    buffer_free(&said);
    return is_met;
}
