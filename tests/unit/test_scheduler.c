/* The scheduler under a rate, against queueing theory and against the closed form. */
#include "predict/model/scheduler.h"
#include "questions.h"

static struct simulation simulation;

static struct answer answer_at(struct question question, double rate)
{
    struct answer answer;

    question.demand.rate = rate;
    simulation.wanted = MOST_MEASURED;
    predict_rate_values(&question, &simulation, &answer);
    return answer;
}

static struct question served(double input_tokens, double output_tokens)
{
    struct question question =
        setup_of((struct setup_spec){"Llama-3.1-8B", "BF16", "h100", "vllm"}, input_tokens)
            .question;

    question.demand.output_tokens = output_tokens;
    return question;
}

static double capacity_of(struct question question)
{
    return answer_at(question, 1e7).capacity_req_s.value;
}

static double mean_ttft_ms(void)
{
    double sum = 0;

    for (size_t i = simulation.from; i < simulation.until; i++)
        sum += simulation.requests[i].first - simulation.requests[i].arrived;
    return 1e3 * sum / (double)simulation.wanted;
}

TEST(one_slot_waits_as_pollaczek_and_khinchine_say)
{
    struct question question = ideal("Llama-3.1-8B", "single", 100);

    question.demand.slots = 1;

    struct answer alone = answer_to(question);
    double service_ms = alone.e2e_p50_ms.value;

    assert_near(capacity_of(question) * service_ms / 1e3, 1, 1e-6);
    for (int tenths = 3; tenths <= 7; tenths += 2) {
        double busy = tenths / 10.0;

        answer_at(question, 1e3 * busy / service_ms);
        assert_near((mean_ttft_ms() - alone.ttft_p50_ms.value) / service_ms /
                        (busy / 2 / (1 - busy)),
                    1, 0.1);
    }
}

TEST(rare_requests_see_what_one_user_sees)
{
    struct question question = served(20000, 200);
    struct answer alone = answer_to(question), rare = answer_at(question, 1e-4);

    assert_near(rare.ttft_p99_ms.value / alone.ttft_p50_ms.value, 1, 0.02);
    assert_near(rare.tpot_p50_ms.value / alone.tpot_p50_ms.value, 1, 1e-6);
    assert_near(rare.avg_power_w.value / idle_watts(&question), 1, 0.01);
}

TEST(the_rate_of_a_closed_loop_gives_its_speed)
{
    struct question question = served(1000, 500);

    question.demand.users = 64;

    struct answer closed = answer_to(question);
    struct answer open = answer_at(question, closed.throughput_tok_s.value / 500);

    assert_near(open.tpot_p50_ms.value / closed.tpot_p50_ms.value, 1, 0.05);
    assert_near(open.avg_power_w.value / closed.avg_power_w.value, 1, 0.05);
}

TEST(a_rate_above_the_capacity_has_only_that_and_one_below_is_served)
{
    struct question question = served(1000, 500);
    double capacity = capacity_of(question);
    struct answer over = answer_at(question, 1.01 * capacity);

    assert_near(over.fitness, FITS_NOT_RATE, 0);
    assert_true(isnan(over.ttft_p50_ms.value) && isnan(over.throughput_tok_s.value));
    assert_true(answer_at(question, 0.9 * capacity).ttft_p50_ms.value < 2000);
    question.layout.data = 3;
    assert_near(capacity_of(question) / capacity, 3, 1e-9);
}

TEST(a_full_cache_sets_requests_aside_and_loses_none)
{
    struct question question = served(500, 4000);

    question.device.memory_gb = 36;
    answer_at(question, 0.2 * capacity_of(question));
    assert_near(simulation.preemptions, 0, 0);

    struct answer full = answer_at(question, 0.95 * capacity_of(question));
    assert_true(simulation.preemptions > 0 && full.queues > 0);
    assert_true(full.peak_memory_gb.value <= full.usable_gb * (1 + 1e-9));
    for (size_t i = simulation.from; i < simulation.until; i++)
        assert_true(simulation.requests[i].last > simulation.requests[i].first);
}

TEST(prefix_hits_shorten_the_wait_and_raise_the_capacity)
{
    struct question cold = served(16000, 100), warm = cold;
    double rate = capacity_of(cold) / 2;

    warm.demand.cache_hit_pct = 90;
    assert_true(answer_at(warm, rate).ttft_p50_ms.value <
                answer_at(cold, rate).ttft_p50_ms.value / 3);
    assert_true(capacity_of(warm) > 2 * capacity_of(cold));
}

TEST(prompts_first_trade_the_speed_of_others_for_the_first_token)
{
    struct question mixed = served(8000, 500), first;

    mixed.engine.chunk_tokens = 512;
    first = mixed;
    first.engine.prompts_first = 1;

    double rate = 0.7 * capacity_of(first);
    assert_true(answer_at(first, rate).ttft_p50_ms.value <
                answer_at(mixed, rate).ttft_p50_ms.value);
    assert_true(answer_at(first, rate).tpot_p50_ms.value >
                answer_at(mixed, rate).tpot_p50_ms.value);
}

TEST(the_share_that_meets_a_limit_at_a_percentile_is_that_percentile)
{
    struct question question = served(4000, 200);
    double rate = 0.7 * capacity_of(question);

    question.demand.slo_ttft_ms = answer_at(question, rate).ttft_p90_ms.value;
    assert_near(answer_at(question, rate).slo_met_pct.value, 90, 0.05);
}

TEST(any_rate_gets_a_sound_answer_and_always_the_same)
{
    struct random random = {11};
    int count = 0;

    for (int i = 0; i < 300; i++) {
        struct question question = any_question(&random);
        struct answer answer, again;

        question.demand.users = 1;
        question.demand.in_bursts = 0;
        question.demand.cache_hit_pct = 50 * (double)random_below(&random, 3);
        simulation.wanted = 200;
        question.demand.rate =
            predict_capacity(&question, &simulation, &answer) * (0.01 + 0.9 * random_unit(&random));
        if (answer.fitness != FITS)
            continue;
        count++;
        predict_rate(&question, &simulation, &answer);
        predict_rate(&question, &simulation, &again);
        assert_memory_equal(&answer, &again, sizeof answer);
        assert_true(answer.fitness <= FITS_BATCH_ONLY);
        assert_true(answer.ttft_p50_ms.value > 0 &&
                    answer.ttft_p50_ms.value <= answer.ttft_p90_ms.value);
        assert_true(answer.ttft_p90_ms.value <= answer.ttft_p99_ms.value);
        assert_true(answer.ttft_p99_ms.low < answer.ttft_p99_ms.value &&
                    answer.ttft_p99_ms.value < answer.ttft_p99_ms.high);
        assert_true(answer.ttft_p50_ms.value <= answer.e2e_p50_ms.value * (1 + 1e-9));
    }
    assert_in_range(count, 80, 290);
}

TEST(an_answer_does_not_depend_on_the_question_before_it)
{
    static struct simulation fresh;
    struct random random = {12};
    int count = 0;

    for (int i = 0; i < 100; i++) {
        struct question question = any_question(&random);
        struct answer answer, expected;

        question.demand.users = 1;
        question.demand.in_bursts = 0;
        simulation.wanted = 200;
        question.demand.rate = 0.5 * predict_capacity(&question, &simulation, &answer);
        if (answer.fitness != FITS)
            continue;
        count++;
        question.layout.data += (double)random_below(&random, 3);
        memset(&fresh, 0, sizeof fresh);
        fresh.wanted = simulation.wanted += 100 * random_below(&random, 2);
        predict_rate(&question, &simulation, &answer);
        predict_rate(&question, &fresh, &expected);
        assert_memory_equal(&answer, &expected, sizeof answer);
    }
    assert_in_range(count, 20, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_slot_waits_as_pollaczek_and_khinchine_say),
        cmocka_unit_test(rare_requests_see_what_one_user_sees),
        cmocka_unit_test(the_rate_of_a_closed_loop_gives_its_speed),
        cmocka_unit_test(a_rate_above_the_capacity_has_only_that_and_one_below_is_served),
        cmocka_unit_test(a_full_cache_sets_requests_aside_and_loses_none),
        cmocka_unit_test(prefix_hits_shorten_the_wait_and_raise_the_capacity),
        cmocka_unit_test(prompts_first_trade_the_speed_of_others_for_the_first_token),
        cmocka_unit_test(the_share_that_meets_a_limit_at_a_percentile_is_that_percentile),
        cmocka_unit_test(any_rate_gets_a_sound_answer_and_always_the_same),
        cmocka_unit_test(an_answer_does_not_depend_on_the_question_before_it),
    };

    return cmocka_run_group_tests(tests, open_catalogue, close_catalogue);
}
