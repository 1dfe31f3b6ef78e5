/* An answer in words, for the command line and the simulator alike. */
#pragma once

#include "predict/model/answer.h"

/* "weights", "KV cache", "compute", "link" and "overhead". */
extern const char *const part_names[PART_COUNT];

struct subject_words {
    const char *key;    /* in a catalogue */
    const char *phrase; /* completes "no measurement backs ..." */
};

extern const struct subject_words subject_words[SUBJECT_COUNT];

/* Why it does not fit, or is for batches only; otherwise empty. */
void words_of_fitness(const struct question *question, const struct answer *answer, char *out,
                      size_t size);

/* What no measurement backs, as a list in words; or empty. */
void words_of_unbacked(unsigned unbacked, char *out, size_t size);
