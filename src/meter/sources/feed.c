#include "meter/sources/feed.h"

#define READ_PATIENCE (50 * MILLISECOND)

bool feed_start(struct feed *feed, const char *const *command, struct error *error)
{
    feed->heard = clock_now();
    return child_start(&feed->child, command, error);
}

void feed_close(struct feed *feed)
{
    struct error ignored;

    child_stop(&feed->child, &ignored);
    buffer_free(&feed->output);
}

enum child_news feed_read(struct feed *feed)
{
    buffer_drop_front(&feed->output, feed->taken);
    feed->taken = 0;
    return child_read(&feed->child, READ_PATIENCE, &feed->output);
}

bool feed_next_line(struct feed *feed, bool unfinished_too, struct slice *line)
{
    struct slice rest = slice_from(buffer_slice(&feed->output), feed->taken);

    while (rest.length && (unfinished_too || rest.length > feed->longest_line ||
                           memchr(rest.data, '\n', rest.length))) {
        *line = slice_trim(slice_split(&rest, '\n'));
        feed->taken = feed->output.length - rest.length;
        if (line->length)
            return true;
    }
    return false;
}

bool feed_check_silence(const struct feed *feed, struct source *source, const char *complaint,
                        struct error *error)
{
    return !source_is_overdue(source, feed->heard) ||
           fail(error, EXIT_ENVIRONMENT, "%s", complaint);
}
