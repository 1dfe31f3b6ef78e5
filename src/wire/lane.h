/* Between client.c and lane.c only. */
#pragma once

#include "wire/client.h"

void lane_check_deadline(struct lane *lane, nanos now);
void lane_free(struct lane *lane);

/* Starts the loop's turn if this is its first callback. */
void client_note_waking(struct client *client, bool with_events);
