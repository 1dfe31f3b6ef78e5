#include "answers/schema.h"

#include "base/text/json.h"

#include <math.h>
#include <stdlib.h>
#include <uriparser/Uri.h>

/* References can form a circle, and alternatives can multiply. */
enum { DEEPEST = 200, MOST_STEPS = 1000000 };

struct validation {
    const json_t *root;
    size_t depth, steps;
};

static bool accepts(struct validation *validation, const json_t *schema, const json_t *value);

static bool is_of_type(const json_t *value, const char *type)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "object",  [JSON_ARRAY] = "array", [JSON_STRING] = "string",
        [JSON_INTEGER] = "number", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
        [JSON_FALSE] = "boolean",  [JSON_NULL] = "null"};

    return type && (!strcmp(type, names[json_typeof(value)]) ||
                    (!strcmp(type, "integer") && json_is_number(value) &&
                     json_number_value(value) == floor(json_number_value(value))));
}

static bool fits_type(const json_t *type, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(type); i++)
        if (is_of_type(value, json_string_value(json_array_get(type, i))))
            return true;
    return !type || is_of_type(value, json_string_value(type));
}

static bool is_listed(const json_t *list, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_same(json_array_get(list, i), value))
            return true;
    return !list;
}

/* An absent bound is NAN, which no comparison holds against. */
static bool is_within(const json_t *schema, const char *least, const char *most, double number)
{
    return !(number < json_get_number(schema, least)) && !(number > json_get_number(schema, most));
}

static bool fits_number(const json_t *schema, double number)
{
    double parts = number / json_get_number(schema, "multipleOf");

    /* Draft 4 has them as switches. */
    if ((json_get_bool(schema, "exclusiveMinimum") &&
         number == json_get_number(schema, "minimum")) ||
        (json_get_bool(schema, "exclusiveMaximum") && number == json_get_number(schema, "maximum")))
        return false;
    return is_within(schema, "minimum", "maximum", number) &&
           !(number <= json_get_number(schema, "exclusiveMinimum")) &&
           !(number >= json_get_number(schema, "exclusiveMaximum")) &&
           !(fabs(parts - round(parts)) > 1e-9);
}

static bool fits_string(const json_t *schema, const json_t *value)
{
    double characters = 0;

    for (size_t i = 0; i < json_string_length(value); i++)
        characters += (json_string_value(value)[i] & 0xC0) != 0x80;
    return is_within(schema, "minLength", "maxLength", characters);
}

static bool fits_array(struct validation *validation, const json_t *schema, const json_t *array)
{
    const json_t *first = json_object_get(schema, "prefixItems"),
                 *rest = json_object_get(schema, "items");

    if (json_is_array(rest)) { /* before draft 2020 */
        first = rest;
        rest = json_object_get(schema, "additionalItems");
    }
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (!accepts(validation, i < json_array_size(first) ? json_array_get(first, i) : rest,
                     json_array_get(array, i)))
            return false;
        for (size_t j = 0;
             json_get_bool(schema, "uniqueItems") && j < i && ++validation->steps < MOST_STEPS; j++)
            if (json_same(json_array_get(array, i), json_array_get(array, j)))
                return false;
    }
    return is_within(schema, "minItems", "maxItems", (double)json_array_size(array));
}

static bool fits_object(struct validation *validation, const json_t *schema, const json_t *object)
{
    const json_t *required = json_object_get(schema, "required");
    /* Patterns are not matched, so a member that one may cover is let through. */
    const json_t *other = json_object_get(schema, "patternProperties")
                              ? NULL
                              : json_object_get(schema, "additionalProperties");
    const char *name = NULL;
    json_t *member = NULL;

    for (size_t i = 0; i < json_array_size(required); i++)
        if (!json_object_get(object, json_string_value(json_array_get(required, i))))
            return false;
    json_object_foreach((json_t *)object, name, member)
    {
        const json_t *own = json_object_get(json_object_get(schema, "properties"), name);

        if (!accepts(validation, own ? own : other, member))
            return false;
    }
    return true;
}

static size_t count_accepting(struct validation *validation, const json_t *schemas,
                              const json_t *value)
{
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(schemas); i++)
        count += accepts(validation, json_array_get(schemas, i), value);
    return count;
}

/* A part of a JSON pointer, in a URL's fragment. */
static void add_unescaped(struct buffer *out, struct slice part)
{
    struct buffer text = {0};

    buffer_printf(&text, "%.*s", (int)part.length, part.data);
    uriUnescapeInPlaceA(text.data);
    for (const char *at = buffer_text(&text); *at; at++) {
        bool is_escape = at[0] == '~' && (at[1] == '0' || at[1] == '1');

        buffer_add(out, is_escape && at[1] == '1' ? "/" : at, 1);
        at += is_escape;
    }
    buffer_free(&text);
}

/* NULL for one outside the schema. */
static const json_t *referred_to(const json_t *root, const char *reference)
{
    struct slice rest = slice_of(reference ? reference : "");
    struct buffer name = {0};

    if (!slice_is(slice_split(&rest, '/'), "#"))
        return NULL;
    while (rest.length) {
        buffer_clear(&name);
        add_unescaped(&name, slice_split(&rest, '/'));
        root = json_is_array(root) ? json_array_get(root, strtoul(buffer_text(&name), NULL, 10))
                                   : json_object_getn(root, buffer_text(&name), name.length);
    }
    buffer_free(&name);
    return root;
}

static bool fits_combinations(struct validation *validation, const json_t *schema,
                              const json_t *value)
{
    const json_t *all = json_object_get(schema, "allOf"), *any = json_object_get(schema, "anyOf"),
                 *one = json_object_get(schema, "oneOf");

    /* Branches may differ only in a keyword that is passed over, so oneOf is taken for anyOf. */
    return count_accepting(validation, all, value) == json_array_size(all) &&
           (!any || count_accepting(validation, any, value)) &&
           (!one || count_accepting(validation, one, value)) &&
           accepts(validation, referred_to(validation->root, json_get_text(schema, "$ref")), value);
}

static bool accepts(struct validation *validation, const json_t *schema, const json_t *value)
{
    const json_t *constant = json_object_get(schema, "const");

    if (!json_is_object(schema) || validation->depth == DEEPEST || ++validation->steps > MOST_STEPS)
        return !json_is_false(schema);
    if (json_is_null(value) && json_get_bool(schema, "nullable"))
        return true;
    validation->depth++;

    bool fits = fits_type(json_object_get(schema, "type"), value) &&
                is_listed(json_object_get(schema, "enum"), value) &&
                (!constant || json_same(constant, value)) &&
                (!json_is_number(value) || fits_number(schema, json_number_value(value))) &&
                (!json_is_string(value) || fits_string(schema, value)) &&
                (!json_is_array(value) || fits_array(validation, schema, value)) &&
                (!json_is_object(value) || fits_object(validation, schema, value)) &&
                fits_combinations(validation, schema, value);
    validation->depth--;
    return fits;
}

bool schema_accepts(const json_t *schema, const json_t *value)
{
    return accepts(&(struct validation){schema}, schema, value);
}
