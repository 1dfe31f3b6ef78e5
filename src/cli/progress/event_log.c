#include "cli/progress/event_log.h"

#include "base/os/file.h"
#include "base/os/output.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define EVENTS_FILE ".events.jsonl"

enum { LONGEST_EVENT = 1 << 16 };

FILE *event_log_open(const char *folder)
{
    char *path = path_join(folder, EVENTS_FILE);
    char opening[OPENING_SIZE];

    if (output_read_opening(path, opening, &(struct error){0}) &&
        (!*opening || slice_starts(slice_of(opening), "{\"event\":")))
        unlink(path); /* a reader of the old one keeps it */

    FILE *log = fopen(path, "wxe");
    free(path);
    return log;
}

void event_log_add(FILE *log, struct slice line)
{
    if (log && fwrite(line.data, 1, line.length, log))
        fflush(log);
}

void event_log_close(FILE *log, const char *folder, struct slice last_line)
{
    if (!log)
        return;

    char *path = path_join(folder, EVENTS_FILE);
    event_log_add(log, last_line);
    fclose(log);
    file_replace(path, last_line, &(struct error){0});
    free(path);
}

/* As when a killed run is resumed. */
static bool is_replaced(FILE *file)
{
    struct stat status;

    return !fstat(fileno(file), &status) && !status.st_nlink;
}

json_t *event_reader_next(struct event_reader *reader)
{
    char *path = reader->file ? NULL : path_join(reader->folder, EVENTS_FILE);
    json_t *event = NULL;

    if (path)
        reader->file = fopen(path, "re");
    free(path);
    for (int c = 0; reader->file && !event && (c = getc(reader->file)) != EOF;) {
        if (c != '\n' && reader->line.length < LONGEST_EVENT)
            buffer_add_char(&reader->line, (char)c);
        if (c == '\n') {
            event = json_loads(buffer_text(&reader->line), 0, NULL);
            buffer_clear(&reader->line);
        }
    }
    if (reader->file)
        clearerr(reader->file);
    if (reader->file && !event && is_replaced(reader->file))
        event_reader_close(reader);
    return event;
}

void event_reader_close(struct event_reader *reader)
{
    if (reader->file)
        fclose(reader->file);
    buffer_free(&reader->line);
    reader->file = NULL;
}
