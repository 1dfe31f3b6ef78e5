#include "report/table/tuning_text.h"

#include "base/text/text.h"
#include "record/cell.h"
#include "report/rows/groups.h"
#include "report/table/notes.h"
#include "report/table/setup_text.h"

#include <math.h>
#include <stdlib.h>

static size_t count_fate(const struct tuning *tuning, enum tuning_fate fate, size_t from)
{
    size_t count = 0;

    for (size_t i = from; i < tuning->entries.count; i++)
        count += tuning->entries.items[i].fate == fate;
    return count;
}

bool tuning_is_unfinished(const struct tuning *tuning)
{
    return !tuning->is_decided &&
           count_fate(tuning, FATE_RACED, 1) + count_fate(tuning, FATE_NOT_TRIED, 0) > 0;
}

bool tuning_has_answer(const struct tuning *tuning)
{
    return !tuning_is_unfinished(tuning) &&
           (tuning->is_better || tuning->entries.items[0].fate == FATE_RACED);
}

static const struct record *best_variant(const struct tuning *tuning,
                                         const struct records *variants)
{
    const char *name = (tuning->is_better ? tuning->challenger : tuning->entries.items)->name;

    FOR_EACH_RECORD (variant, variants)
        if (!strcmp(record_text_or(variant, FIELD_NAME, ""), name))
            return variant;
    return NULL;
}

static const char *outcome_of(const struct tuning *tuning, const struct tuning_entry *entry)
{
    if (entry->fate != FATE_RACED)
        return tuning_fate_words(entry->fate);
    return entry == tuning->entries.items ? "baseline"
           : entry == tuning->challenger  ? "finalist"
                                          : "outrun";
}

static struct sort_key standing_of(const void *item, const void *context)
{
    const struct tuning_entry *entry = *(const struct tuning_entry *const *)item;
    const struct tuning *tuning = context;

    return (struct sort_key){-(double)entry->fate, -(double)entry->rounds,
                             tuning->goal->better == BETTER_HIGHER ? -entry->score : entry->score};
}

/* A new array, the best first. */
static const struct tuning_entry **standings_of(const struct tuning *tuning)
{
    const struct tuning_entry **entries = memory_zeroed(tuning->entries.count, sizeof *entries);

    for (size_t i = 0; i < tuning->entries.count; i++)
        entries[i] = &tuning->entries.items[i];
    sort_by_key(entries, tuning->entries.count, sizeof *entries, standing_of, tuning);
    return entries;
}

static double score_of(const struct tuning_entry *entry)
{
    return entry->fate >= FATE_OTHER_ANSWERS ? entry->score : NAN;
}

static void write_race(const struct page *page, const struct tuning *tuning,
                       const struct records *variants)
{
    const char *const headings[] = {"variant", "outcome", "rounds", tuning->goal->name};
    struct table table = table_with_headings(headings, COUNT_OF(headings), 2);
    const struct tuning_entry **entries = standings_of(tuning);
    struct buffer title = {0};

    for (size_t i = 0; i < tuning->entries.count; i++) {
        table_add(&table, "%s", entries[i]->name);
        table_add(&table, "%s", outcome_of(tuning, entries[i]));
        table_add(&table, "%zu", entries[i]->rounds);
        table_add_figure(&table, score_of(entries[i]));
    }
    buffer_printf(&title, "The race, in short %s cells that only rank the variants",
                  record_text_or(records_at(variants, 0), FIELD_ORIGIN, "planned"));
    page_table(page, &title, &table);
    buffer_add_char(page->out, '\n');
    free(entries);
}

static void add_final(struct buffer *text, const struct tuning *tuning)
{
    const struct field *goal = tuning->goal;

    buffer_printf(text, "%s is ", goal->name);
    field_add_figure(text, record_number(tuning->challenger_row, goal->id));
    buffer_add_text(text, " at ");
    record_add_setting(text, tuning->challenger_row);
    if (isnan(tuning->ratio_low)) {
        buffer_printf(text, ", where %s gave none.", tuning->entries.items[0].name);
        return;
    }
    buffer_add_text(text, ", against ");
    field_add_figure(text, record_number(tuning->baseline_row, goal->id));
    buffer_printf(
        text, " for %s: %+.1f%% (95%% interval %+.1f%% to %+.1f%%), over %d fresh launches each.",
        tuning->entries.items[0].name, 100 * (tuning->ratio - 1), 100 * (tuning->ratio_low - 1),
        100 * (tuning->ratio_high - 1), FINAL_LAUNCHES);
    if (goal->id != FIELD_GOODPUT_REQ_S &&
        record_number(tuning->baseline_row, FIELD_SLO_MET_PCT) < tuning->slo_target_pct)
        buffer_add_text(text, " The first variant missed the SLO.");
    if (tuning->entries.items[0].fate == FATE_WRONG_ANSWERS)
        buffer_add_text(text, " The first variant gave wrong answers.");
}

void tuning_text_write(const struct page *page, const struct tuning *tuning,
                       const struct records *variants)
{
    size_t untried = count_fate(tuning, FATE_NOT_TRIED, 0);
    struct buffer text = {0};

    write_race(page, tuning, variants);
    if (tuning_is_unfinished(tuning))
        buffer_add_text(&text,
                        "There is no answer yet: the time ran out before the final had ended.");
    else if (!tuning_has_answer(tuning))
        buffer_add_text(&text, "There is no answer: every variant is out, for the reason above.");
    else if (!tuning->is_decided)
        buffer_printf(&text, "No better: no variant could challenge %s.",
                      tuning->entries.items[0].name);
    else if (tuning->is_better)
        buffer_printf(&text, "The best variant is %s. Its ", tuning->challenger->name);
    else
        buffer_printf(&text, "No better: keep %s. The best challenger was %s, whose ",
                      tuning->entries.items[0].name, tuning->challenger->name);
    if (tuning->is_decided && tuning_has_answer(tuning))
        add_final(&text, tuning);
    if (tuning->is_better && !record_integer(tuning->challenger_row, FIELD_ANSWERS_CHECKED))
        buffer_add_text(&text, " Its answers were not checked.");
    page_paragraph(page, "", &text);
    if (untried && tuning->is_decided)
        page_printf(page, "\n", "%zu variant%s not tried; the same command resumes with them.",
                    untried, untried == 1 ? " was" : "s were");
    setup_text_add_command(&text, best_variant(tuning, variants));
    if (text.length && tuning_has_answer(tuning))
        page_code(page, "Start the server with:", text.data);
    buffer_free(&text);
}

static json_t *tried_to_json(const struct tuning *tuning)
{
    const struct tuning_entry **entries = standings_of(tuning);
    json_t *tried = json_array();

    for (size_t i = 0; i < tuning->entries.count; i++) {
        json_t *one =
            json_pack("{sssssI}", "variant", entries[i]->name, "outcome",
                      outcome_of(tuning, entries[i]), "rounds", (json_int_t)entries[i]->rounds);

        json_put_number(one, "score", score_of(entries[i]));
        json_array_append_new(tried, one);
    }
    free(entries);
    return tried;
}

static json_t *row_to_json(const struct record *row)
{
    return row ? record_to_json(row) : json_null();
}

json_t *tuning_to_json(const struct tuning *tuning, const struct records *variants)
{
    bool has_answer = tuning_has_answer(tuning);
    const struct record *best = tuning->is_better ? tuning->challenger_row : tuning->baseline_row;
    json_t *gain = tuning->is_better ? json_object() : json_null();
    struct buffer command = {0};

    json_put_number(gain, "ratio", tuning->ratio);
    json_put_number(gain, "ci_low", tuning->ratio_low);
    json_put_number(gain, "ci_high", tuning->ratio_high);
    if (has_answer)
        setup_text_add_command(&command, best_variant(tuning, variants));

    json_t *answer = json_pack("{sssssososososs?so}", "goal", tuning->goal->name, "verdict",
                               tuning_is_unfinished(tuning) ? "unfinished"
                               : !has_answer                ? "none"
                               : tuning->is_better          ? "better"
                                                            : "no better",
                               "best", row_to_json(has_answer ? best : NULL), "baseline",
                               row_to_json(tuning->baseline_row), "finalist",
                               row_to_json(tuning->challenger_row), "gain", gain, "command",
                               command.data, "tried", tried_to_json(tuning));
    buffer_free(&command);
    return answer;
}
