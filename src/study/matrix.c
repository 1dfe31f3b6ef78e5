#include "study/matrix.h"

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "study/placeholder.h"
#include "study/server_keys.h"

/* Whether all that the axis sets is one key, which a flag sets too. */
static bool is_overruled(const struct matrix_axis *axis, const struct layer *flags)
{
    const char *key = json_object_iter_key(json_object_iter(axis->choices.items[0].values));

    for (size_t i = 0; i < axis->choices.count; i++)
        if (json_object_size(axis->choices.items[i].values) != 1 ||
            !json_object_get(axis->choices.items[i].values, key))
            return false;
    return json_object_get(flags->values, key) != NULL;
}

static size_t count_choices(const struct matrix_axis *axis, const struct layer *flags)
{
    return axis->choices.count < 2 || is_overruled(axis, flags) ? 1 : axis->choices.count;
}

static void add_name_part(struct buffer *name, const json_t *value)
{
    struct buffer text = {0};

    json_write_plain(&text, value);
    if (text.length)
        buffer_printf(name, "%s%.80s", name->length ? "-" : "", path_last_part(text.data));
    buffer_free(&text);
}

static bool may_be_secret(const char *key, const json_t *value)
{
    return json_is_array(value) || json_is_object(value) || secret_by_variable(slice_of(key)) ||
           !strcmp(key, "base_url") ||
           (json_is_string(value) && strstr(json_string_value(value), "://"));
}

/* A choice that has nothing else to show gives its number. */
static void name_choice(struct buffer *name, const struct layer *choice, const struct layer *flags,
                        size_t number)
{
    size_t before = name->length;
    const char *key = NULL;
    json_t *value = NULL;

    if (json_object_get(choice->values, "name")) {
        add_name_part(name, json_object_get(choice->values, "name"));
        return;
    }
    json_object_foreach(choice->values, key, value)
    {
        const json_t *flag = json_object_get(flags->values, key);

        if (json_is_boolean(value))
            buffer_printf(name, "%s%s%s", name->length ? "-" : "", json_is_true(value) ? "" : "no_",
                          key);
        else if (json_is_number(flag ? flag : value) && !may_be_secret(key, flag ? flag : value))
            buffer_printf(name, "%s%s%.15g", name->length ? "-" : "", key,
                          json_number_value(flag ? flag : value));
        else if (!may_be_secret(key, flag ? flag : value))
            add_name_part(name, flag ? flag : value);
    }
    if (name->length == before)
        buffer_printf(name, "%s%zu", name->length ? "-" : "", number + 1);
}

static struct layer cross_one(const struct study_file *file, const struct layer *flags,
                              const struct layer *table, size_t number, size_t count)
{
    struct layer variant = layer_new(), weaker = layer_new();
    const json_t *own_name = table ? json_object_get(table->values, "name") : NULL;
    struct buffer name = {0};

    if (table) {
        layer_fill(&weaker, table, NULL);
        buffer_add_text(&name, json_string_value(own_name));
    }
    for (size_t i = 0; i < file->matrix.count; i++) {
        const struct matrix_axis *axis = &file->matrix.items[i];
        size_t choices = count_choices(axis, flags);

        count /= choices;
        size_t choice = number / count % choices;
        layer_fill(&variant, &axis->choices.items[choice], NULL);
        if (!placeholders_in(own_name))
            name_choice(&name, &axis->choices.items[choice], flags, choice);
    }
    json_object_del(variant.values, "name");
    json_object_del(variant.places, "name");
    layer_fill(&variant, &weaker, NULL);
    json_put_text(variant.values, "variant", name.length ? name.data : "default");
    buffer_free(&name);
    layer_free(&weaker);
    return variant;
}

static bool is_among(const json_t *value, const json_t *wanted)
{
    struct buffer a = {0}, b = {0};

    json_write_plain(&a, value);
    json_write_plain(&b, wanted);

    bool same = value && !strcmp(buffer_text(&a), buffer_text(&b));
    for (size_t i = 0; i < json_array_size(wanted) && !same; i++)
        same = is_among(value, json_array_get(wanted, i));
    buffer_free(&a);
    buffer_free(&b);
    return same;
}

static const char *canonical(const char *key)
{
    return key_find(key) ? key_find(key)->name : key;
}

/* `variant` and `name` both mean the name of its table, or its whole name. */
static bool is_excluded(const struct layer *variant, const struct study_file *file,
                        const struct layer *exclude)
{
    const char *key = NULL;
    json_t *wanted = NULL;

    json_object_foreach(exclude->values, key, wanted)
    {
        bool is_name = !strcmp(key, "name") || !strcmp(key, "variant");
        const json_t *value = json_object_get(variant->values, is_name ? "name" : canonical(key));

        value = value || is_name ? value : json_object_get(file->run.values, canonical(key));
        if (!is_among(value, wanted) &&
            !(is_name && is_among(json_object_get(variant->values, "variant"), wanted)))
            return false;
    }
    return json_object_size(exclude->values) > 0;
}

static bool is_set_somewhere(const struct study_file *file, const char *key)
{
    bool is_set =
        !strcmp(key, "name") || !strcmp(key, "variant") || json_object_get(file->run.values, key);

    for (size_t i = 0; i < file->variants.count && !is_set; i++)
        is_set = json_object_get(file->variants.items[i].values, key) != NULL;
    for (size_t i = 0; i < file->matrix.count; i++)
        for (size_t j = 0; j < file->matrix.items[i].choices.count && !is_set; j++)
            is_set = json_object_get(file->matrix.items[i].choices.items[j].values, key) != NULL;
    return is_set;
}

static bool check_excludes(const struct study_file *file, struct error *error)
{
    const char *key = NULL;
    json_t *place = NULL;

    for (size_t i = 0; i < file->excludes.count; i++) {
        json_object_foreach(file->excludes.items[i].places, key, place)
        {
            if (!is_set_somewhere(file, canonical(key)))
                return fail(
                    error, EXIT_USAGE,
                    "%s: no variant sets \"%s\", so it excludes nothing; check its spelling",
                    json_string_value(place), key);
        }
    }
    return true;
}

bool matrix_cross(const struct study_file *file, const struct layer *flags, layers *variants,
                  struct error *error)
{
    size_t tables = file->variants.count ? file->variants.count : 1;
    double crossings = 1;

    for (size_t i = 0; i < file->matrix.count; i++)
        crossings *= (double)count_choices(&file->matrix.items[i], flags);
    if (crossings * (double)tables > MOST_VARIANTS)
        return fail(error, EXIT_USAGE,
                    "the matrix makes %.15g variants, and the limit is %d; use fewer values, or "
                    "several studies",
                    crossings * (double)tables, MOST_VARIANTS);
    if (!check_excludes(file, error))
        return false;
    for (size_t i = 0, count = (size_t)crossings; i < tables * count; i++) {
        struct layer variant =
            cross_one(file, flags, file->variants.count ? &file->variants.items[i / count] : NULL,
                      i % count, count);
        bool excluded = false;

        for (size_t j = 0; j < file->excludes.count && !excluded; j++)
            excluded = is_excluded(&variant, file, &file->excludes.items[j]);
        json_object_del(variant.values, "name");
        json_object_del(variant.places, "name");
        if (excluded)
            layer_free(&variant);
        else
            ARRAY_PUSH(*variants, variant);
    }
    return variants->count || fail(error, EXIT_USAGE, "[[exclude]] leaves no variant; narrow it");
}
