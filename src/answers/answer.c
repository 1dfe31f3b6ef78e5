#include "answers/answer.h"

#include "base/text/json.h"

#include <ctype.h>
#include <math.h>

#define SAME_LOGPROB 1e-3
#define SAME_VECTOR 1e-6

bool answer_is_greedy(const struct check_answer *answer)
{
    for (const struct answer_token *token = answer->tokens;
         token < answer->tokens + answer->token_count; token++) {
        for (size_t i = 0; i < token->alternative_count; i++)
            if (token->alternatives[i].logprob > token->chosen.logprob + SAME_LOGPROB)
                return false;
        if (token->alternative_count < 2)
            return false;
    }
    return answer->token_count;
}

static json_t *rounded(double number)
{
    return json_real(round(number * 1e5) / 1e5);
}

static void add_scored(json_t *list, const struct scored_token *token)
{
    json_array_append_new(list, json_text(slice_of(token->text)));
    json_array_append_new(list, rounded(token->logprob));
}

/* A token is a flat list of texts and log-probabilities: its own, then its alternatives'. */
json_t *answer_to_json(const struct check_answer *answer)
{
    json_t *tokens = json_array(), *vector = json_array();

    for (size_t i = 0; i < answer->token_count; i++) {
        json_t *list = json_array();

        add_scored(list, &answer->tokens[i].chosen);
        for (size_t j = 0; j < answer->tokens[i].alternative_count; j++)
            add_scored(list, &answer->tokens[i].alternatives[j]);
        json_array_append_new(tokens, list);
    }
    for (size_t i = 0; i < answer->dimensions; i++)
        json_array_append_new(vector, rounded(answer->vector[i]));
    return json_pack("{sosbsoso}", "text", json_text(slice_of(answer->text)), "cut",
                     answer->was_cut, "tokens", tokens, "vector", vector);
}

static struct scored_token scored_at(const json_t *list, size_t index)
{
    struct scored_token token = {.logprob = json_number_value(json_array_get(list, 2 * index + 1))};
    const char *text = json_string_value(json_array_get(list, 2 * index));

    slice_copy(slice_of(text ? text : ""), token.text, sizeof token.text);
    return token;
}

void answer_from_json(struct check_answer *answer, const json_t *stored)
{
    const json_t *tokens = json_object_get(stored, "tokens"),
                 *vector = json_object_get(stored, "vector");

    *answer = (struct check_answer){json_is_object(stored), json_get_bool(stored, "cut")};
    slice_copy(slice_of(json_get_text_or(stored, "text", "")), answer->text, sizeof answer->text);
    for (size_t i = 0; i < json_array_size(tokens) && i < ANSWER_TOKENS; i++) {
        struct answer_token *token = &answer->tokens[answer->token_count++];
        const json_t *list = json_array_get(tokens, i);

        token->chosen = scored_at(list, 0);
        for (size_t j = 1; j < json_array_size(list) / 2 && j <= ANSWER_ALTERNATIVES; j++)
            token->alternatives[token->alternative_count++] = scored_at(list, j);
    }
    for (size_t i = 0; i < json_array_size(vector) && i < ANSWER_DIMENSIONS; i++)
        answer->vector[answer->dimensions++] = json_number_value(json_array_get(vector, i));
}

static struct answer_difference compare_vectors(const struct check_answer *a,
                                                const struct check_answer *b)
{
    double product = 0, a_squared = 0, b_squared = 0;

    for (size_t i = 0; a->dimensions == b->dimensions && i < a->dimensions; i++) {
        product += a->vector[i] * b->vector[i];
        a_squared += a->vector[i] * a->vector[i];
        b_squared += b->vector[i] * b->vector[i];
    }

    double distance = product == 0 ? 1 : fmax(0, 1 - product / sqrt(a_squared * b_squared));
    return (struct answer_difference){distance > SAME_VECTOR, .change_sum = distance, 1};
}

/* For a text that is not among the alternatives, the lowest of them, which it cannot exceed. */
static double logprob_of(const struct answer_token *token, const char *text)
{
    double lowest = token->chosen.logprob;

    if (text && !strcmp(token->chosen.text, text))
        return lowest;
    for (size_t i = 0; i < token->alternative_count; i++) {
        if (text && !strcmp(token->alternatives[i].text, text))
            return token->alternatives[i].logprob;
        lowest = fmin(lowest, token->alternatives[i].logprob);
    }
    return lowest;
}

/* Servers spell the end of a text in their own ways, so it is taken for the runner-up. */
static double margin_over_ending(const struct answer_token *token)
{
    double next = -INFINITY;

    for (size_t i = 0; i < token->alternative_count; i++)
        if (strcmp(token->alternatives[i].text, token->chosen.text) != 0)
            next = fmax(next, token->alternatives[i].logprob);
    return isinf(next) ? 0 : token->chosen.logprob - next;
}

static struct answer_difference compare_tokens(const struct check_answer *reference,
                                               const struct check_answer *other)
{
    struct answer_difference found = {0};
    size_t at = 0;

    for (; !found.differs && at < reference->token_count && at < other->token_count; at++) {
        const struct answer_token *own = &reference->tokens[at], *theirs = &other->tokens[at];

        found.change_sum += fabs(own->chosen.logprob - logprob_of(theirs, own->chosen.text));
        found.change_count++;
        found.differs = strcmp(own->chosen.text, theirs->chosen.text) != 0;
        found.differs_at_once = found.differs && !at;
        found.margin = own->chosen.logprob - logprob_of(own, theirs->chosen.text);
    }
    if (!found.differs && at < reference->token_count && !other->was_cut)
        return (struct answer_difference){true, !at, margin_over_ending(&reference->tokens[at]),
                                          found.change_sum, found.change_count};
    return found;
}

static struct answer_difference compare_texts(const struct check_answer *reference,
                                              const struct check_answer *other)
{
    struct slice a = slice_trim(slice_of(reference->text)), b = slice_trim(slice_of(other->text));
    size_t same = 0;
    bool has_whole_word = false;

    for (; same < a.length && same < b.length && a.data[same] == b.data[same]; same++)
        has_whole_word |= isspace((unsigned char)a.data[same]) != 0;

    /* A cut answer may end in part of a character. */
    bool differs = !(same + sizeof "\ufffd" > a.length && reference->was_cut && same) &&
                   !(same + sizeof "\ufffd" > b.length && other->was_cut && same) &&
                   (same < a.length || same < b.length);
    return (struct answer_difference){differs, differs && !has_whole_word};
}

/* For an answer whose log-probabilities end before its text. Whatever it says in place of a token
 * was at most the runner-up. */
static double margin_in_text(const struct check_answer *reference, const struct check_answer *other)
{
    struct slice own = slice_of(reference->text), theirs = slice_of(other->text);

    for (size_t i = 0; i < reference->token_count; i++) {
        const char *token = reference->tokens[i].chosen.text;

        if (!slice_starts(own, token) || theirs.length < strlen(token))
            break;
        if (!slice_starts(theirs, token))
            return margin_over_ending(&reference->tokens[i]);
        own = slice_from(own, strlen(token));
        theirs = slice_from(theirs, strlen(token));
    }
    return 0;
}

struct answer_difference answers_compare(const struct check_answer *reference,
                                         const struct check_answer *other)
{
    if (reference->dimensions || other->dimensions)
        return compare_vectors(reference, other);

    struct answer_difference of_texts = compare_texts(reference, other);
    if (!reference->token_count || (!other->token_count && other->text[0]))
        return of_texts;

    /* The text is what a user gets, so log-probabilities that belong to another excuse nothing. */
    struct answer_difference found = compare_tokens(reference, other);
    if (of_texts.differs_at_once && !found.differs && found.change_count > 1)
        found = (struct answer_difference){true, true, INFINITY};
    if (of_texts.differs && !found.differs && other->token_count < reference->token_count) {
        found.differs = true;
        found.margin = margin_in_text(reference, other);
    }
    return found;
}
