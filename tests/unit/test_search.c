/* Both searches, on servers that are formulas. */
#include "base/math/random.h"
#include "record/verdict.h"
#include "results/analysis/rows.h"
#include "results/analysis/search.h"
#include "results/analysis/search_trials.h"

#include "check.h"

struct server {
    double capacity;  /* the highest load that meets the limits */
    double noise;     /* of the capacity, from cell to cell */
    double full_at;   /* more load only queues; 0 is never */
    double best_load; /* for energy; 0 is the more the better */
    double lucky;     /* a load that passes the first time, whatever the capacity */
    struct random random;
};

struct found {
    double load; /* NAN if there is none */
    long long loads, runs, cells;
    char finding[512];
};

static json_t *study_of(const char *goal, bool by_rate)
{
    return json_pack("{ss ss ss s[i] s[i] si sf sf}", "search", goal, "slo", "ttft:200", "load",
                     by_rate ? "rate" : "closed", by_rate ? "rate" : "concurrency", 1,
                     "output_tokens", 200, "repeats", 3, "slo_target_pct", 90.0, "search_limit",
                     4096.0);
}

static struct record *cell_of(const json_t *study, struct server *server, struct search_step step)
{
    double capacity = server->capacity * (1 + server->noise * random_normal(&server->random));
    double served = server->full_at > 0 ? fmin(step.load, server->full_at) : step.load;
    double joules = 1 / served + (server->best_load > 0 ? served / pow(server->best_load, 2) : 0);
    bool passes = step.load <= capacity || (step.load == server->lucky && !step.repeat);
    struct record *cell = record_taking(json_pack(
        "{ss ss si sI sf sf sf}", "variant", "default", "slo", "ttft:200", "output_tokens", 200,
        "repeat", (json_int_t)step.repeat, "slo_met_pct", passes ? 90.0 : 89.9, "throughput_tok_s",
        served, "j_per_token", joules * (1 - 1e-4 * log(step.load))));

    if (server->noise > 0) /* repeats are pooled, so it matters by how much one passes or misses */
        record_set_number(cell, FIELD_SLO_MET_PCT,
                          fmax(0, fmin(100, 190 - 100 * step.load / capacity)));
    if (search_axis(study) != FIELD_RATE)
        record_set_integer(cell, FIELD_CONCURRENCY, llround(step.load));
    else
        record_set_number(cell, FIELD_RATE, step.load);
    verdict_begin(cell, true);
    return cell;
}

static struct found go_on(json_t *study, struct records *cells, struct server server)
{
    for (struct search_step step; search_next(study, cells, &step);) {
        assert_true(records_count(cells) < 40);
        records_take(cells, cell_of(study, &server, step));
    }

    json_t *search = search_describe(study, cells), *best = json_object_get(search, "best");
    struct found found = {json_get_number(best, field_name(search_axis(study))),
                          json_get_integer(search, "n_loads"), json_get_integer(best, "n_repeats"),
                          (long long)records_count(cells)};

    assert_true(json_get_bool(search, "complete"));
    assert_in_range(found.loads, 1, 12);
    snprintf(found.finding, sizeof found.finding, "%s", json_get_text(search, "finding"));
    json_decref(search);
    records_unref(cells);
    json_decref(study);
    return found;
}

static struct found find(const char *goal, bool by_rate, struct server server)
{
    return go_on(study_of(goal, by_rate), records_new(), server);
}

TEST(the_highest_load_is_found_and_confirmed)
{
    for (int users = 1; users < 4096; users += 1 + users / 16) {
        struct found found = find("max-load", false, (struct server){users});

        assert_near(found.load / users, 1, 0.05);
        assert_true(found.load <= users);
        assert_int_equal(found.runs, 3);
        assert_in_range(found.cells - found.loads, 2, found.loads < 12 ? 2 : 4);
    }
    for (int i = -28; i < 86; i++) {
        double rate = pow(1.1, i);

        assert_near(find("max-load", true, (struct server){rate}).load / rate, 0.975, 0.0251);
    }
}

TEST(noise_leaves_the_answer_within_a_tenth)
{
    for (uint64_t seed = 0; seed < 400; seed++) {
        double capacity = 20 * pow(1.01, (double)seed);
        struct server server = {capacity, .noise = 0.02, .random = {seed}};

        assert_near(find("max-load", seed % 2, server).load / capacity, 1, 0.1);
    }
}

TEST(a_failed_confirmation_sends_the_search_below)
{
    struct found found = find("max-load", false, (struct server){14, .lucky = 16});

    assert_near(found.load, 14, 1);
    assert_int_equal(found.runs, 3);
}

TEST(the_ends_of_the_range_are_said_in_words)
{
    struct found none = find("max-load", false, (struct server){0.5}),
                 all = find("max-load", false, (struct server){1e6});

    assert_true(isnan(none.load));
    assert_contains(none.finding,
                    "There is no load at which 90% of requests met ttft:200. At 1 user, 89% did.");
    assert_near(all.load, 4096, 0);
    assert_contains(all.finding, "That is search_limit");
}

TEST(the_least_energy_is_found_at_the_limits_or_inside_them)
{
    for (int i = 0; i < 100; i++) {
        double load = round(10 * pow(1.03, i));
        struct server limited = {load}, inside = {1e6, .best_load = load},
                      both = {2 * load, .best_load = load};

        assert_near(find("min-energy", i % 2, limited).load / load, 0.95, 0.0501);
        assert_near(find("min-energy", i % 2, inside).load / load, 1, 0.1);
        assert_near(find("min-energy", i % 2, both).load / load, 1, 0.1);
    }
}

TEST(users_who_only_queue_are_not_more_efficient)
{
    for (int slots = 1; slots <= 256; slots += 1 + slots / 8)
        assert_near(find("min-energy", false, (struct server){1e6, .full_at = slots}).load / slots,
                    1, 0.1);
}

static struct records *list_of(struct record *cell)
{
    struct records *cells = records_new();

    records_take(cells, cell);
    return cells;
}

TEST(cells_of_another_length_do_not_count)
{
    json_t *study = study_of("max-load", false);
    struct record *other = cell_of(study, &(struct server){0}, (struct search_step){4, 0});

    record_set_integer(other, FIELD_OUTPUT_TOKENS, 2000);
    assert_near(go_on(study, list_of(other), (struct server){10}).load, 10, 0);
}

static struct found find_below_flag(enum flag flag)
{
    json_t *study = study_of("max-load", false);
    struct record *cell = cell_of(study, &(struct server){100}, (struct search_step){4, 0});

    verdict_raise(cell, flag, "the cause");
    return go_on(study, list_of(cell), (struct server){100});
}

TEST(a_cell_that_cannot_be_trusted_is_no_pass)
{
    struct found overloaded = find_below_flag(FLAG_OVERLOADED),
                 invalid = find_below_flag(FLAG_ERRORS);

    assert_contains(overloaded.finding, "is 3 users. At 4 users the queue kept growing.");
    assert_contains(invalid.finding, "the true limit may be higher: the cause");
}

static void add_cell(struct records *cells, double rate, long long repeat, long long requests,
                     double met_pct)
{
    struct record *cell =
        record_taking(json_pack("{ss ss si sf sI sI sf}", "variant", "default", "slo", "ttft:200",
                                "output_tokens", 200, "rate", rate, "repeat", (json_int_t)repeat,
                                "n_requests", (json_int_t)requests, "slo_met_pct", met_pct));

    verdict_begin(cell, false);
    records_take(cells, cell);
}

TEST(the_repeats_of_a_load_are_pooled)
{
    json_t *study = study_of("max-load", true);
    struct records *cells = records_new();

    add_cell(cells, 5, 0, 100, 99);
    add_cell(cells, 5, 1, 100, 98);
    add_cell(cells, 5, 2, 200, 46);

    json_t *search = search_describe(study, cells);
    struct records *rows = rows_from_cells(cells, NULL);
    assert_true(json_is_null(json_object_get(search, "best")));
    assert_contains(json_get_text(search, "finding"), "At 5 requests a second, 72% did.");
    assert_near(record_number(records_at(rows, 0), FIELD_SLO_MET_PCT), 72.25, 1e-9);
    records_unref(rows);
    json_decref(search);
    records_unref(cells);
    json_decref(study);
}

TEST(a_row_does_not_pass_off_its_lucky_repeats_as_the_load)
{
    struct records *cells = records_new();

    add_cell(cells, 5, 0, 100, 100);
    add_cell(cells, 5, 1, 100, 20);
    record_set_number(records_at(cells, 0), FIELD_TTFT_P50_MS, 80);
    verdict_raise(records_at(cells, 1), FLAG_OVERLOADED, "it grew");
    verdict_conclude(records_at(cells, 1), STATUS_OVERLOADED, "it grew");

    struct records *rows = rows_from_cells(cells, NULL);
    const struct record *row = records_at(rows, 0);
    assert_near(record_number(row, FIELD_SLO_MET_PCT), 60, 1e-9);
    assert_true(record_is_set(row, FIELD_TTFT_P50_MS) && !record_known(row, FIELD_TTFT_P50_MS));
    assert_true(json_list_has(record_json(row, FIELD_FLAGS), "overloaded"));
    records_unref(rows);
    records_unref(cells);
}

TEST(under_random_arrivals_a_narrow_pass_below_a_miss_is_not_named)
{
    json_t *study = study_of("max-load", true);
    struct records *cells = records_new();

    json_put_number(study, "burstiness", 1);
    for (long long repeat = 0; repeat < 3; repeat++)
        add_cell(cells, 4.76, repeat, 100, 93);
    add_cell(cells, 5.19, 0, 100, 91);
    add_cell(cells, 5.66, 0, 100, 70);

    json_t *search = search_describe(study, cells);
    assert_contains(json_get_text(search, "finding"),
                    "is 4.76 requests a second. At 5.19 requests a second, 91% did, which is too "
                    "close to rely on. The limit lies between 4.76 and 5.66 requests a second.");
    assert_near(json_get_number(search, "range_low"), 4.76, 0);
    assert_near(json_get_number(search, "range_high"), 5.66, 0);
    json_decref(search);
    records_unref(cells);
    json_decref(study);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_highest_load_is_found_and_confirmed),
        cmocka_unit_test(noise_leaves_the_answer_within_a_tenth),
        cmocka_unit_test(a_failed_confirmation_sends_the_search_below),
        cmocka_unit_test(the_ends_of_the_range_are_said_in_words),
        cmocka_unit_test(the_least_energy_is_found_at_the_limits_or_inside_them),
        cmocka_unit_test(users_who_only_queue_are_not_more_efficient),
        cmocka_unit_test(cells_of_another_length_do_not_count),
        cmocka_unit_test(a_cell_that_cannot_be_trusted_is_no_pass),
        cmocka_unit_test(the_repeats_of_a_load_are_pooled),
        cmocka_unit_test(a_row_does_not_pass_off_its_lucky_repeats_as_the_load),
        cmocka_unit_test(under_random_arrivals_a_narrow_pass_below_a_miss_is_not_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
