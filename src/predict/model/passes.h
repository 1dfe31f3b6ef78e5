/* The time of one pass through the model: a step of generation, or a prompt. */
#pragma once

#include "predict/model/answer.h"
#include "predict/model/sizes.h"

/* All in seconds. */
struct pass {
    double parts[PART_COUNT], total;
    double reading, computing; /* one device's memory at its peak; its arithmetic at work */
    double occupancy;          /* of a prompt: by how much it delays the other users */
    double stall; /* of a prompt: what it adds to a step, however many prompts share that */
};

/* Gives each of `users` of one replica its next token, or under speculation its next few. */
struct pass pass_of_step(const struct question *question, const struct sizes *sizes, double users,
                         double context);

/* One prompt alone, up to its first token. */
struct pass pass_of_prompt(const struct question *question, const struct sizes *sizes);
