/* For formats that use our field names, and more. */
#pragma once

#include "results/import/formats/format.h"

/* The columns that are read beside our fields' own. */
#define OTHER_NAMES                                                                                \
    "tok_s_per_w,dtype,input_len,input_length,isl,output_len,output_length,osl,"                   \
    "avg_prompt_len,avg_input_tokens,mean_input_tokens,avg_output_len,avg_output_tokens,"          \
    "mean_output_tokens,credit,conditions_note"

/* A new cell with whatever the row has under our names. */
struct record *own_csv_cell(struct entry *entry);
