#include "results/compare/mismatch.h"

#include "record/cell.h"

enum { MOST_VALUES_SHOWN = 12 };

json_t *values_of_field(const struct records *cells, field_id field)
{
    json_t *values = json_object();
    struct buffer text = {0};

    FOR_EACH_RECORD (cell, cells) {
        buffer_clear(&text);
        record_write_plain(&text, cell, field);
        if (text.length)
            json_put_bool(values, text.data, true);
    }
    buffer_free(&text);
    return values;
}

void values_add(struct buffer *out, const json_t *values)
{
    const char *value = NULL;
    json_t *ignored = NULL;
    size_t shown = 0;

    json_object_foreach((json_t *)values, value, ignored)
    {
        if (shown == MOST_VALUES_SHOWN) {
            buffer_printf(out, " and %zu more", json_object_size(values) - shown);
            break;
        }
        buffer_printf(out, "%s%s", shown++ ? ", " : "", value);
    }
    buffer_add_text(out, shown ? "" : "unknown");
}

static json_t *names_of_classes(const struct records *cells)
{
    json_t *names = json_object();

    FOR_EACH_RECORD (cell, cells) {
        const json_t *classes = record_json(cell, FIELD_CLASSES);

        for (size_t i = 0; i < json_array_size(classes); i++)
            json_put_bool(names, json_get_text_or(json_array_get(classes, i), "name", ""), true);
    }
    return names;
}

static void add_filter(struct buffer *out, const struct records *cells, const char *filter)
{
    field_id field = record_filtered_field(filter);
    json_t *values =
        field == FIELD_CLASSES ? names_of_classes(cells) : values_of_field(cells, field);

    buffer_printf(out, " has %s (%s is ", filter,
                  field == FIELD_CLASSES ? "class" : field_name(field));
    values_add(out, values);
    buffer_add_char(out, ')');
    json_decref(values);
}

void mismatch_add_filters(struct buffer *out, const struct records *cells, const json_t *filters)
{
    struct records *left = records_ref(cells);
    json_t *passed = json_array();

    buffer_add_text(out, records_count(cells) ? "" : "there are no cells");
    for (size_t i = 0; i < json_array_size(filters) && records_count(left); i++) {
        json_array_append(passed, json_array_get(filters, i));

        struct records *fewer = records_matching(left, passed);
        if (!records_count(fewer)) {
            buffer_add_text(out, "no cell");
            for (size_t j = 0; j < i; j++)
                buffer_printf(out, " %s %s", j ? "and" : "with",
                              json_string_value(json_array_get(filters, j)));
            add_filter(out, left, json_string_value(json_array_get(filters, i)));
        }
        records_unref(left);
        left = fewer;
    }
    records_unref(left);
    json_decref(passed);
}

/* False, with nothing added, if the sides share a value, or neither has any. */
static bool add_field(struct buffer *out, const struct side *sides, field_id field)
{
    json_t *first = values_of_field(sides[BASELINE].cells, field), *ignored = NULL;
    json_t *second = values_of_field(sides[SUBJECT].cells, field);
    bool are_apart = json_object_size(first) || json_object_size(second);
    const char *value = NULL;

    json_object_foreach(first, value, ignored)
    {
        are_apart &= !json_object_get(second, value);
    }
    if (are_apart) {
        buffer_printf(out,
                      "Rows pair by %s, and the sides share none (subject: ", field_name(field));
        values_add(out, second);
        buffer_add_text(out, "; baseline: ");
        values_add(out, first);
        buffer_add_text(out, ").");
    }
    if (are_apart && field_of(field)->role == ROLE_LABEL)
        buffer_printf(out,
                      " If two of them mean the same, narrow each side to its own, and leave %s "
                      "out of any pair_by.",
                      field_name(field));
    json_decref(first);
    json_decref(second);
    return are_apart;
}

static bool has_usable(const struct pairing *pairing, size_t side)
{
    for (size_t i = 0; i < pairing->matches.count; i++)
        if (records_count(pairing->matches.items[i].sides[side].usable))
            return true;
    return false;
}

void mismatch_add_pairing(struct buffer *out, const struct pairing *pairing)
{
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        if (!has_usable(pairing, side)) {
            buffer_printf(out, "The %s has no valid %s.", side_names[side], pairing->metric->name);
            return;
        }
    }
    for (size_t i = 0; i < pairing->matches.count; i++) {
        if (pairing->matches.items[i].obstacle) {
            buffer_printf(out, "Only like rows pair, and %s.", pairing->matches.items[i].obstacle);
            return;
        }
    }
    for (size_t i = 0; i < pairing->fields.count; i++)
        if (add_field(out, pairing->sides, pairing->fields.items[i]))
            return;
    buffer_printf(out, "No setting has a comparable %s on both sides.", pairing->metric->name);
}
