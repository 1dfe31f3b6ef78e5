/* One request of a trace: the names that its values go by, and what each may be. */
#pragma once

#include "workload/replay.h"

enum replay_quantity {
    REPLAY_TIME,
    REPLAY_INPUT,
    REPLAY_OUTPUT,
    REPLAY_BLOCKS,
    REPLAY_PARENT,
    REPLAY_QUANTITIES
};

struct replay_value {
    const struct replay_name *meaning; /* NULL if the row has none */
    struct slice name, text;           /* as the file has them */
};

struct replay_row {
    struct replay_value values[REPLAY_QUANTITIES];
};

/* Returns the value that this column or key now gives, or NULL if the row has no use for it. */
struct replay_value *replay_row_claim(struct replay_row *row, struct slice name);

/* The usual name of a value that is needed and absent, or NULL. */
const char *replay_row_lacks(const struct replay_row *row);

/* Appends the row's blocks to the replay's. The offset is still the file's own time. */
bool replay_row_read(const struct replay_row *row, struct replay *replay, struct arrival *arrival,
                     struct error *error);

/* Says "name is "text"; advice". Returns false. */
bool replay_value_refuse(const struct replay_value *value, const char *advice, struct error *error);
