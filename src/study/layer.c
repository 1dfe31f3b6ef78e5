#include "study/layer.h"

struct layer layer_new(void)
{
    return (struct layer){json_object(), json_object(), NULL};
}

void layer_free(struct layer *layer)
{
    json_decref(layer->values);
    json_decref(layer->places);
    json_decref(layer->pinned);
}

void layer_fill(const struct layer *layer, const struct layer *weaker, const json_t *except)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach(weaker->values, key, value)
    {
        if (json_object_get(layer->values, key) || json_list_has(except, key))
            continue;
        json_object_set(layer->values, key, value);
        json_object_set(layer->places, key, json_object_get(weaker->places, key));
    }
}

bool layer_blame(const json_t *places, const char *key, struct error *error)
{
    const char *place = json_get_text(places, key);

    if (place && slice_starts(slice_of(place), "--"))
        error_prefix(error, "%s", place);
    else
        error_prefix(error, "%s%s%s", place ? place : "", place ? ": " : "", key);
    return false;
}
