#include "cli/dry_run.h"

#include "base/text.h"
#include "report/table.h"
#include "run/variant.h"

#include <math.h>

static const char *const columns[] = {"phase", "repeat",      "input_tokens", "output_tokens",
                                      "rate",  "concurrency", "idle_gap_s"};

static void add_plain(struct table *table, const json_t *value)
{
    struct buffer text = {0};

    json_write_plain(&text, value);
    table_add(table, "%s", buffer_text(&text));
    buffer_free(&text);
}

static void add_keys(const char *heading, json_t *keys, struct buffer *out)
{
    struct table table = {.columns = 2, .left_columns = 2};
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach(keys, key, value)
    {
        if (!json_known(value) || !strcmp(key, "phase") ||
            (json_is_array(value) && !json_array_size(value)))
            continue;
        table_add(&table, "%s", key);
        add_plain(&table, value);
    }
    buffer_printf(out, "%s\n", heading);
    table_write(&table, TABLE_PLAIN, SIZE_MAX, out);
    buffer_add_char(out, '\n');
    table_free(&table);
}

static void add_cells(const plan *cells, struct buffer *out)
{
    bool is_used[COUNT_OF(columns)] = {false};
    struct table table = {.columns = 1};

    for (size_t i = 0; i < cells->count; i++) {
        json_t *record = plan_cell_record(&cells->items[i]);

        for (size_t j = 0; j < COUNT_OF(columns); j++)
            is_used[j] = is_used[j] || json_known(json_object_get(record, columns[j]));
        json_decref(record);
    }
    table_add(&table, "cell");
    for (size_t j = 0; j < COUNT_OF(columns); j++) {
        table.columns += is_used[j];
        if (is_used[j])
            table_add(&table, "%s", columns[j]);
    }
    for (size_t i = 0; i < cells->count; i++) {
        json_t *record = plan_cell_record(&cells->items[i]);

        table_add(&table, "%zu", i + 1);
        for (size_t j = 0; j < COUNT_OF(columns); j++)
            if (is_used[j])
                add_plain(&table, json_object_get(record, columns[j]));
        json_decref(record);
    }
    buffer_add_text(out, "Plan\n");
    table_write(&table, TABLE_PLAIN, SIZE_MAX, out);
    table_free(&table);
}

static void add_totals(const plan *cells, struct buffer *out)
{
    double seconds = 0, tokens = 0;
    bool depends_on_slots = false;

    for (size_t i = 0; i < cells->count; i++) {
        const struct planned_cell *cell = &cells->items[i];
        const struct settings *is = &cell->phase->is;
        double requests = (double)plan_cell_requests(cell);
        double window = is->trace ? 0 : isnan(is->duration_s) ? is->min_window_s : is->duration_s;

        seconds +=
            fmax(requests > 0 ? fmax(0, (requests - 1) / cell->rate) : window, cell->idle_gap_s);
        if (requests == 0)
            requests = isnan(cell->rate) ? (double)cell->concurrency : cell->rate * window;
        tokens += (double)cell->output_tokens * requests;
        depends_on_slots |= is->up_to_slots;
    }
    buffer_printf(out, "\n%zu cell%s: at least %.0f tokens and ", cells->count,
                  plural((long long)cells->count), tokens);
    text_add_duration(out, seconds);
    buffer_add_text(out, ".\n");
    if (depends_on_slots)
        buffer_add_text(
            out, "The concurrencies will end at the server's own limit, if it states one.\n");
    if (cells->items[0].phase->is.search)
        buffer_add_text(out, "The search chooses the other cells as it goes.\n");
}

void dry_run_write(const struct study *study, const plan *cells, struct buffer *out)
{
    json_t *shown = variant_public_study(study), *phases = json_object_get(shown, "phase");

    add_keys("Study", shown, out);
    for (size_t i = 0; i < json_array_size(phases); i++)
        add_keys("Phase", json_array_get(phases, i), out);
    add_cells(cells, out);
    add_totals(cells, out);
    json_decref(shown);
}
