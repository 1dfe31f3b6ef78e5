/* One result of an imported file: a cell, and what else the file says of it. */
#pragma once

#include "base/memory.h"
#include "record/record.h"

enum { RESULT_ID_DIGITS = 16 };

/* Digests by which a result is known again: of its values, not of its bytes, so that a copy in
 * another form, or one that a spreadsheet saved, is the same result. */
struct result_ids {
    char content[RESULT_ID_DIGITS + 1];    /* of all that it says */
    char essentials[RESULT_ID_DIGITS + 1]; /* of what each form of its format says */
    char identity[RESULT_ID_DIGITS + 1];   /* no other run shares it by chance; or empty */
};

struct imported_result {
    const struct format *format;
    struct record *cell; /* only the fields that the file gives are set */
    /* Objects of values under the file's own names, of which variants are named. */
    json_t *settings;
    json_t *tie_breakers; /* only where they alone keep rows apart */
    json_t *numbers;      /* settings or measurements, as their whole column will show */
    json_t *stamp;        /* a list of values that no two runs share */
    struct result_ids ids;
};

typedef ARRAY(struct imported_result *) result_list;

/* Frees the results too, and leaves the list empty. */
void results_free(result_list *results);

void result_digest(char digest[RESULT_ID_DIGITS + 1], struct slice text);

/* Sets the ids, but for `essentials` that its format has set. It gets an identity if it has a stamp
 * or a start time. */
void result_identify(struct imported_result *result);

/* Its cell keeps the essentials and the identity, so that it is still known after a merge. */
void result_put_ids(const struct imported_result *result);
struct result_ids result_ids_of(const struct record *cell);

/* The id of the run that these results are. */
void results_run_id(const result_list *results, char id[RESULT_ID_DIGITS + 1]);
