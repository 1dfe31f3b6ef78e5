#include "base/text_reader.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOT_TEXT "this is not a text file; save it as UTF-8 text"

static bool cannot_read(struct text_reader *reader)
{
    reader->failed = true;
    return fail(reader->error, EXIT_USAGE, "cannot read %s: %s", reader->name, strerror(errno));
}

struct text_reader text_reader_of_bytes(struct slice bytes, const char *name, struct error *error)
{
    return (struct text_reader){.name = name,
                                .size = bytes.length,
                                .line = 1,
                                .block = TEXT_BLOCK,
                                .error = error,
                                .fd = -1,
                                .memory = bytes};
}

struct text_reader text_reader_of_file(const char *path, struct error *error)
{
    struct text_reader reader = text_reader_of_bytes(slice_of(""), path, error);
    struct stat status;

    reader.fd = open(path, O_RDONLY | O_CLOEXEC);
    if (reader.fd < 0 || fstat(reader.fd, &status))
        cannot_read(&reader);
    else
        reader.size = S_ISREG(status.st_mode) ? (size_t)status.st_size : SIZE_MAX;
    return reader;
}

void text_reader_close(struct text_reader *reader)
{
    if (reader->fd >= 0)
        close(reader->fd);
    reader->fd = -1;
    text_decoder_free(&reader->decoder);
    buffer_free(&reader->text);
}

bool text_reader_fail(struct text_reader *reader, size_t line, const char *format, ...)
{
    char text[sizeof reader->error->text];
    va_list arguments;

    if (reader->failed)
        return false;
    reader->failed = true;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!line)
        return fail(reader->error, EXIT_USAGE, "%s: %s", reader->name, text);
    return fail(reader->error, EXIT_USAGE, "%s:%zu: %s", reader->name, line, text);
}

static struct slice read_block(struct text_reader *reader, char *room)
{
    if (reader->fd < 0) {
        struct slice block = reader->memory;

        block.length = block.length < reader->block ? block.length : reader->block;
        if (block.length)
            reader->memory = slice_from(reader->memory, block.length);
        return block;
    }
    ssize_t length = read(reader->fd, room, reader->block);
    if (length < 0)
        cannot_read(reader);
    return (struct slice){room, length < 0 ? 0 : (size_t)length};
}

/* The text stops at a NUL, which is a fault only for a caller that reads that far. */
static bool decode_block(struct text_reader *reader)
{
    char room[TEXT_BLOCK];

    if (reader->ended || reader->failed)
        return false;
    buffer_drop_front(&reader->text, reader->taken);
    reader->taken = 0;

    size_t old_length = reader->text.length;
    struct slice block = read_block(reader, room);
    text_decoder_feed(&reader->decoder, block, !block.length, &reader->text);

    size_t length = old_length + strlen(buffer_text(&reader->text) + old_length);
    reader->met_nul = length < reader->text.length;
    reader->ended = reader->met_nul || !block.length;
    reader->text.length = length;
    return !reader->failed;
}

static size_t count_lines(struct slice text)
{
    size_t count = 0;

    for (size_t i = 0; i < text.length; i++)
        count += text.data[i] == '\n';
    return count;
}

struct slice text_reader_ahead(const struct text_reader *reader)
{
    return slice_from(buffer_slice(&reader->text), reader->taken);
}

bool text_reader_extend(struct text_reader *reader)
{
    size_t old_length = text_reader_ahead(reader).length;

    while (decode_block(reader))
        if (text_reader_ahead(reader).length > old_length)
            return true;
    if (reader->met_nul)
        text_reader_fail(reader, reader->line + count_lines(text_reader_ahead(reader)), NOT_TEXT);
    return false;
}

void text_reader_take(struct text_reader *reader, size_t length)
{
    reader->line += count_lines((struct slice){text_reader_ahead(reader).data, length});
    reader->taken += length;
}

struct slice text_reader_peek(struct text_reader *reader, size_t most)
{
    while (text_reader_ahead(reader).length < most && decode_block(reader))
        continue;

    struct slice ahead = text_reader_ahead(reader);
    return (struct slice){ahead.data, ahead.length < most ? ahead.length : most};
}

bool text_reader_peek_line(struct text_reader *reader, struct slice *line)
{
    size_t length = 0;

    do {
        length += strcspn(text_reader_ahead(reader).data + length, "\n");
    } while (length == text_reader_ahead(reader).length && length <= LONGEST_RECORD &&
             text_reader_extend(reader));
    *line = (struct slice){text_reader_ahead(reader).data, length};
    if (length > LONGEST_RECORD)
        text_reader_fail(reader, reader->line,
                         "this line is longer than the limit of %d MiB; shorten or remove it",
                         LONGEST_RECORD >> 20);
    return !reader->failed && text_reader_ahead(reader).length;
}

bool text_reader_take_line(struct text_reader *reader, struct slice *line)
{
    if (!text_reader_peek_line(reader, line))
        return false;
    reader->line_was_open = line->length == text_reader_ahead(reader).length;
    reader->taken += line->length + !reader->line_was_open;
    reader->line += !reader->line_was_open;
    return true;
}

/* Space at the start of the next line stays: a tab there is an empty field. */
void text_reader_skip_blank_lines(struct text_reader *reader)
{
    for (size_t at = 0; at <= LONGEST_RECORD;) {
        if (at == text_reader_ahead(reader).length && !text_reader_extend(reader))
            return;

        char c = text_reader_ahead(reader).data[at++];
        if (!isspace((unsigned char)c))
            return;
        if (c == '\n') {
            text_reader_take(reader, at);
            at = 0;
        }
    }
}

bool text_reader_begin(struct text_reader *reader)
{
    static const struct {
        const char *start, *advice;
    } others[] = {
        {"\x1F\x8B", "this is a gzip file; unpack it with gunzip"},
        {"\x28\xB5\x2F\xFD", "this is a Zstandard file; unpack it with unzstd"},
        {"PK\x03\x04", "this is a zip file or a workbook; unpack it, or save the sheet as CSV"},
        {"PAR1\x15", "this is a Parquet file; convert it to JSON Lines or CSV"},
        {"version https://git-lfs.github.com/spec/",
         "this is a Git LFS pointer, not the data; fetch that with `git lfs pull`"},
    };
    struct slice start = text_reader_peek(reader, TEXT_BLOCK);

    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (slice_starts(start, others[i].start))
            return text_reader_fail(reader, 0, "%s", others[i].advice);
    if (reader->met_nul && start.length < TEXT_BLOCK)
        return text_reader_fail(reader, 0, NOT_TEXT);
    text_reader_skip_blank_lines(reader);
    return !reader->failed;
}
