#include "results/gate.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>

struct tally {
    json_t *failures;
    size_t judged, unjudged;
};

static double worsening_pct(double ratio, const struct field *metric)
{
    return 100 * (metric->better == BETTER_HIGHER ? 1 - ratio : ratio - 1);
}

static void add_failure(struct tally *tally, const struct pairing *pairing,
                        const struct match *match, json_t *why)
{
    struct buffer text = {0};

    pairing_add_label(&text, pairing->fields, match_cell(match));
    buffer_printf(&text, ": %s", json_string_value(why));
    json_array_append_new(tally->failures, json_text(buffer_slice(&text)));
    buffer_free(&text);
    json_decref(why);
}

static bool has_logs(const struct match *match)
{
    return match_is_pair(match) &&
           !isnan(match->sides[BASELINE].logs.mean + match->sides[SUBJECT].logs.mean);
}

/* `joint` is NAN where there is no interval. */
static void judge_match(struct tally *tally, const struct pairing *pairing,
                        const struct match *match, struct ratio joint, double pct)
{
    const struct field *metric = pairing->metric;
    size_t had = json_array_size(match->sides[BASELINE].usable);
    size_t has = json_array_size(match->sides[SUBJECT].usable);
    const char *loss = half_loss(&match->sides[SUBJECT], metric);
    double seen = match_is_pair(match) ? worsening_pct(match_ratio(match).value, metric) : NAN;
    double least = worsening_pct(metric->better == BETTER_HIGHER ? joint.high : joint.low, metric);

    tally->judged += isnan(least) ? 0 : 1;
    tally->unjudged += had && isnan(least) ? 1 : 0;
    if (loss && has < had)
        add_failure(tally, pairing, match,
                    json_sprintf("the subject lost cells (%s), and has %zu for the baseline's %zu",
                                 loss, has, had));
    if (least > pct)
        add_failure(tally, pairing, match,
                    json_sprintf("worse by %.1f%%, and by %.1f%% at the least", seen, least));
    else if (isnan(least) && seen > pct)
        add_failure(tally, pairing, match,
                    json_sprintf("worse by %.1f%%, with no interval to excuse it", seen));
}

static void judge_matches(struct tally *tally, const struct pairing *pairing, double pct)
{
    struct contrast *contrasts = memory_zeroed(pairing->matches.count, sizeof *contrasts);
    struct ratio *ratios = memory_zeroed(pairing->matches.count, sizeof *ratios);
    size_t count = 0;

    for (size_t i = 0; i < pairing->matches.count; i++)
        if (has_logs(&pairing->matches.items[i]))
            contrasts[count++] = match_contrast(&pairing->matches.items[i]);
    contrast_joint_ratios(contrasts, count, ratios);
    for (size_t i = 0, at = 0; i < pairing->matches.count; i++) {
        const struct match *match = &pairing->matches.items[i];

        judge_match(tally, pairing, match,
                    has_logs(match) ? ratios[at++] : (struct ratio){NAN, NAN, NAN}, pct);
    }
    free(contrasts);
    free(ratios);
}

static void add_finding(struct buffer *out, const struct tally *tally, double pct)
{
    size_t failures = json_array_size(tally->failures);

    if (failures) {
        buffer_printf(out, "The gate of %g%% failed: %s", pct,
                      json_string_value(json_array_get(tally->failures, 0)));
        if (failures > 1)
            buffer_printf(out, " (and %zu more)", failures - 1);
        buffer_add_char(out, '.');
    } else if (!tally->judged) {
        buffer_add_text(out, "The gate failed, having nothing to judge: it needs pairs with two or "
                             "more valid repeats on a side.");
    } else {
        buffer_printf(out,
                      "The gate passed: in %zu pair%s, none is shown to be worse by over %g%%.",
                      tally->judged, plural((long long)tally->judged), pct);
    }
    if (tally->judged && tally->unjudged)
        buffer_printf(out,
                      " It could not judge %zu of the baseline's rows, for lack of a partner "
                      "or of an interval.",
                      tally->unjudged);
}

json_t *gate_judge(const struct pairing *pairing, double pct)
{
    struct tally tally = {json_array()};
    struct buffer finding = {0};

    judge_matches(&tally, pairing, pct);
    add_finding(&finding, &tally, pct);

    json_t *gate = json_pack(
        "{sfsbsIsIsoso}", "pct", pct, "passed", tally.judged && !json_array_size(tally.failures),
        "n_judged", (json_int_t)tally.judged, "n_unjudged", (json_int_t)tally.unjudged, "failures",
        tally.failures, "finding", json_text(buffer_slice(&finding)));
    buffer_free(&finding);
    return gate;
}
