#include "results/pairing.h"

#include "base/stats.h"
#include "base/text.h"
#include "results/record.h"
#include "results/rows.h"

#include <math.h>
#include <stdlib.h>

const char *const side_names[SIDE_COUNT] = {"baseline", "subject"};

const char *const pairing_axes[AXIS_COUNT] = {"load",        "input_tokens", "output_tokens",
                                              "concurrency", "rate",         "idle_gap_s"};

bool pairing_check_fields(const json_t *pair_by, struct error *error)
{
    for (size_t i = 0; i < json_array_size(pair_by); i++) {
        const char *name = json_string_value(json_array_get(pair_by, i));
        const struct field *field = field_find(cell_fields, name);
        struct nearest nearest = {.word = name};

        if (field && field_defines_row(field))
            continue;
        for (field = cell_fields; field->name; field++)
            if (field_defines_row(field))
                nearest_offer(&nearest, field->name);
        return fail(error, EXIT_USAGE,
                    "rows pair by settings and labels, and \"%s\" is neither; the nearest is %s",
                    name, nearest.best);
    }
    return true;
}

static bool has_several(const json_t *cells, const char *name)
{
    const json_t *first = NULL;

    for (size_t i = 0; i < json_array_size(cells); i++) {
        const json_t *value = json_object_get(json_array_get(cells, i), name);

        if (first && json_known(value) && !json_same(first, value))
            return true;
        first = json_known(value) ? value : first;
    }
    return false;
}

static json_t *choose_fields(const struct side sides[SIDE_COUNT], const json_t *pair_by)
{
    static const char *const labels[] = {"model_label", "quant"};
    const json_t *first = sides[BASELINE].cells, *second = sides[SUBJECT].cells;
    json_t *fields = json_array();

    for (size_t i = 0; i < json_array_size(pair_by); i++)
        json_array_append_new(
            fields,
            json_string(
                field_find(cell_fields, json_string_value(json_array_get(pair_by, i)))->name));
    if (json_array_size(fields))
        return fields;
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if ((has_several(first, labels[i]) && records_have(second, labels[i])) ||
            (has_several(second, labels[i]) && records_have(first, labels[i])))
            json_array_append_new(fields, json_string(labels[i]));
    for (size_t i = 0; i < AXIS_COUNT; i++)
        json_array_append_new(fields, json_string(pairing_axes[i]));
    return fields;
}

void pairing_add_label(struct buffer *out, const json_t *fields, const json_t *record)
{
    size_t start = out->length;
    bool has_setting = json_list_has(fields, "output_tokens") &&
                       json_known(json_object_get(record, "output_tokens"));

    for (size_t i = 0; i < json_array_size(fields); i++) {
        const char *name = json_string_value(json_array_get(fields, i));
        const json_t *value = json_object_get(record, name);
        bool is_in_setting = false;

        for (size_t j = 1; j < AXIS_COUNT; j++)
            is_in_setting |= has_setting && !strcmp(name, pairing_axes[j]);
        if (!json_known(value) || is_in_setting)
            continue;
        buffer_add_text(out, out->length > start ? ", " : "");
        if (json_is_number(value))
            buffer_printf(out, "%s ", name);
        json_write_plain(out, value);
    }
    if (has_setting) {
        buffer_add_text(out, out->length > start ? ", " : "");
        record_add_setting(out, record);
    }
    buffer_add_text(out, out->length > start ? "" : "all");
}

static bool is_usable(const json_t *cell, const struct field *metric)
{
    return json_get_bool(cell, "valid") && !isnan(record_valid_figure(cell, metric));
}

static void sort_into_matches(struct pairing *pairing, const struct side *from, size_t side,
                              json_t *places)
{
    json_t *sorted = records_sorted(from->cells, from->variants),
           *variants = variants_by_key(from->variants);
    struct buffer key = {0};

    for (size_t i = 0; i < json_array_size(sorted); i++) {
        json_t *cell = json_array_get(sorted, i);

        buffer_clear(&key);
        for (size_t j = 0; j < json_array_size(pairing->fields); j++)
            record_add_key_part(&key, cell, json_string_value(json_array_get(pairing->fields, j)));
        if (!json_object_get(places, key.data)) {
            json_put_integer(places, key.data, (long long)pairing->matches.count);
            ARRAY_PUSH(pairing->matches, (struct match){{{json_array(), json_array()},
                                                         {json_array(), json_array()}}});
        }

        struct half *half = &pairing->matches.items[json_get_integer(places, key.data)].sides[side];
        json_array_append(half->cells, cell);
        if (!is_usable(cell, pairing->metric))
            continue;
        json_array_append(half->usable, cell);
        half->variant = json_object_get(variants, record_variant_key(&key, cell));
    }
    buffer_free(&key);
    json_decref(variants);
    json_decref(sorted);
}

/* A field that tells apart two rows among the cells. The run's id and the variant's name say
 * least of what differs, so they come last. */
static const char *find_difference(const json_t *cells)
{
    const char *found = NULL;

    for (const struct field *field = cell_fields; field->name; field++)
        for (size_t i = 1; field_defines_row(field) && i < json_array_size(cells); i++)
            if ((!found || !strcmp(found, "run_id") || !strcmp(found, "variant")) &&
                !json_same(json_object_get(json_array_get(cells, 0), field->name),
                           json_object_get(json_array_get(cells, i), field->name)))
                found = field->name;
    return found;
}

static bool check_match(const struct pairing *pairing, const struct match *match,
                        struct error *error)
{
    for (size_t side = 0; match_is_pair(match) && side < SIDE_COUNT; side++) {
        const char *difference = find_difference(match->sides[side].usable);
        struct buffer label = {0}, fields = {0};

        if (!difference)
            continue;
        pairing_add_label(&label, pairing->fields, match_cell(match));
        json_write_plain(&fields, pairing->fields);
        error_set(error, EXIT_USAGE,
                  "the pair \"%.200s\" is ambiguous: the %s has several rows, which differ in %s; "
                  "narrow the %s with %s=VALUE, or pair by %s,%s",
                  label.data, side_names[side], difference, side_names[side], difference,
                  fields.data, difference);
        buffer_free(&label);
        buffer_free(&fields);
        return false;
    }
    return true;
}

static void measure_half(struct half *half, const struct field *metric)
{
    size_t count = json_array_size(half->usable);
    double *values = memory_zeroed(count, sizeof *values);
    bool positive = true;

    /* Each cell has a copy of its variant's one perplexity. */
    count = count && !strcmp(metric->name, "perplexity") ? 1 : count;
    for (size_t i = 0; i < count; i++) {
        values[i] = json_get_number(json_array_get(half->usable, i), metric->name);
        positive &= values[i] > 0;
    }
    half->logs = positive ? log_sample_of(values, count) : (struct log_sample){count, NAN, NAN};
    half->value =
        positive && half->logs.variance > 0 ? exp(half->logs.mean) : stats_mean(values, count);
    free(values);
}

static const char *find_obstacle(const struct match *match, const struct field *metric)
{
    const char *first = json_get_text(match->sides[BASELINE].variant, "perplexity_basis");
    const char *second = json_get_text(match->sides[SUBJECT].variant, "perplexity_basis");

    if (strcmp(metric->name, "perplexity") != 0 || !match_is_pair(match))
        return NULL;
    return !first || !second       ? "a perplexity_basis is unknown"
           : strcmp(first, second) ? "perplexity_basis differs"
                                   : NULL;
}

bool pairing_make(struct pairing *pairing, const struct side sides[SIDE_COUNT],
                  const struct field *metric, const json_t *pair_by, struct error *error)
{
    json_t *places = json_object();

    *pairing = (struct pairing){metric, choose_fields(sides, pair_by)};
    for (size_t side = 0; side < SIDE_COUNT; side++)
        sort_into_matches(pairing, &sides[side], side, places);
    json_decref(places);
    for (size_t i = 0; i < pairing->matches.count; i++) {
        struct match *match = &pairing->matches.items[i];

        if (!check_match(pairing, match, error))
            return false;
        for (size_t side = 0; side < SIDE_COUNT; side++)
            measure_half(&match->sides[side], metric);
        match->obstacle = find_obstacle(match, metric);
    }
    return true;
}

void pairing_free(struct pairing *pairing)
{
    for (size_t i = 0; i < pairing->matches.count; i++) {
        for (size_t side = 0; side < SIDE_COUNT; side++) {
            json_decref(pairing->matches.items[i].sides[side].cells);
            json_decref(pairing->matches.items[i].sides[side].usable);
        }
    }
    free(pairing->matches.items);
    json_decref(pairing->fields);
}

bool match_is_pair(const struct match *match)
{
    return json_array_size(match->sides[BASELINE].usable) &&
           json_array_size(match->sides[SUBJECT].usable) && !match->obstacle;
}

struct contrast match_contrast(const struct match *match)
{
    return (struct contrast){match->sides[BASELINE].logs, match->sides[SUBJECT].logs};
}

struct ratio match_ratio(const struct match *match)
{
    struct contrast contrast = match_contrast(match);
    struct ratio ratio = contrast_ratio(&contrast, 1);

    if (isnan(ratio.value))
        ratio.value = match->sides[SUBJECT].value / match->sides[BASELINE].value;
    return ratio;
}

const json_t *match_cell(const struct match *match)
{
    const json_t *cell = json_array_get(match->sides[BASELINE].cells, 0);

    return cell ? cell : json_array_get(match->sides[SUBJECT].cells, 0);
}

const char *half_loss(const struct half *half, const struct field *metric)
{
    for (size_t i = 0; i < json_array_size(half->cells); i++) {
        const json_t *cell = json_array_get(half->cells, i);
        const char *status = json_get_text_or(cell, "status", "ok");

        if (is_usable(cell, metric))
            continue;
        if (!json_get_bool(cell, "valid"))
            return strcmp(status, "ok") ? status : "invalid";
        return metric->role == ROLE_ENERGY && json_is_false(json_object_get(cell, "energy_valid"))
                   ? "energy invalid"
                   : "not measured";
    }
    return NULL;
}
