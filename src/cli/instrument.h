/* What meter, doctor and selfcheck share: the flags that choose a meter, and printing a record. */
#pragma once

#include "cli/command.h"
#include "meter/meter.h"
#include "report/instrument.h"

#define FORMAT_OPTION                                                                              \
    {                                                                                              \
        "format", OPTION_TEXT, 0, "FORMAT", "table or json", "table", .choices = "table|json",     \
                                                                      .group = "Output"            \
    }

struct power_flags {
    const json_t *power;
    struct meter_settings settings;
};

extern const struct option power_options[];

bool power_flags_take(struct arguments *arguments, struct power_flags *flags, struct error *error);

/* Appends the record in the format that the flags ask for, without secrets. */
void instrument_write(const struct arguments *arguments, const json_t *record,
                      instrument_view *view, size_t width, struct buffer *out);

/* The same, to standard output. */
bool instrument_print(const struct arguments *arguments, const json_t *record,
                      instrument_view *view, struct error *error);
