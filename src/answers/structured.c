#include "answers/structured.h"

#include "answers/schema.h"
#include "base/memory.h"
#include "base/text/json.h"

static const json_t *member_at(const json_t *value, const char *path)
{
    for (struct slice rest = slice_of(path); rest.length;) {
        struct slice name = slice_split(&rest, '.');

        value = json_object_getn(value, name.data, name.length);
    }
    return value;
}

static const json_t *first_known(const json_t *value, const char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (json_known(member_at(value, paths[i])))
            return member_at(value, paths[i]);
    return NULL;
}

/* JSON mode asks for any JSON, which is the schema `true`. */
static const json_t *reply_schema(const json_t *body)
{
    static const char *const paths[] = {"response_format.json_schema.schema",
                                        "response_format.schema",
                                        "text.format.schema",
                                        "output_config.format.schema",
                                        "output_format.schema",
                                        "structured_outputs.json",
                                        "guided_json",
                                        "json_schema"};
    const json_t *schema = first_known(body, paths, COUNT_OF(paths));

    return schema ? schema
           : strcmp(json_get_text_or(member_at(body, "response_format"), "type", ""), "json_object")
               ? NULL
               : json_true();
}

bool body_asks_structure(const json_t *body)
{
    return reply_schema(body) || json_array_size(json_object_get(body, "tools"));
}

/* Moves past the value. SGLang takes a schema as a string. */
static bool take_fitting(struct slice *text, const json_t *schema)
{
    json_error_t read;
    json_t *value = json_loadb(
        text->data, text->length,
        JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &read);
    json_t *parsed = json_is_string(schema) ? json_loads(json_string_value(schema), 0, NULL) : NULL;
    bool fits = value && schema_accepts(parsed ? parsed : schema, value);

    if (value)
        *text = slice_trim(slice_from(*text, (size_t)read.position));
    json_decref(value);
    json_decref(parsed);
    return fits;
}

static const char *name_of(const json_t *tool)
{
    return json_get_text_or(tool, "name",
                            json_get_text_or(member_at(tool, "function"), "name", ""));
}

/* The tool with the longest name that the text opens with, before an object or nothing; or NULL. */
static const json_t *tool_at(const json_t *tools, struct slice text)
{
    const json_t *found = NULL;

    for (size_t i = 0; i < json_array_size(tools); i++) {
        const char *name = name_of(json_array_get(tools, i));
        struct slice rest =
            slice_starts(text, name) ? slice_trim(slice_from(text, strlen(name))) : slice_of("?");

        if (strlen(name) > strlen(name_of(found)) && (!rest.length || rest.data[0] == '{'))
            found = json_array_get(tools, i);
    }
    return found;
}

/* Text may come before the first call. `demanded` is the one tool that may be called, or empty. */
static bool calls_fit(const json_t *tools, const char *demanded, struct slice reply,
                      bool was_forced)
{
    static const char *const paths[] = {"function.parameters", "parameters", "input_schema"};
    size_t calls = 0;

    while (reply.length && !tool_at(tools, reply))
        reply = slice_from(reply, 1);
    for (const json_t *tool; (tool = tool_at(tools, reply)); calls++) {
        if (*demanded && strcmp(name_of(tool), demanded) != 0)
            return calls && was_forced;
        reply = slice_trim(slice_from(reply, strlen(name_of(tool))));
        reply = reply.length ? reply : slice_of("{}");
        if (!take_fitting(&reply, first_known(tool, paths, COUNT_OF(paths))))
            return calls && was_forced;
    }
    return calls && (was_forced || !reply.length);
}

enum grade structure_grade(const json_t *body, struct slice reply, bool called_tool,
                           bool was_forced)
{
    const json_t *tools = json_object_get(body, "tools"),
                 *choice = json_object_get(body, "tool_choice");
    const char *kind = json_is_string(choice) ? json_string_value(choice)
                                              : json_get_text_or(choice, "type", "auto");
    const char *thought =
        reply.length ? memmem(reply.data, reply.length, "</think>", strlen("</think>")) : NULL;

    if (thought && slice_starts(slice_trim(reply), "<think>"))
        reply = slice_from(reply, (size_t)(thought - reply.data) + strlen("</think>"));
    if (called_tool && json_array_size(tools))
        return strcmp(kind, "none") != 0 && calls_fit(tools, name_of(choice), reply, was_forced)
                   ? GRADE_RIGHT
                   : GRADE_WRONG;
    if (json_array_size(tools) && strcmp(kind, "auto") != 0 && strcmp(kind, "none") != 0)
        return GRADE_WRONG;
    if (!reply_schema(body))
        return UNGRADED;
    return take_fitting(&reply, reply_schema(body)) && (was_forced || !reply.length) ? GRADE_RIGHT
                                                                                     : GRADE_WRONG;
}
