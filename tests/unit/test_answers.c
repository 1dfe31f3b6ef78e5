/* Expected answers, schemas, and the log-probabilities of a real server's reply. */
#include "answers/answer.h"
#include "answers/expected.h"
#include "answers/schema.h"
#include "base/math/random.h"
#include "base/math/stats.h"

#include "check.h"

TEST(expected_answers)
{
    static const struct {
        const char *expected, *reply;
        bool is_met;
    } cases[] = {
        {"42", "6 times 7 is 42.", true},
        {"42", "42 is 6 times 7", false},
        {"1,000", "$1000.00", true},
        {"-5", "It fell to -5.", true},
        {"-5", "pages 3-5", false},
        {"-5", "a loss of -$5", true},
        {"5", "\u22125", false},
        {"0.5", "It is .5", true},
        {"5", "That is all...5", true},
        {"1000", "\\boxed{1{,}000}", true},
        {"1000000001", "1000000002", false},
        {"B", "A is wrong, so the answer is **B**.", true},
        {"A", "Answer: B", false},
        {"3", "1,2,3", true},
        {"0", "none", false},
        {"a\n#### 7", "7", true},
        {"B", "(b) Lyon", true},
        {"A", "A dog", false},
        {"New  York", "in new\nyork, I think", true},
        {"cat", "concatenate", false},
        {"STRASSE", "Straße", true},
        {"yes", "<think>yes?</think>No", false},
        {"C++", "Use C++.", true},
        {"北京", "首都是北京。", true},
        {"x", "", false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (expected_is_met(slice_of(cases[i].expected), slice_of(cases[i].reply)) !=
            cases[i].is_met)
            fail_msg("%s in %s", cases[i].expected, cases[i].reply);
}

static bool accepts(const char *schema_text, const char *value_text)
{
    json_t *parts[2];

    for (size_t i = 0; i < 2; i++) {
        char *text = memory_copy_text(i ? value_text : schema_text);

        for (char *quote; (quote = strchr(text, '\''));)
            *quote = '"';
        assert_non_null(parts[i] = json_loads(text, JSON_DECODE_ANY, NULL));
        free(text);
    }

    bool fits = schema_accepts(parts[0], parts[1]);
    json_decref(parts[0]);
    json_decref(parts[1]);
    return fits;
}

TEST(each_keyword_accepts_one_value_and_refuses_another)
{
    static const char *const cases[][3] = {
        {"{'type':'integer'}", "2.0", "2.5"},
        {"{'type':['string','null']}", "null", "1"},
        {"{'enum':[1,'a']}", "1.0", "'b'"},
        {"{'const':'a'}", "'a'", "'b'"},
        {"{'minimum':1}", "1", "0"},
        {"{'minimum':1,'exclusiveMinimum':true}", "2", "1"},
        {"{'items':[{'type':'string'}]}", "['a',1]", "[1]"},
        {"{'$ref':'#/d/a~1b%20c/0','d':{'a/b c':[{'type':'string'}]}}", "'a'", "1"},
        {"{'maximum':1}", "1", "2"},
        {"{'exclusiveMinimum':1}", "2", "1"},
        {"{'exclusiveMaximum':1}", "0", "1"},
        {"{'multipleOf':0.1}", "0.3", "0.35"},
        {"{'maxLength':2}", "'éé'", "'abc'"},
        {"{'minLength':1}", "'a'", "''"},
        {"{'items':{'type':'number'}}", "[1]", "[1,'a']"},
        {"{'prefixItems':[{}],'items':false}", "[1]", "[1,2]"},
        {"{'minItems':1,'maxItems':1}", "[1]", "[]"},
        {"{'uniqueItems':true}", "[1,2]", "[1,1]"},
        {"{'required':['a']}", "{'a':null}", "{}"},
        {"{'properties':{'a':{}},'additionalProperties':false}", "{'a':1}", "{'b':1}"},
        {"{'anyOf':[{'const':1},{'const':2}]}", "2", "3"},
        {"{'oneOf':[{'const':1}]}", "1", "2"},
        {"{'allOf':[{'minimum':1},{'maximum':2}]}", "2", "3"},
        {"{'type':'string','nullable':true}", "null", "1"},
        {"{'$defs':{'a':{'type':'array','items':{'$ref':'#/$defs/a'}}},'$ref':'#/$defs/a'}",
         "[[[]]]", "[[1]]"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (!accepts(cases[i][0], cases[i][1]) || accepts(cases[i][0], cases[i][2]))
            fail_msg("%s", cases[i][0]);
    assert_true(accepts("{'anyOf':[{'$ref':'#'},{'$ref':'#'}]}", "1")); /* and it ends */
}

TEST(a_shares_interval_holds_the_truth_about_as_often_as_it_says)
{
    struct random random = {1};
    int held = 0;

    for (int round = 0; round < 2000; round++) {
        double truth = random_unit(&random), right = 0, low = 0, high = 0;

        for (int i = 0; i < 30; i++)
            right += random_unit(&random) < truth;
        stats_share_interval(right / 30, 30, &low, &high);
        held += low <= truth && truth <= high;
    }
    assert_in_range(held, 1870, 1940);
}

TEST(a_real_replys_logprobs_are_read_and_stored)
{
    struct buffer capture = read_reference("../captures/ollama-chat-logprobs.response");
    struct check_answer answer, stored;
    struct reply reply = {0};

    reply_expect(&reply, (struct expected_reply){&chat_api, 2, .keeps_body = true});
    reply_feed(&reply, buffer_slice(&capture), 1);
    answer_read(&answer, &reply);
    assert_string_equal(answer.text, "3c");
    assert_int_equal(answer.token_count, 2);
    assert_string_equal(answer.tokens[1].alternatives[1].text, "B");
    assert_near(answer.tokens[1].chosen.logprob, -4.5435, 1e-4);
    assert_false(answer_is_greedy(&answer));

    json_t *json = answer_to_json(&answer);
    answer_from_json(&stored, json);
    assert_near(answers_compare(&answer, &stored).change_sum, 0, 1e-4);
    assert_int_equal(answers_compare(&answer, &stored).change_count, 2);
    json_decref(json);
    reply_free(&reply);
    buffer_free(&capture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expected_answers),
        cmocka_unit_test(each_keyword_accepts_one_value_and_refuses_another),
        cmocka_unit_test(a_shares_interval_holds_the_truth_about_as_often_as_it_says),
        cmocka_unit_test(a_real_replys_logprobs_are_read_and_stored),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
