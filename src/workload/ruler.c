#include "workload/ruler.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    STRETCH_BYTES = 640, /* fits any context, even at a token a byte */
    MOST_STRETCHES = 2048,
    LONGEST_WORD = 64, /* some scripts have no spaces */
    GUESSED_TOKEN_BYTES = 5,
    MOST_COUNTS_A_CUT = 16,
    SLACK_PARTS = 400, /* a cut may be one part in this many short */
};

static bool starts_character(char byte)
{
    return ((unsigned char)byte & 0xC0) != 0x80;
}

static void add_word(struct ruler *ruler, struct slice word, bool spaced)
{
    size_t count = ruler->stretches.count;

    if (!count ||
        ruler->stretches.items[count - 1].text.length + spaced + word.length > STRETCH_BYTES)
        ARRAY_PUSH(ruler->stretches, (struct stretch){0});

    struct buffer *text = &ruler->stretches.items[ruler->stretches.count - 1].text;
    buffer_add_text(text, spaced ? " " : "");
    buffer_add_slice(text, word);
}

bool ruler_extend(struct ruler *ruler, struct slice text)
{
    for (bool spaced = true; text.length && ruler->stretches.count < MOST_STRETCHES;) {
        size_t length = 0;

        while (length < text.length && !isspace((unsigned char)text.data[length]) &&
               (length < LONGEST_WORD || !starts_character(text.data[length])))
            length++;
        if (length)
            add_word(ruler, (struct slice){text.data, length}, spaced);
        spaced = !length;
        text = slice_from(text, length ? length : 1);
    }
    return ruler->stretches.count < MOST_STRETCHES;
}

static size_t first_stretch_length(struct slice text)
{
    size_t length = text.length < STRETCH_BYTES ? text.length : STRETCH_BYTES;

    while (length < text.length &&
           (length > STRETCH_BYTES - LONGEST_WORD ? text.data[length] != ' '
                                                  : !starts_character(text.data[length])))
        length--;
    return length;
}

void ruler_extend_verbatim(struct ruler *ruler, struct slice text)
{
    while (text.length) {
        struct stretch stretch = {0};

        buffer_add(&stretch.text, text.data, first_stretch_length(text));
        ARRAY_PUSH(ruler->stretches, stretch);
        text = slice_from(text, stretch.text.length);
    }
}

void ruler_free(struct ruler *ruler)
{
    for (size_t i = 0; i < ruler->stretches.count; i++) {
        buffer_free(&ruler->stretches.items[i].text);
        free(ruler->stretches.items[i].notches.items);
    }
    free(ruler->stretches.items);
    *ruler = (struct ruler){0};
}

int64_t ruler_guess(struct slice text)
{
    return (int64_t)((text.length + GUESSED_TOKEN_BYTES - 1) / GUESSED_TOKEN_BYTES);
}

static int64_t count_start(const struct stretch *stretch, size_t bytes,
                           const struct token_counter *counter)
{
    struct slice text = {stretch->text.data, bytes};
    return counter ? counter->count(counter->context, text) : ruler_guess(text);
}

static struct notch whole(struct stretch *stretch, const struct token_counter *counter)
{
    if (!stretch->notches.count) {
        int64_t tokens = count_start(stretch, stretch->text.length, counter);

        ARRAY_PUSH(stretch->notches, (struct notch){0, 0});
        ARRAY_PUSH(stretch->notches, (struct notch){stretch->text.length, tokens > 0 ? tokens : 1});
    }
    return stretch->notches.items[stretch->notches.count - 1];
}

static bool ends_word(const struct stretch *stretch, size_t bytes)
{
    return bytes == stretch->text.length || stretch->text.data[bytes] == ' ';
}

/* No word is under a token, so if their numbers agree, each word is exactly one. */
static bool is_a_token_a_word(const struct stretch *stretch, struct notch low, struct notch high)
{
    int64_t words = 0;

    for (size_t at = low.bytes + 1; at <= high.bytes; at++)
        words += ends_word(stretch, at);
    return ends_word(stretch, low.bytes) && ends_word(stretch, high.bytes) &&
           words == high.tokens - low.tokens;
}

/* The place strictly between two others that is nearest to `aim`: a word's end if there is one,
 * or else a character's. 0 if there is neither. */
static size_t place_near(const struct stretch *stretch, size_t low, size_t high, double aim)
{
    size_t best = 0;
    double least = 0;

    for (size_t at = low + 1; at < high; at++) {
        double distance = (aim > (double)at ? aim - (double)at : (double)at - aim) +
                          (ends_word(stretch, at) ? 0 : STRETCH_BYTES);

        if (starts_character(stretch->text.data[at]) && stretch->text.data[at - 1] != ' ' &&
            (!best || distance < least)) {
            best = at;
            least = distance;
        }
    }
    return best;
}

static void insert_notch(struct stretch *stretch, size_t index, struct notch notch)
{
    ARRAY_PUSH(stretch->notches, notch);
    memmove(stretch->notches.items + index + 1, stretch->notches.items + index,
            (stretch->notches.count - 1 - index) * sizeof notch);
    stretch->notches.items[index] = notch;
}

/* The start of a stretch that has `tokens`, or up to `slack` fewer. The stretch has more. */
static struct notch cut(struct stretch *stretch, int64_t tokens, int64_t slack,
                        const struct token_counter *counter)
{
    for (int counts = 0;; counts++) {
        size_t above = 1;

        while (stretch->notches.items[above].tokens <= tokens)
            above++;

        struct notch low = stretch->notches.items[above - 1], high = stretch->notches.items[above];
        if (is_a_token_a_word(stretch, low, high)) {
            while (low.tokens < tokens)
                low.tokens += ends_word(stretch, ++low.bytes);
            return low;
        }

        double share = (double)(tokens - low.tokens) / (double)(high.tokens - low.tokens);
        size_t bytes = place_near(stretch, low.bytes, high.bytes,
                                  (double)low.bytes + share * (double)(high.bytes - low.bytes));
        if (tokens - low.tokens <= slack || !bytes || counts == MOST_COUNTS_A_CUT)
            return low;
        if (!counter)
            return (struct notch){bytes, tokens};
        insert_notch(stretch, above, (struct notch){bytes, count_start(stretch, bytes, counter)});
    }
}

/* The count stays, because the words do; where each is one token, any of them will do. */
static void add_shuffled(const struct stretch *stretch, size_t bytes, struct random *random,
                         struct buffer *out)
{
    bool any_word = is_a_token_a_word(stretch, stretch->notches.items[0],
                                      stretch->notches.items[stretch->notches.count - 1]);
    struct slice words[STRETCH_BYTES];
    size_t count = 0, taken = 0, taken_bytes = 0;

    for (size_t start = 0, at = 1; at <= stretch->text.length; at++) {
        if (!ends_word(stretch, at))
            continue;
        words[count++] = (struct slice){stretch->text.data + start, at - start};
        taken += at <= bytes;
        taken_bytes = at <= bytes ? at : taken_bytes;
        start = at;
    }
    for (size_t i = 0; i < taken; i++) {
        size_t drawn = i + random_below(random, (any_word ? count : taken) - i);

        buffer_add_slice(out, words[drawn]);
        words[drawn] = words[i];
    }
    buffer_add(out, stretch->text.data + taken_bytes, bytes - taken_bytes);
}

int64_t ruler_write(struct ruler *ruler, struct excerpt excerpt,
                    const struct token_counter *counter, struct buffer *out)
{
    int64_t written = 0, slack = excerpt.tokens < SLACK_PARTS ? 1 : excerpt.tokens / SLACK_PARTS;

    for (size_t i = excerpt.first_stretch; written < excerpt.tokens; i++) {
        struct stretch *stretch = &ruler->stretches.items[i % ruler->stretches.count];
        struct notch end = whole(stretch, counter);
        bool is_last = end.tokens > excerpt.tokens - written;

        if (is_last)
            end = cut(stretch, excerpt.tokens - written, slack, counter);
        if (excerpt.shuffle)
            add_shuffled(stretch, end.bytes, excerpt.shuffle, out);
        else
            buffer_add(out, stretch->text.data, end.bytes);
        written += end.tokens;
        if (is_last)
            break;
    }
    return written;
}

int64_t ruler_count(const struct token_counter *counter, struct slice text)
{
    struct buffer spaced = {0};
    int64_t tokens = 0;

    /* Behind a space, or its first word could merge with the mark. */
    buffer_add_char(&spaced, ' ');
    buffer_add_slice(&spaced, slice_trim(text));
    for (text = buffer_slice(&spaced); text.length;) {
        size_t length = first_stretch_length(text);

        tokens += counter->count(counter->context, (struct slice){text.data, length});
        text = slice_from(text, length);
    }
    buffer_free(&spaced);
    return tokens;
}

bool ruler_is_shorter(const struct ruler *ruler, int64_t tokens)
{
    for (size_t i = 0; i < ruler->stretches.count && tokens > 0; i++) {
        const struct stretch *stretch = &ruler->stretches.items[i];

        if (!stretch->notches.count)
            return false;
        tokens -= stretch->notches.items[stretch->notches.count - 1].tokens;
    }
    return tokens > 0;
}
