#include "results/import/cells/variant_names.h"

#include "record/cell.h"
#include "results/import/formats/format.h"

#include <math.h>
#include <stdlib.h>

/* How far mean lengths may be apart, as a ratio, for the prompts and for the replies. A ladder's
 * steps draw different samples of a dataset, so a variant allows more than a row does. */
static const double in_a_variant[] = {1.25, 1.25}, in_a_row[] = {1.05, 1.1};

/* One step of naming: what it tells results apart by, within a variant or within a row. */
enum criterion { BY_SETTINGS, BY_TIE_BREAKERS, BY_LENGTHS };

/* A setting has whole values, or few of them. */
static bool is_setting(json_t *counts)
{
    const char *value = NULL;
    json_t *count = NULL;
    bool is_whole = true;
    size_t total = 0;

    json_object_foreach(counts, value, count)
    {
        is_whole &= !strpbrk(value, ".,");
        total += (size_t)json_integer_value(count);
    }
    return is_whole || 2 * json_object_size(counts) <= total;
}

void variants_sort_numbers(const result_list *results)
{
    json_t *columns = json_object(), *value = NULL;
    const char *name = NULL;

    for (size_t i = 0; i < results->count; i++) {
        json_object_foreach(results->items[i]->numbers, name, value)
        {
            if (!json_object_get(columns, name))
                json_object_set_new(columns, name, json_object());

            json_t *counts = json_object_get(columns, name);
            json_put_integer(counts, json_string_value(value),
                             json_get_integer(counts, json_string_value(value)) + 1);
        }
    }
    json_object_foreach(columns, name, value)
    {
        if (!is_setting(value))
            continue;
        for (size_t i = 0; i < results->count; i++)
            json_object_set(results->items[i]->tie_breakers, name,
                            json_object_get(results->items[i]->numbers, name));
    }
    json_decref(columns);
}

static void note_differences(json_t *varying, json_t *traits, const json_t *others)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach(traits, name, value)
    {
        if (!json_same(value, json_object_get(others, name)))
            json_put_bool(varying, name, true);
    }
}

static void extend_name(struct record *cell, json_t *traits, const json_t *varying)
{
    struct buffer text = {0};
    const char *name = NULL;
    json_t *value = NULL;

    buffer_add_text(&text, record_text_or(cell, FIELD_VARIANT, ""));
    json_object_foreach(traits, name, value)
    {
        if (!json_object_get(varying, name))
            continue;
        buffer_add_text(&text, text.length ? " " : "");
        if (!json_is_string(value) || !field_named(name) || !record_is_set(cell, field_named(name)))
            buffer_printf(&text, "%s=", name);
        json_write_plain(&text, value);
    }
    if (text.length)
        record_set_text(cell, FIELD_VARIANT, text.data);
    buffer_free(&text);
}

/* The first length of the list that this one is near to; it joins the list if there is none. */
static json_t *nearby_length(json_t *lengths, double mean, double tolerance)
{
    for (size_t i = 0; i < json_array_size(lengths); i++) {
        double other = json_number_value(json_array_get(lengths, i));

        if (!(mean > 0) || fmax(mean / other, other / mean) < tolerance || round(mean) == other)
            return json_array_get(lengths, i);
    }
    if (mean >= 1)
        json_array_append_new(lengths, json_real(round(mean)));
    return mean >= 1 ? json_array_get(lengths, json_array_size(lengths) - 1) : NULL;
}

/* Where a tool does not record the lengths asked for, their means are all that tells. `seen` has
 * the group's lengths so far, of prompts and of replies. */
static json_t *nearby_lengths(const struct imported_result *result, json_t *const seen[2],
                              bool by_row)
{
    static const struct {
        field_id asked;
        enum number_field mean;
        const char *name;
    } axes[] = {{FIELD_INPUT_TOKENS, FIELD_PROMPT_TOKENS_MEAN, "input_near"},
                {FIELD_OUTPUT_TOKENS, FIELD_GENERATED_TOKENS_MEAN, "output_near"}};
    const double *tolerances = by_row ? in_a_row : in_a_variant;
    json_t *traits = json_object();
    bool is_by_hand = result->format->has_our_fields && !record_known(result->cell, FIELD_RUN_ID);
    bool has_only_means = result->format->hides_lengths || (is_by_hand && by_row);

    for (size_t i = 0; i < COUNT_OF(axes) && has_only_means; i++)
        if (!record_known(result->cell, axes[i].asked))
            json_object_set(
                traits, axes[i].name,
                nearby_length(seen[i], record_number(result->cell, axes[i].mean), tolerances[i]));
    return traits;
}

/* Adds to each name whatever differs within the group. */
static void split(const result_list *group, enum criterion criterion, bool by_row)
{
    json_t *all = json_array(), *varying = json_object(), *seen[2] = {json_array(), json_array()};

    for (size_t i = 0; i < group->count; i++) {
        const struct imported_result *result = group->items[i];
        json_t *traits =
            criterion == BY_LENGTHS
                ? nearby_lengths(result, seen, by_row)
                : json_incref(criterion == BY_SETTINGS ? result->settings : result->tie_breakers);

        json_array_append_new(all, traits);
        note_differences(varying, traits, json_array_get(all, 0));
        note_differences(varying, json_array_get(all, 0), traits);
    }
    for (size_t i = 0; json_object_size(varying) && i < group->count; i++)
        extend_name(group->items[i]->cell, json_array_get(all, i), varying);
    json_decref(all);
    json_decref(varying);
    json_decref(seen[0]);
    json_decref(seen[1]);
}

/* Within each variant so far, or within each row. */
static void split_each(const result_list *results, bool by_row, enum criterion criterion)
{
    result_list *groups = memory_zeroed(results->count, sizeof *groups);
    json_t *places = json_object();
    struct buffer key = {0};

    for (size_t i = 0; i < results->count; i++) {
        buffer_clear(&key);
        if (by_row)
            record_add_key(&key, results->items[i]->cell, false);
        else
            record_add_key_field(&key, results->items[i]->cell, FIELD_VARIANT);
        if (!json_object_get(places, key.data))
            json_put_integer(places, key.data, (long long)json_object_size(places));

        result_list *group = &groups[json_get_integer(places, key.data)];
        ARRAY_PUSH(*group, results->items[i]);
    }
    for (size_t i = 0; i < json_object_size(places); i++) {
        split(&groups[i], criterion, by_row);
        free((void *)groups[i].items);
    }
    free(groups);
    json_decref(places);
    buffer_free(&key);
}

/* A variant that the file does not name is named by its labels too. */
static void add_labels(struct imported_result *result)
{
    static const field_id labels[] = {FIELD_MODEL,   FIELD_QUANT,          FIELD_TOPOLOGY,
                                      FIELD_ENGINE,  FIELD_ENGINE_VERSION, FIELD_HARDWARE,
                                      FIELD_DEVICES, FIELD_NODES};
    json_t *traits = json_object();

    for (size_t i = 0; !record_known(result->cell, FIELD_VARIANT) && i < COUNT_OF(labels); i++)
        if (record_known(result->cell, labels[i]))
            json_object_set_new(traits, field_name(labels[i]),
                                record_field_to_json(result->cell, labels[i]));
    json_object_update_missing(traits, result->settings);
    json_decref(result->settings);
    result->settings = traits;
}

void variants_name(const result_list *results)
{
    for (size_t i = 0; i < results->count; i++)
        add_labels(results->items[i]);
    split_each(results, false, BY_SETTINGS);
    split_each(results, false, BY_LENGTHS);
    split_each(results, true, BY_TIE_BREAKERS);
    split_each(results, true, BY_LENGTHS);
    for (size_t i = 0; i < results->count; i++)
        if (!record_known(results->items[i]->cell, FIELD_VARIANT))
            record_set_text(results->items[i]->cell, FIELD_VARIANT, "default");
}
