#include "run/outlook.h"

#include "base/text.h"
#include "results/record.h"
#include "run/forecast.h"

#include <math.h>

struct extreme {
    const struct planned_cell *cell;
    struct predicted speed;
};

struct survey {
    struct extreme slowest, fastest;
    struct predicted seconds;
    size_t timed, misfits;
    bool assumes_prompts;
    char misfit[PREDICTOR_TEXT]; /* why the last of them does not fit */
};

static void add_up(struct predicted *sum, struct predicted more)
{
    *sum = (struct predicted){sum->value + more.value, sum->low + more.low, sum->high + more.high};
}

static void note_speed(struct survey *survey, const struct planned_cell *cell,
                       struct predicted batch)
{
    struct extreme own = {
        cell, foresight_speed((double)cell->concurrency * (double)cell->output_tokens, batch)};

    if (!survey->slowest.cell || own.speed.value < survey->slowest.speed.value)
        survey->slowest = own;
    if (!survey->fastest.cell || own.speed.value > survey->fastest.speed.value)
        survey->fastest = own;
    survey->assumes_prompts |= !cell->input_tokens;
}

static void survey_cell(struct survey *survey, const struct foresight *foresight,
                        const struct planned_cell *cell)
{
    double window = cell->phase->is.min_window_s;
    char why[PREDICTOR_TEXT];

    *why = '\0';

    struct predicted batch = foresight_batch_seconds(foresight, cell, why);
    struct predicted seconds = {forecast_length(cell, window, batch.value),
                                forecast_length(cell, window, batch.low),
                                forecast_length(cell, window, batch.high)};

    if (*why) {
        survey->misfits++;
        memcpy(survey->misfit, why, strlen(why) + 1);
    }
    if (!isnan(batch.value))
        note_speed(survey, cell, batch);
    if (isnan(seconds.value))
        return;
    /* A quicker batch may need one more turn to fill the window. */
    seconds.low = fmin(seconds.low, seconds.value);
    seconds.high = fmax(seconds.high, seconds.value);
    add_up(&survey->seconds, seconds);
    survey->timed++;
}

static void add_extreme(struct buffer *out, const char *lead, const struct extreme *extreme)
{
    json_t *record = plan_cell_record(extreme->cell);

    buffer_add_text(out, lead);
    foresight_add_speed(out, extreme->speed);
    buffer_add_text(out, " at ");
    record_add_setting(out, record);
    json_decref(record);
}

static void add_duration(struct buffer *out, struct predicted seconds)
{
    buffer_add_text(out, "about ");
    text_add_duration(out, seconds.value);
    buffer_add_text(out, " of load (");
    text_add_duration(out, seconds.low);
    buffer_add_text(out, " to ");
    text_add_duration(out, seconds.high);
    buffer_add_char(out, ')');
}

static void add_speeds(struct buffer *out, const struct survey *survey, bool speculates)
{
    bool is_range = survey->slowest.speed.value < survey->fastest.speed.value;

    add_extreme(out, is_range ? "from " : "", &survey->slowest);
    if (is_range)
        add_extreme(out, ", to ", &survey->fastest);
    if (survey->assumes_prompts)
        buffer_printf(out, ", if prompts have %d tokens", ASSUMED_PROMPT_TOKENS);
    buffer_add_text(out, speculates ? ", before speculation" : "");
}

bool outlook_add(struct outlook *outlook, const struct foresight *foresight, const plan *cells,
                 struct buffer *sentence)
{
    struct survey survey = {0};

    outlook->variants += cells->count > 0;
    if (foresight->prospect && !foresight->prospect->is_known)
        buffer_add_text(sentence, foresight->prospect->text);
    for (size_t i = 0; foresight_is_known(foresight) && i < cells->count; i++)
        if ((double)cells->items[i].input_tokens <= foresight->context_tokens)
            survey_cell(&survey, foresight, &cells->items[i]);
    if (!survey.slowest.cell && !survey.misfits)
        return false;
    buffer_printf(sentence, "%s: ", foresight->prospect->text);
    if (survey.slowest.cell)
        add_speeds(sentence, &survey, foresight->speculates);
    if (survey.slowest.cell && !cells->items[0].phase->is.search) {
        buffer_add_text(sentence, "; ");
        add_duration(sentence, survey.seconds);
        buffer_printf(sentence, " for %zu cell%s", survey.timed, plural((long long)survey.timed));
        add_up(&outlook->seconds, survey.seconds);
        outlook->timed++;
    }
    if (survey.misfits)
        buffer_printf(sentence, "%s%zu cell%s may not fit: one %s", survey.slowest.cell ? "; " : "",
                      survey.misfits, plural((long long)survey.misfits), survey.misfit);
    return true;
}

void outlook_announce(const struct foresight *foresight, const plan *cells,
                      const struct notices *notices, bool *has_excused)
{
    struct buffer sentence = {0};

    if (outlook_add(&(struct outlook){0}, foresight, cells, &sentence)) {
        notify(notices, "predicted for %s", sentence.data);
    } else if (sentence.length && !*has_excused) {
        notify(notices, "no prediction: %s", sentence.data);
        *has_excused = true;
    }
    buffer_free(&sentence);
}

void outlook_add_total(const struct outlook *outlook, struct buffer *sentence)
{
    if (outlook->variants < 2 || !outlook->timed)
        return;
    if (outlook->timed < outlook->variants)
        buffer_printf(sentence, "%zu of the ", outlook->timed);
    buffer_printf(sentence, "%zu variants: ", outlook->variants);
    add_duration(sentence, outlook->seconds);
    buffer_add_text(sentence, ", without server starts and warm-ups");
}
