/* For formats that use our field names, and more. */
#pragma once

#include "results/import/formats/format.h"

/* The names that other tables give to our fields. */
#define OTHER_COLUMNS(X)                                                                           \
    X("tok_s_per_w", FIELD_TOK_PER_J)                                                              \
    X("dtype", FIELD_QUANT)                                                                        \
    X("input_len", FIELD_INPUT_TOKENS)                                                             \
    X("input_length", FIELD_INPUT_TOKENS)                                                          \
    X("isl", FIELD_INPUT_TOKENS)                                                                   \
    X("output_len", FIELD_OUTPUT_TOKENS)                                                           \
    X("output_length", FIELD_OUTPUT_TOKENS)                                                        \
    X("osl", FIELD_OUTPUT_TOKENS)                                                                  \
    X("avg_prompt_len", FIELD_PROMPT_TOKENS_MEAN)                                                  \
    X("avg_input_tokens", FIELD_PROMPT_TOKENS_MEAN)                                                \
    X("mean_input_tokens", FIELD_PROMPT_TOKENS_MEAN)                                               \
    X("avg_output_len", FIELD_GENERATED_TOKENS_MEAN)                                               \
    X("avg_output_tokens", FIELD_GENERATED_TOKENS_MEAN)                                            \
    X("mean_output_tokens", FIELD_GENERATED_TOKENS_MEAN)

/* All the columns that are read beside a cell's own, with commas between them. */
#define WITH_COMMA(name, field) name ","
#define OTHER_NAMES OTHER_COLUMNS(WITH_COMMA) "credit,conditions_note"

/* A new cell with whatever the row has under our names. */
struct record *own_csv_cell(struct entry *entry);
