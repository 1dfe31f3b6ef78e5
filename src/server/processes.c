#include "server/processes.h"

#include "base/file.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

enum { LARGEST_TABLE = 64 << 20 };

struct process {
    int id, parent;
};

static struct slice next_word(struct slice *line)
{
    *line = slice_trim(*line);
    return slice_split(line, ' ');
}

/* Appends " socket:[INODE] " for each listener on the port. */
static void find_sockets(const char *table, int port, struct buffer *sockets)
{
    struct buffer text = {0};
    struct error ignored;

    file_read(table, LARGEST_TABLE, &text, &ignored);
    for (struct slice rest = buffer_slice(&text); rest.length;) {
        struct slice line = slice_split(&rest, '\n'), words[10];

        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = next_word(&line);
        slice_split(&words[1], ':');
        if (slice_is(words[3], "0A") && strtol(words[1].data, NULL, 16) == port)
            buffer_printf(sockets, " socket:[%.*s] ", (int)words[9].length, words[9].data);
    }
    buffer_free(&text);
}

static bool holds_socket(int id, const struct buffer *sockets)
{
    char path[32], link[64];
    bool holds = false;

    snprintf(path, sizeof path, "/proc/%d/fd", id);

    DIR *files = opendir(path);
    for (const struct dirent *file; files && !holds && (file = readdir(files));) {
        ssize_t length = readlinkat(dirfd(files), file->d_name, link, sizeof link);

        holds = length > 8 && memmem(sockets->data, sockets->length, link, (size_t)length);
    }
    if (files)
        closedir(files);
    return holds;
}

static int parent_of(int id)
{
    struct buffer text = {0};
    struct error ignored;
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/stat", id);
    file_read(path, 4096, &text, &ignored);

    const char *name_end = strrchr(buffer_text(&text), ')'); /* then " S PARENT" */
    int parent = name_end && strlen(name_end) > 4 ? (int)strtol(name_end + 4, NULL, 10) : 0;
    buffer_free(&text);
    return parent;
}

void processes_behind_port(int port, process_ids *ids)
{
    ARRAY(struct process) others = {0};
    struct buffer sockets = {0};

    find_sockets("/proc/net/tcp", port, &sockets);
    find_sockets("/proc/net/tcp6", port, &sockets);

    DIR *all = sockets.length ? opendir("/proc") : NULL;
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        int id = (int)strtol(entry->d_name, NULL, 10);

        if (id > 0 && holds_socket(id, &sockets))
            ARRAY_PUSH(*ids, id);
        else if (id > 0)
            ARRAY_PUSH(others, (struct process){id, parent_of(id)});
    }
    for (size_t i = 0; i < ids->count; i++) /* the list grows as it is walked */
        for (size_t j = 0; j < others.count; j++)
            if (others.items[j].parent == ids->items[i])
                ARRAY_PUSH(*ids, others.items[j].id);
    if (all)
        closedir(all);
    free(others.items);
    buffer_free(&sockets);
}
