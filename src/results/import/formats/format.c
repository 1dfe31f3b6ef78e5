#include "results/import/formats/format.h"

#include "base/text/decimal.h"
#include "results/import/entry/extra_values.h"

extern const struct format own_json_format, own_csv_format, modlearn_format, table2_format,
    mlx_speed_format, mlx_perplexity_format, mlx_nvidia_format, vllm_format, max_format,
    llama_bench_format, llama_bench_table_format, aiperf_format, guidellm_format, vllm_sweep_format,
    sglang_format, llama_benchy_format, llama_benchy_table_format, llama_batched_bench_format,
    llama_batched_bench_table_format, inferencemax_format, inferencemax_schema_format,
    llmperf_format;

/* Our own CSV comes last, because the others share some of its names. */
const struct format *const formats[] = {
    &own_json_format,
    &modlearn_format,
    &table2_format,
    &mlx_speed_format,
    &mlx_perplexity_format,
    &mlx_nvidia_format,
    &max_format,
    &vllm_format,
    &vllm_sweep_format,
    &sglang_format,
    &llama_bench_format,
    &llama_bench_table_format,
    &llama_benchy_format,
    &llama_benchy_table_format,
    &llama_batched_bench_format,
    &llama_batched_bench_table_format,
    &inferencemax_format,
    &inferencemax_schema_format,
    &llmperf_format,
    &aiperf_format,
    &guidellm_format,
    &own_csv_format,
    NULL,
};

static json_t *stamp_of(struct entry *entry, const char *names)
{
    json_t *stamp = json_array();
    char name[64];

    for (struct slice rest = slice_of(names ? names : ""); rest.length;) {
        struct decimal number;

        slice_copy(slice_split(&rest, ','), name, sizeof name);
        if (!entry_text(entry, name))
            continue;

        struct slice text = slice_of(entry_text(entry, name));
        json_array_append_new(stamp, decimal_parse(text, &number) ? json_real(number.value)
                                                                  : json_text(text));
    }
    return stamp;
}

struct imported_result *import_add(struct import *import, struct record *cell, json_t *settings)
{
    struct imported_result *result = memory_zeroed(1, sizeof *result);

    *result = (struct imported_result){
        import->format, cell,          settings ? settings : json_object(),
        json_object(),  json_object(), stamp_of(&import->entry, import->format->stamp)};
    if (!import->format->has_our_fields && record_known(cell, FIELD_ARRIVALS))
        json_put_text(result->tie_breakers, field_name(FIELD_ARRIVALS),
                      record_text(cell, FIELD_ARRIVALS));
    import_judge(import, cell);
    ARRAY_PUSH(import->part->results, result);
    return result;
}

struct imported_result *import_last(const struct import *import)
{
    const result_list *results = &import->part->results;

    return results->count ? results->items[results->count - 1] : NULL;
}

void import_add_extras(struct import *import, const char *known)
{
    const struct imported_result *result = import_last(import);
    json_t *values =
        extra_values(&import->entry, (struct extra_request){known, import->format->has_our_fields});
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach(values, name, value)
    {
        enum extra_kind kind = extra_kind_of(name, json_string_value(value));

        if (kind != EXTRA_IGNORED)
            json_object_set(kind == EXTRA_SETTING ? result->settings : result->numbers, name,
                            value);
    }
    json_decref(values);
}

void import_add_tie_breakers(struct import *import, const char *const *names)
{
    json_object_update_new(import_last(import)->tie_breakers, entry_texts(&import->entry, names));
}

void import_remark(struct import *import, const char *text)
{
    json_t *remark = json_object_get(import->remarks, text);

    if (!remark) {
        remark = json_pack("{sI}", "line", (json_int_t)import->entry.line);
        json_object_set_new_nocheck(import->remarks, text, remark);
    }
    json_put_integer(remark, "count", json_get_integer(remark, "count") + 1);
}

void import_remark_once(struct import *import, const char *text)
{
    json_object_set_new_nocheck(import->remarks, text, json_object());
}
