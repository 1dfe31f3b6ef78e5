/* Text as people save it, to UTF-8 with LF line ends and no BOM. The bytes may be cut anywhere.
 * Broken UTF-8 passes through: each format mends it where it takes a string. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

enum encoding { ENCODING_UNKNOWN, ENCODING_UTF8, ENCODING_UTF16_LE, ENCODING_UTF16_BE };

/* All zeros is the start of a text. */
struct text_decoder {
    enum encoding encoding;
    struct buffer raw, utf8; /* what each of the two steps cannot decide on yet */
    uint32_t high_surrogate;
    bool within_line;
};

/* Appends to `out`. After the `last` bytes nothing is held back. */
void text_decoder_feed(struct text_decoder *decoder, struct slice bytes, bool last,
                       struct buffer *out);
void text_decoder_free(struct text_decoder *decoder);
