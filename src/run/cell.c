#include "run/cell.h"

#include "results/verdict.h"
#include "run/figures.h"
#include "run/judge.h"
#include "run/metering.h"
#include "run/variant.h"

#include <math.h>

/* Past this many sensor reaches, the edge at a window's end is too small a part to matter. */
enum { WAKE_TOKENS = 4, LONG_WINDOW_REACHES = 100 };

struct requests {
    const struct window *window;
    nanos wall_offset;
    bool buffered;
};

static json_t *next_request(void *context, size_t index, const uint32_t **gaps, size_t *gap_count)
{
    const struct requests *requests = context;

    if (index == requests->window->exchanges.count)
        return NULL;

    const struct exchange *exchange = &requests->window->exchanges.items[index];
    *gaps = requests->window->gaps.items + exchange->first_gap;
    *gap_count = exchange->gap_count;
    return figures_of_request(exchange, requests->wall_offset, requests->buffered);
}

static struct load_order order_for(const struct bench *bench, const struct planned_cell *planned)
{
    double duration_s = bench->study->is.duration_s;

    return (struct load_order){
        .concurrency = planned->concurrency,
        .output_tokens = planned->output_tokens,
        .first_prompt = planned->seed % bench->prompts.list.count,
        .idle_gap = isnan(planned->idle_gap_s) ? 0 : from_seconds(planned->idle_gap_s),
        .requests = plan_cell_requests(bench->study, planned),
        .duration = isnan(duration_s) ? 0 : from_seconds(duration_s),
        .min_window = metering_min_window(bench),
    };
}

static bool any_failed(const struct window *window)
{
    for (size_t i = 0; i < window->exchanges.count; i++)
        if (window->exchanges.items[i].outcome.failure)
            return true;
    return false;
}

static bool measure(struct bench *bench, const struct planned_cell *planned, struct window *window,
                    struct error *error)
{
    struct target *target = &bench->target;
    struct padding padding = metering_padding(bench, planned);
    struct load_order order = order_for(bench, planned);

    for (long long i = 0; i < bench->study->is.warmup; i++)
        if (!target_ask(target, &target->dialect, WAKE_TOKENS, error))
            return false;
    if (padding.before &&
        !bench_exercise(bench, planned->concurrency, planned->output_tokens, padding.before, error))
        return false;
    if (!load_run(load_named(bench->study->is.load), target, &order, window, error))
        return false;
    if (!padding.after || any_failed(window) ||
        window->end - window->start > LONG_WINDOW_REACHES * padding.after)
        return true;
    /* Ctrl-C now must not cost the window; the next wait will see it again. */
    bench_exercise(bench, planned->concurrency, planned->output_tokens, padding.after, error);
    return true;
}

static bool judge_and_save(struct bench *bench, json_t *cell, const struct window *window,
                           struct error *error)
{
    struct requests requests = {window, bench->target.client->time.wall_offset, false};

    json_object_update(cell, bench->labels);
    json_put_text(cell, "run_id", store_run_id(bench->folder.store));
    json_put_text(cell, "source", bench->study->is.name);
    figures_of_cell(cell, window, requests.wall_offset);
    verdict_begin(cell, meter_is_on(&bench->meter));
    judge_window(cell, window, bench->study->is.ignore_eos);
    json_t *sensors = metering_apply(bench, cell, window);
    requests.buffered = json_list_has(json_object_get(cell, "flags"), verdicts[FLAG_BUFFERED].name);
    variant_count_unmeasured(bench);

    bool saved = store_save_cell(bench->folder.store, cell, bench->variant,
                                 &(struct request_feed){next_request, &requests}, sensors, error);
    json_decref(sensors);
    return saved;
}

bool cell_run(struct bench *bench, const struct planned_cell *planned, json_t *cell,
              struct error *error)
{
    struct window window = {0};

    meter_forget(&bench->meter, clock_now());

    bool measured =
        meter_await_health(&bench->meter, error) && measure(bench, planned, &window, error);
    /* An idle connection holds a thread in some servers, and the next cell may need fewer. */
    client_close_lanes(bench->target.client);

    bool saved = measured && judge_and_save(bench, cell, &window, error);
    window_free(&window);
    return saved;
}
