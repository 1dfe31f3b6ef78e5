/* What is masked and what stays readable, the hashes, and what pages leave out. */
#include "base/math/random.h"
#include "base/secrets/mask.h"
#include "base/secrets/mask_hash.h"
#include "base/secrets/secret.h"
#include "report/html/anonymous.h"

#include "check.h"

/* Words are separated by | here. */
static json_t *words_of(const char *text)
{
    json_t *words = json_array();

    for (struct slice rest = slice_of(text); rest.length;)
        json_array_append_new(words, json_text(slice_split(&rest, '|')));
    return words;
}

static void assert_json(json_t *actual, json_t *expected)
{
    struct buffer a = {0}, b = {0};

    json_write(&a, actual, 0);
    json_write(&b, expected, 0);
    assert_string_equal(a.data, b.data);
    buffer_free(&a);
    buffer_free(&b);
    json_decref(actual);
    json_decref(expected);
}

static void assert_masked(const json_t *public, const char *command, const char *shown)
{
    json_t *words = words_of(command);

    assert_json(mask_command(&(struct masker){public}, words), words_of(shown ? shown : command));
    json_decref(words);
}

TEST(common_commands_stay_readable)
{
    static const char *const commands[] = {
        "vllm|serve|Qwen/Qwen3-8B|--kv_cache_dtype=fp8_e4m3|--served-model-name|a|b|-tp|2|-O3",
        "vllm|--speculative-config|{\"method\": \"mtp\", \"num_speculative_tokens\": 4}",
        "vllm|--compilation-config.cudagraph_mode=FULL|--attention-backend|FLASHINFER",
        "python3|-m|sglang.launch_server|--model-path|org/m|--moe-runner-backend|triton",
        "/opt/llama-server|-m|x.bin|-a|name|-ctk|q5_1|-ot|exps=CPU|-ts|3,1|--cache-ram|-1",
        "docker|run|--rm|--gpus|all|-p|8000:8000|-v|/a:/b|--shm-size|32g|vllm/vllm-openai:v0.9",
        "docker|run|-e|VLLM_ATTENTION_BACKEND=FLASHINFER|--ipc=host|lmsysorg/sglang:latest",
        "sh|-c|cd /srv && HF_TOKEN=\"$HF_TOKEN\" exec vllm serve org/m --port $1 > x.log 2>&1",
    };

    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_masked(NULL, commands[i], NULL);
}

TEST(what_is_not_known_is_masked)
{
    static const char *const cases[][2] = {
        {"x|--api-key|a1|b2|--port|80", "x|--api-key|***|***|--port|80"},
        {"x|--api-key|12345678|--seed=12345678", "x|--api-key|***|--seed=12345678"},
        {"curl -u me:pw", "curl -u ***"},
        {"x|/bin/serve --key a1", "x|/bin/serve --key ***"},
        {"x|--pin|1234567890123456789", "x|--pin|***"},
        {"x|--pin|1234-5678-9012-3456|--day|2026-01-31", "x|--pin|***|--day|2026-01-31"},
        {"env|HTTPS_PROXY=me:hunter2@proxy:3128", "env|HTTPS_PROXY=***@proxy:3128"},
        {"x|--download-dir|//me:hunter2@h/x", "x|--download-dir|//***@h/x"},
        {"x|--model|org/m:v1@sha256:ab|--model|org/m@main", NULL},
        {"x|--env=PAT=a1|-u|me:pw|-phunter2|--key a b", "x|--env=PAT=***|-u|***|-p***|--key ***"},
        {"sshpass|-p|pw|--|hush|aGVsbG8=", "sshpass|-p|***|--|***|***"},
        {"x|wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY|eyJh.eyJz.SflK", "x|***|***"},
        {"x|--key|-----BEGIN KEY", "x|--key|***"},
        {"x|--model|https://me:p/w@h/m?a=1&t=x&y", "x|--model|https://***@h/m?a=1&t=***&***"},
        {"x|--kv-transfer-config|{\"a\":[{\"type\":\"t\"},\"p\\\"w\"],\"kv_role\":\"both\"}",
         "x|--kv-transfer-config|{\"a\":[{\"type\":\"t\"},\"***\"],\"kv_role\":\"both\"}"},
        {"x|--hf-overrides|{'pass': 'pw'}|--hf-overrides.pass=pw",
         "x|--hf-overrides|***|--hf-overrides.pass=***"},
        {"bash|-lc|A='p w' x --key \"p w\"; curl http://h?k=v -H 'X: y'",
         "bash|-lc|A='***' x --key \"***\"; curl http://h?k=*** -H '***'"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_masked(NULL, cases[i][0], cases[i][1]);
    secret_forget_all();
}

TEST(public_names_are_shown_but_for_a_password)
{
    json_t *public = words_of("--mine|MINE|word");

    assert_masked(public, "x|word|MINE=a|--mine|b|c|--other|d",
                  "x|word|MINE=a|--mine|b|c|--other|***");
    assert_masked(public, "x|--mine=http://me:pw@h?a=b", "x|--mine=http://***@h?a=b");
    json_decref(public);
    secret_forget_all();
}

TEST(an_everyday_value_is_removed_only_after_its_name)
{
    struct buffer text = {0};

    secret_register_value(slice_of("--db-pass"), slice_of("memory"));
    secret_register_value(slice_of("A"), slice_of("pw12"));
    secret_register_value(slice_of("B"), slice_of("me:s3cret"));
    secret_register_value(slice_of("C"), slice_of("s3cret-and-more"));
    buffer_add_text(&text,
                    "out of memory; --db-pass memory, 'db_pass': ['memory'], DB_PASS=memory2; "
                    "pw12 pw123; s3cret s3cret-and-more");
    secret_hide(&text);
    assert_string_equal(text.data, "out of memory; --db-pass ***, 'db_pass': ['***'], "
                                   "DB_PASS=memory2; *** pw123; *** ***");
    assert_int_equal(secret_open_end(slice_of("x DB_PASS=mem")), strlen("DB_PASS=mem"));
    buffer_free(&text);
    secret_forget_all();
}

static bool same(const char *a, const char *b)
{
    json_t *first = json_string(a), *second = json_string(b);
    bool is_same = mask_hash_same(first, second);

    assert_int_equal(is_same, mask_hash_same(second, first));
    json_decref(first);
    json_decref(second);
    return is_same;
}

/* The masks of "hunter2" under two other salts, and of "hunter3" under the first. */
#define TWO "***#0000aaaa8d3fc2572288f52f"
#define TWO_AGAIN "***#0000bbbbc9be5f028c60f52f"
#define THREE "***#0000aaaa2a0d16ad5edefb8c"

TEST(a_hash_equals_its_value_under_any_salt)
{
    struct buffer own = {0};

    mask_hash_add(&own, slice_of("hunter2"));
    assert_true(same(own.data, TWO) && same(TWO, TWO_AGAIN) && same("a=" TWO "&b", "a=hunter2&b"));
    assert_true(same(own.data, "sha256:f52fbd32") && same(own.data, "***") &&
                same(TWO, "http://***@h"));
    assert_false(same(own.data, THREE) || same(TWO, THREE) || same("a=" TWO, "a=hunter22"));
    assert_false(same("a=" TWO "&b", "a=" TWO_AGAIN "&c") || same("--a=***", "--b=***"));
    buffer_free(&own);
}

TEST(what_was_masked_before_still_equals_its_value_when_masked_again)
{
    json_t *stored = words_of("x|-u|" TWO "|--hub|http://me:***@h|--key|***");
    json_t *real = words_of("x|-u|hunter2|--hub|http://me:pw@h|--key|a");
    json_t *again = mask_command(&(struct masker){.hashes = true}, stored);

    assert_true(mask_hash_same(again, real));
    json_string_set(json_array_get(real, 2), "hunter3");
    assert_false(mask_hash_same(again, real));
    json_decref(stored);
    json_decref(real);
    json_decref(again);
}

TEST(any_command_equals_its_masked_forms)
{
    static const char *const pieces[] = {"|", "|",  "|", "--model", "--x", "-e",  "=",      "sh",
                                         " ", "\"", "'", "{",       "}",   "://", "?",      "&",
                                         "@", "a",  "7", "\\",      ";",   "/",   "\"k\":", "-"};
    struct random random = {17};

    for (int round = 0; round < 3000; round++) {
        struct buffer text = {0};

        buffer_add_text(&text, round % 2 ? "sh|-c|" : "x|");
        for (size_t i = random_below(&random, 16); i--;)
            buffer_add_text(&text, pieces[random_below(&random, COUNT_OF(pieces))]);

        json_t *words = words_of(text.data);
        json_t *hashed = mask_command(&(struct masker){.hashes = true}, words);
        json_t *shown = mask_command(&(struct masker){0}, words);
        if (!mask_hash_same(words, hashed) || !mask_hash_same(words, shown))
            fail_msg("%s", text.data);
        json_decref(words);
        json_decref(hashed);
        json_decref(shown);
        buffer_free(&text);
        secret_forget_all();
    }
}

static void assert_anonymous(const char *results, const char *expected)
{
    json_t *value = json_loads(results, 0, NULL);

    assert_non_null(value);
    assert_json(anonymous_copy(value), json_loads(expected, 0, NULL));
    json_decref(value);
}

TEST(pages_get_no_folder)
{
    assert_anonymous(
        "[\"--x=/home/ann/m.gguf\", \"no '/Users/Ann Lee/a/b' at 5 tok/s\", \"/home/ann\","
        " \"C:\\\\Users\\\\ann\\\\m\", \"/srv/ann/bin:/usr/bin/x\", \"file:///home/ann/y\","
        " \"POST /v1/models\", \"https://example.org/a/b\", \"org/model\"]",
        "[\"--x=m.gguf\", \"no 'b' at 5 tok/s\", \"~\", \"m\", \"bin:/usr/bin/x\","
        " \"file:y\", \"POST /v1/models\", \"https://example.org/a/b\", \"org/model\"]");
    assert_anonymous("[{\"model\": \"/a/m\"}, {\"model\": \"/b/m\"}, {\"model\": \"/a/m\"}]",
                     "[{\"model\": \"m\"}, {\"model\": \"m (2)\"}, {\"model\": \"m\"}]");
}

TEST(pages_get_no_host_and_keep_other_words)
{
    assert_anonymous(
        "{\"host\": \"server\", \"hardware\": \"server\", \"notes\": \"the server ran on server\","
        " \"study\": {\"base_url\": \"http://***@gpu1.lab:80/v1\", \"metrics_url\": "
        "\"http://localhost\"},"
        " \"command\": [\"--rpc\", \"10.0.0.2:1,b7:2\"], \"id\": \"b7:9400/0\"}",
        "{\"host\": \"host-1\", \"hardware\": \"server\", \"notes\": \"the server ran on host-1\","
        " \"study\": {\"base_url\": \"http://***@host-2:80/v1\", \"metrics_url\": "
        "\"http://localhost\"},"
        " \"command\": [\"--rpc\", \"host-3:1,host-4:2\"], \"id\": \"host-4:9400/0\"}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_commands_stay_readable),
        cmocka_unit_test(what_is_not_known_is_masked),
        cmocka_unit_test(public_names_are_shown_but_for_a_password),
        cmocka_unit_test(an_everyday_value_is_removed_only_after_its_name),
        cmocka_unit_test(a_hash_equals_its_value_under_any_salt),
        cmocka_unit_test(what_was_masked_before_still_equals_its_value_when_masked_again),
        cmocka_unit_test(any_command_equals_its_masked_forms),
        cmocka_unit_test(pages_get_no_folder),
        cmocka_unit_test(pages_get_no_host_and_keep_other_words),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
