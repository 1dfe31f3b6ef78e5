#include "base/text_decoder.h"

#include "base/text.h"

#define BOM "\xEF\xBB\xBF"

static enum encoding encoding_of(struct slice start)
{
    if (start.length < 2)
        return ENCODING_UTF8;

    unsigned char a = (unsigned char)start.data[0], b = (unsigned char)start.data[1];
    if ((a == 0xFF && b == 0xFE) || (a && a < 0x80 && !b))
        return ENCODING_UTF16_LE;
    if ((a == 0xFE && b == 0xFF) || (!a && b && b < 0x80))
        return ENCODING_UTF16_BE;
    return ENCODING_UTF8;
}

static void add_code_unit(struct text_decoder *decoder, uint32_t unit)
{
    uint32_t high = decoder->high_surrogate;

    if (high && unit >= 0xDC00 && unit <= 0xDFFF)
        unit = 0x10000 + ((high - 0xD800) << 10) + (unit - 0xDC00);
    else if (high)
        text_add_character(&decoder->utf8, REPLACEMENT_CHARACTER);
    decoder->high_surrogate = unit >= 0xD800 && unit < 0xDC00 ? unit : 0;
    if (!decoder->high_surrogate)
        text_add_character(&decoder->utf8, unit);
}

static void convert_encoding(struct text_decoder *decoder)
{
    const unsigned char *bytes = (const unsigned char *)decoder->raw.data;
    bool big_endian = decoder->encoding == ENCODING_UTF16_BE;
    size_t used = 0;

    if (decoder->encoding == ENCODING_UTF8) {
        buffer_add_slice(&decoder->utf8, buffer_slice(&decoder->raw));
        used = decoder->raw.length;
    }
    for (; used + 1 < decoder->raw.length; used += 2)
        add_code_unit(decoder, (uint32_t)bytes[used + !big_endian] << 8 | bytes[used + big_endian]);
    buffer_drop_front(&decoder->raw, used);
}

static void convert_line_ends(struct text_decoder *decoder, bool last, struct buffer *out)
{
    const char *text = buffer_text(&decoder->utf8);
    size_t used = 0, look_ahead = last ? 0 : strlen(BOM) - 1;

    buffer_reserve(out, decoder->utf8.length);
    while (used + look_ahead < decoder->utf8.length) {
        /* Files joined with cat have a BOM at the start of a later line too. */
        if (!decoder->within_line && !strncmp(text + used, BOM, strlen(BOM))) {
            used += strlen(BOM);
            continue;
        }
        char c = text[used++];
        if (c == '\r') {
            used += text[used] == '\n';
            c = '\n';
        }
        out->data[out->length++] = c;
        decoder->within_line = c != '\n';
    }
    out->data[out->length] = '\0';
    buffer_drop_front(&decoder->utf8, used);
}

void text_decoder_feed(struct text_decoder *decoder, struct slice bytes, bool last,
                       struct buffer *out)
{
    buffer_add_slice(&decoder->raw, bytes);
    if (!decoder->encoding && decoder->raw.length < 2 && !last)
        return;
    if (!decoder->encoding)
        decoder->encoding = encoding_of(buffer_slice(&decoder->raw));
    convert_encoding(decoder);
    convert_line_ends(decoder, last, out);
}

void text_decoder_free(struct text_decoder *decoder)
{
    buffer_free(&decoder->raw);
    buffer_free(&decoder->utf8);
}
