#include "cli/command.h"
#include "cli/terminal.h"
#include "report/table/sizing_text.h"
#include "results/analysis/rejudge.h"
#include "results/import/sources.h"
#include "results/store/details.h"

#include <math.h>

struct size_flags {
    double rate, slo_target_pct, price_per_hour;
    long long users;
    const char *slo, *format, *out;
    const json_t *where;
};

#define FLAG(member, kind)                                                                         \
    .name = #member, .type = OPTION_##kind, .offset = offsetof(struct size_flags, member)

static const struct option options[] = {
    {FLAG(rate, NUMBER), "R", "requests a second to serve", .alias = "request-rate", .least = 1e-4,
     .most = 1e9, .group = "Flags"},
    {FLAG(users, INTEGER), "N", "or concurrent users, or agent sessions", .alias = "concurrency",
     .least = 1, .most = 1e9},
    {FLAG(slo, TEXT), "LIMITS", "in ms, such as ttft:500,tpot:50 (default: the source's own)"},
    {FLAG(slo_target_pct, NUMBER), "PCT", "the percentage of requests that must meet them", "90",
     .least = 1, .most = 100},
    {FLAG(price_per_hour, NUMBER), "X", "of one replica (default: the source's own)", .most = 1e9},
    {FLAG(where, TEXTS), "FIELD=VALUE", "only these cells; repeat it to narrow them"},
    {FLAG(format, TEXT), "FORMAT", "table, md or json", "table", .choices = "table|md|json"},
    {FLAG(out, TEXT), "FILE", "write to this file instead of standard output"},
    {0},
};

static bool refuse_unsized(const struct sizing *sizing, const struct fleet_demand *demand,
                           struct error *error)
{
    const struct record *first = records_at(sizing->unsized, 0);
    struct buffer run = {0};

    if (first && !slo_is_set(&demand->slo) && !record_known(first, FIELD_SLO))
        return fail(error, EXIT_INVALID,
                    "the source has no SLO; name your limits, as in --slo ttft:500,tpot:50, "
                    "and its stored requests are judged by them");
    sizing_text_add_run(&run, first, demand);
    error_set(error, EXIT_INVALID,
              "the source does not show how many replicas would do: %s; run %s",
              record_text_or(first, FIELD_REASON, "it has no valid cell"), run.data);
    buffer_free(&run);
    return false;
}

static bool deliver(const struct sizing *sizing, const struct fleet_demand *demand,
                    const struct size_flags *flags, struct error *error)
{
    struct buffer text = {0};

    if (!strcmp(flags->format, "json")) {
        json_t *answer = json_pack("{soso}", "plans", records_to_json(sizing->plans), "unsized",
                                   records_to_json(sizing->unsized));

        json_write(&text, answer, 2);
        buffer_add_char(&text, '\n');
        json_decref(answer);
    } else {
        sizing_text_write(&(struct page){&text,
                                         strcmp(flags->format, "md") ? TABLE_PLAIN : TABLE_MARKDOWN,
                                         flags->out ? SIZE_MAX : terminal_width(stdout)},
                          sizing, demand);
    }
    return terminal_deliver(&text, flags->out, error);
}

static bool size_fleets(const json_t *sources, const struct size_flags *flags, struct error *error)
{
    struct fleet_demand demand = {flags->rate, flags->users ? (double)flags->users : NAN,
                                  .target_pct = flags->slo_target_pct,
                                  .price_per_hour = flags->price_per_hour};

    if (!json_array_size(sources) || isnan(demand.rate) == isnan(demand.users))
        return fail(error, EXIT_USAGE,
                    "name a source and either --rate or --users, as in `tokdyno size results/run "
                    "--rate 50`");

    struct summary *summary = summary_read(sources, flags->where, &terminal_notices, error);
    if (summary && flags->slo)
        details_note_stores(summary, sources);

    bool done = summary && (!flags->slo || rejudge_slo(summary, flags->slo, error)) &&
                slo_parse(flags->slo, &demand.slo, error);
    if (done) {
        struct sizing sizing = sizing_make(summary, &demand);

        done = records_count(sizing.plans) ? deliver(&sizing, &demand, flags, error)
                                           : refuse_unsized(&sizing, &demand, error);
        sizing_free(&sizing);
    }
    summary_free(summary);
    return done;
}

static int size(struct arguments *arguments, struct error *error)
{
    struct size_flags flags;

    arguments_note_suffix(arguments, options);
    arguments_bind(arguments, options, &flags);
    return size_fleets(arguments->operands, &flags, error) ? EXIT_DONE : (int)error->code;
}

const struct command size_command = {
    .name = "size",
    .summary = "Count and price the replicas that serve a demand within an SLO",
    .usage = "SOURCE... --rate R [FLAG...]",
    .examples = "  tokdyno size results/run --rate 50 --slo ttft:500,tpot:50 --price-per-hour 2.5\n"
                "  tokdyno size results/a results/b --users 1000 --slo tpot:40\n",
    .options = {options, encoding_options},
    .most_operands = SIZE_MAX,
    .run = size,
};
