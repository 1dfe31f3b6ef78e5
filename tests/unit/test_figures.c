/* A window whose figures can be worked out by hand: see made_window.h. */
#include "made_window.h"

static struct record *figures_of(struct made_window *made)
{
    figures_of_cell(made->cell, &made->seen);
    return made->cell;
}

TEST(totals_and_latencies_follow_their_definitions)
{
    struct made_window made;

    made_window_open(&made, 10);
    const struct record *cell = figures_of(&made);
    assert_figure(cell, FIELD_GENERATED_TOKENS, 100);
    assert_figure(cell, FIELD_THROUGHPUT_TOK_S, 50);
    assert_figure(cell, FIELD_INPUT_TOK_S, 500);
    assert_figure(cell, FIELD_REQUEST_RATE, 5);
    assert_figure(cell, FIELD_TTFT_P50_MS, 100);
    assert_figure(cell, FIELD_TPOT_MEAN_MS, 10);
    assert_figure(cell, FIELD_ITL_MAX_MS, 10);
    assert_figure(cell, FIELD_E2E_MEAN_MS, 190);
    assert_figure(cell, FIELD_PREFILL_TOK_S_P50, 1000);
    assert_unknown(cell, FIELD_TTFT_P99_MS); /* ten requests have no such point */
    assert_unknown(cell, FIELD_CACHED_TOKENS);
    assert_unknown(cell, FIELD_ENERGY_J);
    made_window_close(&made);
}

TEST(a_failed_request_counts_as_an_error_and_in_nothing_else)
{
    struct made_window made;

    made_window_open(&made, 10);
    fail_request(request_at(&made, 3), FAILURE_HTTP, 500);
    const struct record *cell = figures_of(&made);
    assert_figure(cell, FIELD_N_REQUESTS, 10);
    assert_figure(cell, FIELD_N_ERRORS, 1);
    assert_figure(cell, FIELD_THROUGHPUT_TOK_S, 45);
    assert_figure(cell, FIELD_PROMPT_TOKENS_MEAN, 100);
    assert_figure(cell, FIELD_TTFT_MEAN_MS, 100);
    made_window_close(&made);
}

TEST(one_unknown_prompt_length_makes_the_total_unknown)
{
    struct made_window made;

    made_window_open(&made, 10);
    request_at(&made, 9)->outcome.usage.prompt = -1;
    const struct record *cell = figures_of(&made);
    assert_unknown(cell, FIELD_PROMPT_TOKENS);
    assert_unknown(cell, FIELD_TOTAL_TOK_S);
    assert_figure(cell, FIELD_THROUGHPUT_TOK_S, 50);
    made_window_close(&made);
}

TEST(a_wait_before_the_send_is_in_the_response_time_alone)
{
    struct made_window made;

    made_window_open(&made, 10);
    request_at(&made, 5)->due -= 500 * MS;
    const struct record *cell = figures_of(&made);
    assert_figure(cell, FIELD_E2E_MAX_MS, 190);
    assert_figure(cell, FIELD_WAIT_MAX_MS, 500);
    assert_figure(cell, FIELD_RESPONSE_MAX_MS, 690);
    assert_figure(cell, FIELD_RESPONSE_MEAN_MS, 240);
    made_window_close(&made);
}

TEST(energy_is_shared_among_the_tokens)
{
    struct made_window made;

    made_window_open(&made, 10);
    add_meter(&made);
    const struct record *cell = figures_of(&made);
    assert_figure(cell, FIELD_AVG_POWER_W, 200);
    assert_figure(cell, FIELD_TOK_PER_J, 0.25);
    assert_figure(cell, FIELD_MARGINAL_J_PER_TOKEN, 3);
    assert_figure(cell, FIELD_ENERGY_ERROR_PCT, 2);

    made.seen.energy.idle_watts = 198; /* the meter's error covers what is left */
    assert_unknown(figures_of(&made), FIELD_MARGINAL_J_PER_TOKEN);
    made.seen.energy.idle_watts = 190;
    assert_figure(figures_of(&made), FIELD_MARGINAL_J_PER_TOKEN, 0.2);
    made.seen.energy.idle_error_watts = 7; /* with the window's 4 W, it covers those 10 W */
    assert_unknown(figures_of(&made), FIELD_MARGINAL_J_PER_TOKEN);
    made_window_close(&made);
}

TEST(a_buffered_request_keeps_only_its_whole_time)
{
    struct made_window made;

    made_window_open(&made, 1);
    struct record *live = figures_of_request(&made.seen, request_at(&made, 0), false);
    struct record *buffered = figures_of_request(&made.seen, request_at(&made, 0), true);
    assert_figure(live, FIELD_TTFT_MS, 100);
    assert_figure(live, FIELD_TPOT_MS, 10);
    assert_unknown(buffered, FIELD_TTFT_MS);
    assert_unknown(buffered, FIELD_TPOT_MS);
    assert_figure(buffered, FIELD_E2E_MS, 190);
    record_unref(live);
    record_unref(buffered);
    made_window_close(&made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_and_latencies_follow_their_definitions),
        cmocka_unit_test(a_failed_request_counts_as_an_error_and_in_nothing_else),
        cmocka_unit_test(one_unknown_prompt_length_makes_the_total_unknown),
        cmocka_unit_test(a_wait_before_the_send_is_in_the_response_time_alone),
        cmocka_unit_test(energy_is_shared_among_the_tokens),
        cmocka_unit_test(a_buffered_request_keeps_only_its_whole_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
