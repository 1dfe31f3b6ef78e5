#include "workload/prompts.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"

#include <stdlib.h>

#define EXPECTED "each line should be like {\"id\": \"p1\", \"text\": \"...\"}"

enum { LARGEST_FILE = 256 << 20 };

static bool has_suffix(const char *name, const char *suffix)
{
    const char *dot = strrchr(name, '.');
    return dot && slice_is_any_case(slice_of(dot), suffix);
}

static bool read_object(struct slice line, struct prompt *prompt, struct error *error)
{
    struct scanner s = scan_start(line);
    struct buffer id = {0};
    struct slice key, value;
    bool is_object = scan_object(&s), has_text = false;

    while (is_object && scan_member(&s, &key)) {
        key = slice_trim(key);
        if (slice_is_any_case(key, "text") || (slice_is_any_case(key, "prompt") && !has_text)) {
            buffer_clear(&prompt->text);
            if ((has_text = scan_string(&s, &value)))
                scan_unescape(value, &prompt->text);
        } else if (slice_is_any_case(key, "id") && !id.length) {
            if (scan_peek(&s) == '"' ? scan_string(&s, &value) : scan_number(&s, &value))
                scan_unescape(value, &id);
        } else {
            scan_skip(&s);
        }
    }
    prompt->id = id.length ? buffer_take(&id) : NULL;
    if (!is_object || !scan_finished(&s))
        return fail(error, EXIT_USAGE, "not a JSON object; " EXPECTED);
    if (!has_text)
        return fail(error, EXIT_USAGE, "there is no \"text\" string; " EXPECTED);
    return slice_trim(buffer_slice(&prompt->text)).length ||
           fail(error, EXIT_USAGE, "the text is empty; fill it in or remove the line");
}

static void take_digest(struct prompts *prompts)
{
    struct buffer digests = {0}, digest = {0};

    for (size_t i = 0; i < prompts->list.count; i++)
        text_add_digest(&digests, buffer_slice(&prompts->list.items[i].text), 32);
    text_add_digest(&digest, buffer_slice(&digests), sizeof prompts->digest - 1);
    slice_copy(buffer_slice(&digest), prompts->digest, sizeof prompts->digest);
    buffer_free(&digests);
    buffer_free(&digest);
}

/* Read as plain text, these would give prompts made of their syntax. */
static bool check_format(struct slice text, const char *name, struct error *error)
{
    struct scanner s = scan_start(text);
    bool is_list = scan_array(&s) && (scan_peek(&s) == '{' || scan_peek(&s) == '"');

    if (memchr(text.data, 0, text.length))
        return fail(error, EXIT_USAGE, "%s is not a text file; use JSON Lines or plain text", name);
    if (is_list || has_suffix(name, ".csv") || has_suffix(name, ".tsv"))
        return fail(error, EXIT_USAGE, "%s is %s; save it as JSON Lines, where " EXPECTED, name,
                    is_list ? "one JSON array" : "a table");
    return true;
}

bool prompts_parse(struct prompts *prompts, struct slice text, const char *name,
                   struct error *error)
{
    bool json = has_suffix(name, ".jsonl") || has_suffix(name, ".json") ||
                (!has_suffix(name, ".txt") && slice_starts(slice_trim(text), "{"));

    *prompts = (struct prompts){0};
    if (!check_format(text, name, error))
        return false;
    for (size_t number = 1; text.length; number++) {
        struct slice line = slice_trim(slice_split(&text, '\n'));
        struct buffer position = {0};

        if (!line.length)
            continue;
        ARRAY_PUSH(prompts->list, (struct prompt){0});

        struct prompt *prompt = &prompts->list.items[prompts->list.count - 1];
        if (!json) {
            text_add_valid(&prompt->text, line);
        } else if (!read_object(line, prompt, error)) {
            error_prefix(error, "%s:%zu", name, number);
            return false;
        }
        if (!prompt->id) {
            buffer_printf(&position, "%zu", prompts->list.count);
            prompt->id = buffer_take(&position);
        }
    }
    take_digest(prompts);
    return prompts->list.count || fail(error, EXIT_USAGE, "%s holds no prompt; " EXPECTED, name);
}

bool prompts_load(struct prompts *prompts, const char *path, struct error *error)
{
    struct buffer text = {0};

    if (!path)
        return prompts_parse(prompts, embedded("prompts.jsonl"), "prompts.jsonl", error);
    *prompts = (struct prompts){0};

    bool read = file_read_text(path, LARGEST_FILE, &text, error) &&
                prompts_parse(prompts, buffer_slice(&text), path, error);
    buffer_free(&text);
    return read;
}

void prompts_free(struct prompts *prompts)
{
    for (size_t i = 0; i < prompts->list.count; i++) {
        free(prompts->list.items[i].id);
        buffer_free(&prompts->list.items[i].text);
    }
    free(prompts->list.items);
    *prompts = (struct prompts){0};
}
