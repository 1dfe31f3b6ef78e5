#include "cli/commands/run/dry_run.h"

#include "base/secrets/shell_outline.h"
#include "base/text/text.h"
#include "cli/terminal.h"
#include "meter/spec.h"
#include "net/route.h"
#include "record/record.h"
#include "report/table/table.h"
#include "run/provenance/hypotheses.h"
#include "run/provenance/public_study.h"
#include "run/provenance/server_record.h"
#include "run/run.h"
#include "run/spending/consent.h"
#include "run/spending/credentials.h"
#include "run/spending/plan_size.h"
#include "study/shard.h"
#include "study/variant.h"

#include <math.h>
#include <stdlib.h>

static const field_id columns[] = {FIELD_PHASE,         FIELD_REPEAT,     FIELD_INPUT_TOKENS,
                                   FIELD_OUTPUT_TOKENS, FIELD_BATCH_SIZE, FIELD_RATE,
                                   FIELD_CONCURRENCY,   FIELD_IDLE_GAP_S};

/* Takes the value. */
static void add_plain(struct table *table, json_t *value)
{
    struct buffer text = {0};

    json_write_plain(&text, value);
    table_add(table, "%s", buffer_text(&text));
    json_decref(value);
    buffer_free(&text);
}

static void add_keys(const char *heading, json_t *keys, struct buffer *out)
{
    struct table table = {.columns = 2, .left_columns = 2};
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach(keys, key, value)
    {
        if (!json_known(value) || !strcmp(key, "phase") || !strcmp(key, "class") ||
            (json_is_array(value) && !json_array_size(value)))
            continue;
        table_add(&table, "%s", key);
        add_plain(&table, json_incref(value));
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
        struct record *record = plan_cell_record(&cells->items[i]);

        for (size_t j = 0; j < COUNT_OF(columns); j++)
            is_used[j] = is_used[j] || record_known(record, columns[j]);
        record_unref(record);
    }
    table_add(&table, "cell");
    for (size_t j = 0; j < COUNT_OF(columns); j++) {
        table.columns += is_used[j];
        if (is_used[j])
            table_add(&table, "%s", field_name(columns[j]));
    }
    for (size_t i = 0; i < cells->count; i++) {
        struct record *record = plan_cell_record(&cells->items[i]);

        table_add(&table, "%zu", i + 1);
        for (size_t j = 0; j < COUNT_OF(columns); j++)
            if (is_used[j])
                add_plain(&table, record_field_to_json(record, columns[j]));
        record_unref(record);
    }
    buffer_add_text(out, "Plan\n");
    table_write(&table, TABLE_PLAIN, SIZE_MAX, out);
    table_free(&table);
}

static double least_seconds(const plan *cells)
{
    double sum = 0;

    for (size_t i = 0; i < cells->count; i++) {
        const struct planned_cell *cell = &cells->items[i];
        double requests = (double)plan_cell_requests(cell);

        sum += fmax(requests > 0 ? fmax(0, (requests - 1) / cell->rate) : plan_size_seconds(cell),
                    cell->idle_gap_s);
    }
    return sum;
}

static void add_totals(const plan *cells, struct buffer *out)
{
    double seconds = least_seconds(cells);
    bool depends_on_slots = false;

    for (size_t i = 0; i < cells->count; i++)
        depends_on_slots |= cells->items[i].phase->is.up_to_slots;
    buffer_printf(out, "\n%zu cell%s: ", cells->count, plural((long long)cells->count));
    if (seconds > 0) {
        buffer_add_text(out, "at least ");
        text_add_duration(out, seconds);
    } else {
        buffer_add_text(out, cells->items[0].output_tokens ? "the server's speed decides the time"
                                                           : "the file decides the lengths");
    }
    buffer_add_text(out, ".\n");
    if (depends_on_slots)
        buffer_add_text(
            out, "The concurrencies will end at the server's own limit, if it states one.\n");
    if (cells->items[0].phase->is.until_saturated)
        buffer_add_text(out,
                        "It ends sooner, and uses fewer tokens, if throughput stops growing.\n");
    if (cells->items[0].phase->is.search)
        buffer_add_text(out, "The search chooses the other cells as it goes.\n");
}

static void add_budget(const struct study *study, double seconds, struct buffer *out)
{
    if (!(seconds > study->is.budget_s))
        return;
    buffer_add_text(out, "The whole plan takes at least ");
    text_add_duration(out, seconds);
    buffer_add_text(out, ", so budget_s will end it early.\n");
}

static void add_commands(const struct study *variant, struct buffer *out)
{
    json_t *env = server_record_env(variant), *value = NULL;
    const char *name = NULL;

    json_object_foreach(env, name, value)
    {
        buffer_add_text(out, "  env: ");
        text_add_shell_word(out, name);
        buffer_add_char(out, '=');
        text_add_shell_word(out, json_string_value(value));
        buffer_add_char(out, '\n');
    }
    for (const struct option *key = server_keys; key->name; key++) {
        json_t *words =
            key->traits & KEY_COMMAND ? server_record_command(variant, key->name) : NULL;

        if (json_array_size(words))
            buffer_printf(out, "  %s:", key->name);
        for (size_t i = 0; i < json_array_size(words); i++) {
            buffer_add_char(out, ' ');
            text_add_shell_word(out, json_string_value(json_array_get(words, i)));
        }
        buffer_add_text(out, json_array_size(words) ? "\n" : "");
        json_decref(words);
    }
    json_decref(env);
}

static void add_meter_commands(const struct study *variant, struct buffer *out)
{
    for (size_t i = 0; i < json_array_size(variant->is.power); i++) {
        const char *command =
            meter_command_of(json_string_value(json_array_get(variant->is.power, i)));

        if (!command)
            continue;
        buffer_add_text(out, "  power runs in sh: ");
        if (!shell_outline(command + strspn(command, " \t\n"), out))
            buffer_add_text(out, " and perhaps other programs");
        buffer_add_text(out, " (read all of it at ");
        text_add_printable(out, slice_of(json_get_text_or(variant->chosen, "power", "power")));
        buffer_add_text(out, ")\n");
    }
}

static void add_variant(const struct study *variant, const json_t *first_keys, size_t cells,
                        struct buffer *out)
{
    json_t *keys = variant_public_study(variant), *value = NULL;
    struct buffer text = {0};
    const char *key = NULL;

    buffer_add_text(out, "\nVariant ");
    text_add_printable(out, slice_of(variant->variant));
    buffer_printf(out, ": %zu cell%s\n", cells, plural((long long)cells));
    json_object_foreach(keys, key, value)
    {
        if (json_same(value, json_object_get(first_keys, key)))
            continue;
        buffer_clear(&text);
        json_write_plain(&text, value);
        buffer_printf(out, "  %s: ", key);
        text_add_printable(out, buffer_slice(&text));
        buffer_add_char(out, '\n');
    }
    if (variant->server.command)
        add_commands(variant, out);
    add_meter_commands(variant, out);
    buffer_free(&text);
    json_decref(keys);
}

enum { MOST_PREDICTED_ROWS = 16 };

struct dry_predictions {
    struct predictor *predictor;
    struct study_prediction total;
    struct buffer sentence; /* of the first variant that has a prediction */
    const char *why_none;   /* of the first that has one */
    struct table table;
    size_t predicted, refused;
};

static void add_speed(struct table *table, const struct cell_speed *extreme)
{
    struct buffer text = {0};

    if (extreme->cell) {
        field_add_figure(&text, extreme->speed.value);
        buffer_add_text(&text, " (");
        field_add_figure(&text, extreme->speed.low);
        buffer_add_text(&text, " to ");
        field_add_figure(&text, extreme->speed.high);
        buffer_add_char(&text, ')');
    }
    table_add(table, "%s", text.length ? text.data : "-");
    buffer_free(&text);
}

static void add_predicted_row(struct table *table, const struct study *variant,
                              const struct variant_prediction *prediction,
                              const struct plan_prediction *planned)
{
    static const char *const headings[] = {"variant", "slowest cell", "fastest cell", "load", ""};
    struct buffer time = {0};

    if (!table->columns) {
        *table = (struct table){.columns = COUNT_OF(headings), .left_columns = 1};
        for (size_t i = 0; i < COUNT_OF(headings); i++)
            table_add(table, "%s", headings[i]);
    }
    table_add(table, "%s", variant->variant);
    add_speed(table, &planned->slowest);
    add_speed(table, &planned->fastest);
    if (planned->timed)
        text_add_duration(&time, planned->seconds.value);
    table_add(table, "%s", time.length ? time.data : "-");
    if (planned->too_large)
        table_add(table, "%zu may not fit", planned->too_large);
    else
        table_add(table, "%s",
                  prediction->is_guess     ? "engine or format assumed"
                  : prediction->speculates ? "before speculation"
                                           : "");
    buffer_free(&time);
}

/* Only a refusal goes to `out` at once. */
static void predict_variant(struct dry_predictions *predictions, const struct study *variant,
                            const plan *cells, struct buffer *out)
{
    struct plan_prediction planned;
    const char *why = predictor_refusal(predictions->predictor, variant);

    if (why) {
        predictions->refused++;
        buffer_add_text(out, "  refused: ");
        text_add_printable(out, slice_of(why));
        buffer_add_char(out, '\n');
        return;
    }

    struct variant_prediction prediction =
        predictor_for_variant(predictions->predictor, variant, NULL, run_slots(variant));
    if (!predictions->why_none)
        predictions->why_none = prediction.why_none;
    if (!plan_prediction_make(&prediction, cells, &planned, &predictions->total))
        return;
    if (!predictions->predicted && study_count_variants(variant) > 1)
        buffer_printf(&predictions->sentence, "%s, which is ", variant->variant);
    if (!predictions->predicted)
        plan_prediction_add_sentence(&predictions->sentence, &prediction, &planned);
    if (predictions->predicted++ < MOST_PREDICTED_ROWS)
        add_predicted_row(&predictions->table, variant, &prediction, &planned);
}

static void add_line(struct buffer *out, const char *lead, const char *text)
{
    if (!text || !*text)
        return;
    buffer_add_text(out, lead);
    text_add_printable(out, slice_of(text));
    buffer_add_text(out, ".\n");
}

/* Frees them too. */
static void add_predictions(struct dry_predictions *predictions, struct buffer *out)
{
    struct buffer total = {0};

    if (predictions->refused)
        buffer_printf(out, "%zu variant%s would be refused, and no server started for %s.\n",
                      predictions->refused, plural((long long)predictions->refused),
                      predictions->refused == 1 ? "it" : "them");
    add_line(out, "\nPredicted for ", predictions->sentence.data);
    if (predictions->predicted > 1) {
        buffer_add_text(out, "\nPredicted tok/s, with 90% intervals\n");
        table_write(&predictions->table, TABLE_PLAIN, SIZE_MAX, out);
    }
    if (predictions->predicted > MOST_PREDICTED_ROWS)
        buffer_printf(out, "and %zu more\n", predictions->predicted - MOST_PREDICTED_ROWS);
    study_prediction_add_sentence(&total, &predictions->total);
    add_line(out, "\nPredicted for ", total.data);
    add_line(out, predictions->predicted ? "No prediction for some variants: " : "No prediction: ",
             predictions->why_none);
    buffer_free(&total);
    buffer_free(&predictions->sentence);
    table_free(&predictions->table);
}

static bool add_variants(const struct study *study, const json_t *first_keys, plan *cells,
                         struct dry_predictions *predictions, struct buffer *out,
                         struct error *error)
{
    size_t count = study_count_variants(study), total = 0;
    double seconds = 0;
    bool good = true;

    for (size_t i = 0; good && i < count; i++) {
        struct study variant;

        good = study_open_variant(study, i, (struct fitting){0}, &variant, error) &&
               run_plan(&variant, cells, error);
        if (good) {
            add_variant(&variant, first_keys, cells->count, out);
            predict_variant(predictions, &variant, cells, out);
        }
        total += cells->count;
        seconds += good ? least_seconds(cells) : 0;
        study_free(&variant);
    }
    buffer_printf(out, "\n%zu variant%s, and %zu cell%s in all.\n", count, plural((long long)count),
                  total, plural((long long)total));
    add_budget(study, seconds, out);
    if (study->is.shard)
        buffer_printf(out, "Shard %s has the canary, and %zu of the study's %zu variant%s.\n",
                      study->is.shard, count - 1, study_shard(study)->whole,
                      plural((long long)study_shard(study)->whole));
    if (study->server.command && !study->server.port)
        buffer_printf(out, "Each server gets a free port in place of %d.\n", EXAMPLE_PORT);
    return good;
}

static bool add_hypotheses(const struct study *study, struct buffer *out, struct error *error)
{
    json_t *list = run_hypotheses_read(study, error);
    bool read = list != NULL;

    if (json_array_size(list))
        buffer_add_text(out, "Hypotheses, to be stored before the first cell\n");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *hypothesis = json_array_get(list, i);

        buffer_add_text(out, "  ");
        text_add_printable(out, slice_of(json_get_text_or(hypothesis, "id", "")));
        buffer_add_text(out, json_get_text(hypothesis, "claim") ? ": " : "");
        text_add_printable(out, slice_of(json_get_text_or(hypothesis, "claim", "")));
        buffer_add_text(out, i + 1 < json_array_size(list) ? "\n" : "\n\n");
    }
    json_decref(list);
    return read;
}

static bool may_need_consent(const struct study *study, const struct plan_size *size)
{
    bool is_public = false;

    for (size_t i = 0; i < study_count_classes(study); i++)
        is_public |= route_looks_public(&study_class(study, i)->url);
    return size->likely_tokens > TOKENS_WITHOUT_CONSENT && !study->is.max_total_tokens &&
           isnan(study->is.max_cost) && is_public && credentials_are_sent(study);
}

static void add_size(const struct study *study, const struct plan_size *size, struct buffer *out)
{
    double prompt = round(size->prompt_tokens), output = round(size->output_tokens);

    buffer_printf(
        out, "\nThe measured requests use %s%.0f tokens: %.0f in prompts and %.0f in replies.\n",
        size->is_timed || size->has_images ? "at least "
        : size->guesses_lengths            ? "about "
                                           : "",
        prompt + output, prompt, output);
    if (!isnan(size->cost))
        buffer_printf(out, "They cost %.*f at the study's prices.\n",
                      size->cost > 0 ? (int)fmax(2, 2 - floor(log10(size->cost))) : 0, size->cost);
    if (size->has_images)
        buffer_add_text(out,
                        "The images' tokens are extra, since only the server can count them.\n");
    if (size->is_timed)
        buffer_add_text(out, "Where time ends a cell, the server's speed decides how many more.\n");
    if (may_need_consent(study, size))
        buffer_printf(
            out,
            "A key goes to %s. Unless that is an engine that tokdyno knows, the run needs\n"
            "max_total_tokens or max_cost, or a yes at the terminal.\n",
            study->url.authority);
}

bool dry_run_write(const struct study *study, const struct plan_size *size, struct buffer *out,
                   struct error *error)
{
    json_t *shown = variant_public_study(study), *phases = json_object_get(shown, "phase");
    struct dry_predictions predictions = {predictor_open(study, &terminal_notices)};
    plan cells = {0};
    bool good = run_plan(study, &cells, error);

    if (good) {
        add_cells(&cells, out);
        add_totals(&cells, out);
    }
    if (good && (study_is_campaign(study) || study->is.shard)) {
        good = add_variants(study, shown, &cells, &predictions, out, error);
    } else if (good) {
        add_budget(study, least_seconds(&cells), out);
        add_meter_commands(study, out);
        predict_variant(&predictions, study, &cells, out);
    }
    add_predictions(&predictions, out);
    buffer_add_char(out, '\n');
    add_keys(study_count_variants(study) > 1 ? "Study, as its first variant has it" : "Study",
             shown, out);
    for (size_t i = 0; i < json_array_size(phases); i++)
        add_keys("Phase", json_array_get(phases, i), out);
    for (size_t i = 0; i < json_array_size(json_object_get(shown, "class")); i++)
        add_keys("Class", json_array_get(json_object_get(shown, "class"), i), out);
    good = good && add_hypotheses(study, out, error);
    if (good)
        add_size(study, size, out);
    predictor_close(predictions.predictor);
    free(cells.items);
    json_decref(shown);
    return good;
}
