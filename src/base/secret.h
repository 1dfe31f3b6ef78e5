/* Keeps keys and passwords out of results and messages, even when a server repeats them. */
#pragma once

#include "base/buffer.h"

#define SECRET_MASK "***"

/* From now on secret_hide removes this text. */
void secret_register(struct slice secret);
void secret_hide(struct buffer *text);

/* Whether a header or field of this name usually holds a credential. */
bool secret_by_name(struct slice name);
