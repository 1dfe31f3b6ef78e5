#include "workload/prompt_entry.h"

#include "base/scan.h"
#include "base/text.h"

enum { MOST_OUTPUT_TOKENS = 1 << 20 };

enum speaker { UNNAMED, OTHER, HUMAN, ASSISTANT };

/* Strings are still escaped; `data` is NULL for what is absent. */
struct members {
    struct slice text, id, output_tokens, turns;
};

static bool is_one_of(struct slice word, const char *const *words)
{
    for (word = slice_trim(word); *words; words++)
        if (slice_is_any_case(word, *words))
            return true;
    return false;
}

#define IS(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

static bool is_blank(const struct buffer *text)
{
    return !slice_trim(buffer_slice(text)).length;
}

static struct members find_members(struct slice entry)
{
    struct scanner s = scan_start(entry);
    struct members found = {0};
    struct slice key, value;

    for (bool is_object = scan_object(&s); is_object && scan_member(&s, &key);) {
        if (IS(key, "text") || (IS(key, "prompt") && !found.text.data)) {
            found.text = scan_string(&s, &value) ? value : (struct slice){0};
        } else if (IS(key, "id") && !found.id.length) {
            if (scan_peek(&s) == '"' ? scan_string(&s, &value) : scan_number(&s, &value))
                found.id = value;
        } else if (text_is_name(key, "output_tokens")) {
            found.output_tokens = scan_bare(&s);
        } else if (IS(key, "conversations", "conversation", "messages") && scan_peek(&s) == '[') {
            found.turns = scan_skip(&s);
        } else {
            scan_skip(&s);
        }
    }
    return found;
}

/* The text of {"type": "text", "text": ...}; nothing for an image or a sound. */
static struct slice take_part(struct scanner *s)
{
    struct slice key, value, text = {0};
    bool is_text = true;

    if (scan_peek(s) == '"')
        return scan_bare(s);
    for (bool is_object = scan_object(s); is_object && scan_member(s, &key);) {
        if (!scan_string(s, &value))
            continue;
        if (IS(key, "type"))
            is_text = IS(value, "text", "input_text", "output_text");
        else if (IS(key, "text"))
            text = value;
    }
    return is_text ? text : (struct slice){0};
}

static void add_content(struct slice content, struct buffer *out)
{
    struct scanner s = scan_start(content);

    if (scan_peek(&s) != '[') {
        scan_unescape(take_part(&s), out);
        return;
    }
    for (scan_array(&s); scan_element(&s);) {
        struct slice part = take_part(&s);

        if (part.length && out->length)
            buffer_add_char(out, '\n');
        scan_unescape(part, out);
    }
}

static enum speaker speaker_of(struct slice role)
{
    if (IS(role, "", "null"))
        return UNNAMED;
    if (IS(role, "human", "user"))
        return HUMAN;
    return IS(role, "gpt", "assistant", "chatgpt", "bing", "bard", "model") ? ASSISTANT : OTHER;
}

static bool take_turn(struct scanner *s, enum speaker *speaker, struct slice *content)
{
    struct slice key;

    *speaker = UNNAMED;
    *content = slice_of("null");
    if (!scan_object(s))
        return false;
    while (scan_member(s, &key)) {
        if (IS(key, "from", "role"))
            *speaker = speaker_of(scan_bare(s));
        else if (IS(key, "value", "content"))
            *content = scan_skip(s);
        else
            scan_skip(s);
    }
    return *speaker != UNNAMED || slice_is(*content, "null");
}

/* Returns whether anything was said. */
static bool add_human_turn(struct slice content, struct prompt_needs needs, struct prompt *prompt)
{
    struct buffer text = {0};

    add_content(content, &text);

    bool spoke = !is_blank(&text);
    if (spoke && !prompt->text.length)
        prompt->text = text;
    else if (spoke && prompt->follow_ups.count < needs.follow_ups)
        ARRAY_PUSH(prompt->follow_ups, text);
    else
        buffer_free(&text);
    return spoke;
}

static bool read_turns(struct slice turns, struct prompt_needs needs, struct prompt *prompt,
                       struct error *error)
{
    struct scanner s = scan_start(turns);
    size_t questions = 0;

    for (scan_array(&s); scan_element(&s);) {
        enum speaker speaker;
        struct slice content;

        if (!take_turn(&s, &speaker, &content))
            return fail(error, EXIT_USAGE,
                        "a turn does not say who speaks; each should be like "
                        "{\"from\": \"human\", \"value\": \"...\"}");
        /* One question more than is kept tells that the first has no reply. */
        if (speaker == HUMAN && (questions < 2 || prompt->follow_ups.count < needs.follow_ups))
            questions += add_human_turn(content, needs, prompt);
        else if (speaker == ASSISTANT && needs.replies && questions == 1 && !prompt->reply.length)
            add_content(content, &prompt->reply);
    }
    return true;
}

bool prompt_entry_is_conversation(struct slice entry)
{
    struct members members = find_members(entry);

    return members.turns.data && !members.text.data;
}

bool prompt_set_output_tokens(struct prompt *prompt, struct slice value, struct error *error)
{
    struct buffer shown = {0};

    if (!value.length || slice_is(value, "null") ||
        text_to_count(value, MOST_OUTPUT_TOKENS, &prompt->output_tokens))
        return true;
    text_add_excerpt(&shown, value);
    error_set(error, EXIT_USAGE, "output_tokens is %s; give a whole number up to %d, or nothing",
              shown.data, MOST_OUTPUT_TOKENS);
    buffer_free(&shown);
    return false;
}

bool prompt_entry_read(struct slice entry, struct prompt_needs needs, struct prompt *prompt,
                       struct error *error)
{
    struct scanner s = scan_start(entry);
    struct members members = find_members(entry);
    struct buffer id = {0};

    if (scan_peek(&s) == '"')
        members.text = scan_bare(&s);
    scan_unescape(members.id, &id);
    prompt->id = id.data;
    if (!prompt_set_output_tokens(prompt, members.output_tokens, error))
        return false;
    if (members.text.data) {
        scan_unescape(members.text, &prompt->text);
        return !is_blank(&prompt->text) || fail(error, EXIT_USAGE, EMPTY_PROMPT);
    }
    if (members.turns.data)
        return read_turns(members.turns, needs, prompt, error);
    return fail(error, EXIT_USAGE,
                "there is no \"text\" string and no \"conversations\" list; " PROMPT_EXAMPLE);
}
