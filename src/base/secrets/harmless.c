#include "base/secrets/harmless.h"

#include "base/embedded.h"
#include "base/memory.h"
#include "base/text/json.h"
#include "base/text/text.h"
#include "base/text/toml.h"

#include <ctype.h>
#include <fnmatch.h>
#include <pthread.h>

#define FILE_NAME "harmless.toml"
#define WHITE_SPACE " \n"

enum { LONGEST_WORD = 256, MOST_DIGITS = 15 };

static json_t *exact, *patterns; /* by list: a set of its words, and a list of those with a * */

static void add_words(const char *list, const char *text)
{
    for (size_t length = 0; *(text += strspn(text, WHITE_SPACE)); text += length) {
        length = strcspn(text, WHITE_SPACE);
        if (memchr(text, '*', length))
            json_array_append_new(json_object_get(patterns, list), json_stringn(text, length));
        else
            json_object_setn_new(json_object_get(exact, list), text, length, json_true());
    }
}

static void read_lists(void)
{
    struct slice text = embedded(FILE_NAME);
    struct toml_document document = {0};
    const char *list = NULL, *origin = NULL;
    json_t *table = NULL, *words = NULL;

    exact = json_object();
    patterns = json_object();
    toml_parse(text.data, text.length, FILE_NAME, &document, &(struct error){0});
    json_object_foreach(document.values, list, table)
    {
        json_object_set_new(exact, list, json_object());
        json_object_set_new(patterns, list, json_array());
        json_object_foreach(table, origin, words)
        {
            add_words(list, json_string_value(words));
        }
    }
    toml_free(&document);
}

bool harmless_has(const char *list, struct slice word)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char text[LONGEST_WORD];

    if (word.length >= sizeof text)
        return false;
    pthread_once(&once, read_lists);
    slice_copy(word, text, sizeof text);

    const json_t *own = json_object_get(patterns, list);
    bool has = json_object_get(json_object_get(exact, list), text) != NULL;
    for (size_t i = 0; !has && i < json_array_size(own); i++)
        has = !fnmatch(json_string_value(json_array_get(own, i)), text, 0);
    return has;
}

bool harmless_has_flag(const char *list, struct slice program, struct slice flag)
{
    struct buffer text = {0};

    buffer_printf(&text, "%.*s:", (int)program.length, program.data);
    for (size_t i = 0; i < flag.length; i++)
        buffer_add(&text, flag.data[i] == '_' ? "-" : flag.data + i, 1);

    bool has = harmless_has(list, slice_from(buffer_slice(&text), program.length + 1)) ||
               harmless_has(list, buffer_slice(&text));
    buffer_free(&text);
    return has;
}

bool harmless_has_any_case(const char *list, struct slice word)
{
    char lower[LONGEST_WORD];

    if (word.length >= sizeof lower)
        return false;
    for (size_t i = 0; i < word.length; i++)
        lower[i] = (char)tolower((unsigned char)word.data[i]);
    return harmless_has(list, (struct slice){lower, word.length});
}

static bool is_quantity(struct slice text)
{
    static const char *const units[] = {"",    "k",   "m",   "g", "kb", "mb", "gb",
                                        "kib", "mib", "gib", "s", "ms", "h",  "%"};
    size_t length = 0;

    while (length < text.length &&
           (isdigit((unsigned char)text.data[length]) || text.data[length] == '.'))
        length++;
    for (size_t i = 0; length && length <= MOST_DIGITS && i < COUNT_OF(units); i++)
        if (slice_is_any_case(slice_from(text, length), units[i]))
            return true;
    return false;
}

/* As in 0,1 and 0-15|16-31 and 8000:8000. A range has one dash, and a date two, but a licence key
 * has more. */
static bool is_quantities(struct slice text)
{
    size_t start = 0, dashes = 0;

    for (size_t i = 0; i <= text.length; i++) {
        if (i < text.length && !strchr(",:|- ", text.data[i]))
            continue;
        dashes = start && text.data[start - 1] == '-' ? dashes + 1 : 0;
        if (dashes > 2 || (i > start && !is_quantity((struct slice){text.data + start, i - start})))
            return false;
        start = i + 1;
    }
    return true;
}

bool harmless_value(struct slice value)
{
    double number = 0;

    return is_quantities(value) ||
           (value.length <= MOST_DIGITS && text_to_number(value, &number)) ||
           harmless_has_any_case("values", value);
}
