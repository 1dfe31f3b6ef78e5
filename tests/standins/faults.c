/* Preloaded into tokdyno, fails one call of the C library or of SQLite. Needs glibc.
 *
 *   FAULT_LOG=FILE  gets a line for each distinct call stack, "KIND FUNCTION DEPTH HASH", and at
 *                   the end "calls KIND COUNT"; with FAULT, the stack that was struck
 *   FAULT="KIND FUNCTION DEPTH HASH"  fails the first call that has this stack
 *   FAULT_ALLOCATION_FRAMES=N  tells the program's own allocations apart by N callers alone
 *   FAULT="kill N"  sends SIGKILL in place of the Nth write
 */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum kind { ALLOCATION, READ, WRITE, STORE, KINDS };
enum { MOST_FRAMES = 64, OWN_FRAMES = 3, SEEN_SLOTS = 1 << 18, PAGE = 4096 };

static const char *const kind_names[KINDS] = {"allocation", "read", "write", "store"};
static int log_fd = -1, allocation_frames = MOST_FRAMES;
static bool is_listing;
static atomic_bool is_armed;
static atomic_long calls[KINDS];
static long fatal_write;
static struct {
    long depth;
    uint64_t hash;
} target;
static _Thread_local uintptr_t stack_base;
static _Thread_local bool is_busy, is_in_store;

static bool is_in_program(const void *address)
{
    Dl_info place, program;

    return dladdr(address, &place) &&
           dladdr((void *)getauxval(AT_ENTRY), &program) && // NOLINT(performance-no-int-to-ptr)
           place.dli_fbase == program.dli_fbase;
}

/* Addresses differ from run to run, but not their places within a page. */
__attribute__((noinline)) static uint64_t hash_stack(enum kind kind)
{
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    uint64_t hash = 1;

    if (kind == ALLOCATION && count > allocation_frames && is_in_program(frames[OWN_FRAMES]))
        count = allocation_frames;
    for (int i = 0; i < count; i++)
        hash = (hash ^ (uintptr_t)frames[i] % PAGE) * 0x100000001B3;
    return hash;
}

static bool is_new(uint64_t hash)
{
    static _Atomic uint64_t seen[SEEN_SLOTS];

    for (uint64_t slot = hash;; slot++) {
        uint64_t held = 0;

        if (atomic_compare_exchange_strong(&seen[slot % SEEN_SLOTS], &held, hash))
            return true;
        if (held == hash)
            return false;
    }
}

static void log_stack(void)
{
    void *frames[MOST_FRAMES];
    backtrace_symbols_fd(frames, backtrace(frames, MOST_FRAMES), log_fd);
}

/* Unwinding is slow, so a call is first told apart by how deep in its thread's stack it is. */
__attribute__((noinline)) static bool strikes(enum kind kind, const char *function)
{
    if (!is_armed || is_busy)
        return false;
    if (!stack_base)
        stack_base = (uintptr_t)pthread_self();

    long depth = (long)(stack_base - (uintptr_t)__builtin_frame_address(0));
    long number = ++calls[kind];
    bool is_fatal = kind == WRITE && number == fatal_write;
    if (!is_listing && !is_fatal && depth != target.depth)
        return false;

    int cause = errno;
    is_busy = true;
    uint64_t hash = hash_stack(kind);
    bool struck = (is_fatal || hash == target.hash) && atomic_exchange(&is_armed, false);
    if (is_listing && is_new(hash))
        dprintf(log_fd, "%s %s %ld %lx\n", kind_names[kind], function, depth, hash);
    if (struck)
        log_stack();
    if (is_fatal)
        raise(SIGKILL);
    is_busy = false;
    errno = cause;
    return struck;
}

__attribute__((constructor)) static void start(void)
{
    const char *log = getenv("FAULT_LOG"), *fault = getenv("FAULT");
    const char *frames = getenv("FAULT_ALLOCATION_FRAMES");
    char *end = NULL;

    unsetenv("LD_PRELOAD"); /* programs that it starts are left alone */
    log_fd = log ? open(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666) : -1;
    if (frames)
        allocation_frames = (int)strtol(frames, NULL, 10) + OWN_FRAMES;
    is_listing = !fault;
    if (fault && !strncmp(fault, "kill ", 5)) {
        fatal_write = strtol(fault + 5, NULL, 10);
    } else if (fault) {
        target.depth = strtol(strchr(strchr(fault, ' ') + 1, ' '), &end, 10);
        target.hash = strtoul(end, NULL, 16);
    }
    stack_base = (uintptr_t)__builtin_frame_address(0);
    hash_stack(READ); /* the first unwinding loads a library */
    is_armed = log_fd >= 0;
}

__attribute__((destructor)) static void finish(void)
{
    is_armed = false;
    for (int kind = 0; is_listing && kind < KINDS; kind++)
        dprintf(log_fd, "calls %s %ld\n", kind_names[kind], calls[kind]);
}

/* Declares `real`, the function that this one stands before. */
#define FIND_REAL(name)                                                                            \
    static __typeof__(name) *real;                                                                 \
    if (!real)                                                                                     \
    *(void **)&real = dlsym(RTLD_NEXT, #name)

#define FAILING(kind, type, name, parameters, arguments, cause, failure)                           \
    type name parameters                                                                           \
    {                                                                                              \
        FIND_REAL(name);                                                                           \
        return strikes(kind, #name) ? (errno = (cause), failure) : real arguments;                 \
    }

/* Pipes and event counters cannot fail as disks and networks do. */
static bool can_fail(int fd)
{
    struct stat status;
    return !fstat(fd, &status) && (S_ISREG(status.st_mode) || S_ISSOCK(status.st_mode));
}

#define FAILING_FILE(kind, name, parameters, arguments, cause)                                     \
    ssize_t name parameters                                                                        \
    {                                                                                              \
        FIND_REAL(name);                                                                           \
        return can_fail(fd) && strikes(kind, #name) ? (errno = (cause), -1) : real arguments;      \
    }

/* What SQLite calls of itself is left alone: it fails there through memory and files. */
#define FAILING_STORE(type, name, parameters, arguments, failure)                                  \
    type name parameters                                                                           \
    {                                                                                              \
        FIND_REAL(name);                                                                           \
        bool was_in_store = is_in_store;                                                           \
        if (!was_in_store && strikes(STORE, #name))                                                \
            return failure;                                                                        \
        is_in_store = true;                                                                        \
        type result = real arguments;                                                              \
        is_in_store = was_in_store;                                                                \
        return result;                                                                             \
    }

/* The streams of stdio call the kernel from inside the C library, so for one call the stream gets a
 * file that truly fails. */
#define FAILING_STREAM(kind, type, name, parameters, arguments)                                    \
    type name parameters                                                                           \
    {                                                                                              \
        FIND_REAL(name);                                                                           \
        if (stream == stderr || !strikes(kind, #name))                                             \
            return real arguments;                                                                 \
        int own = dup(fileno(stream)), broken = open((kind) == READ ? "/" : "/dev/full",           \
                                                     (kind) == READ ? O_RDONLY : O_WRONLY);        \
        dup2(broken, fileno(stream));                                                              \
        type result = real arguments;                                                              \
        if ((kind) == WRITE)                                                                       \
            fflush(stream);                                                                        \
        dup2(own, fileno(stream));                                                                 \
        close(own);                                                                                \
        close(broken);                                                                             \
        return result;                                                                             \
    }

#define FAILING_OPEN(name)                                                                         \
    int name(const char *path, int flags, ...)                                                     \
    {                                                                                              \
        FIND_REAL(name);                                                                           \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;                                  \
        va_end(rest);                                                                              \
        return strikes(flags & O_ACCMODE ? WRITE : READ, #name) ? (errno = EIO, -1)                \
                                                                : real(path, flags, mode);         \
    }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
// clang-format off
FAILING(ALLOCATION, void *, malloc, (size_t size), (size), ENOMEM, NULL)
FAILING(ALLOCATION, void *, calloc, (size_t count, size_t size), (count, size), ENOMEM, NULL)
FAILING(ALLOCATION, void *, realloc, (void *old, size_t size), (old, size), ENOMEM, NULL)
FAILING(ALLOCATION, int, pthread_create,
        (pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *context),
        (thread, how, run, context), EAGAIN, EAGAIN)
FAILING(ALLOCATION, int, socket, (int family, int type, int protocol), (family, type, protocol),
        ENOBUFS, -1)

FAILING_OPEN(open)
FAILING_OPEN(open64)
FAILING(*mode == 'r' ? READ : WRITE, FILE *, fopen, (const char *path, const char *mode),
        (path, mode), EIO, NULL)

FAILING_FILE(READ, read, (int fd, void *to, size_t size), (fd, to, size), EIO)
FAILING_FILE(READ, pread, (int fd, void *to, size_t size, off_t at), (fd, to, size, at), EIO)
FAILING_FILE(READ, pread64, (int fd, void *to, size_t size, off64_t at), (fd, to, size, at),
        EIO)
FAILING_FILE(READ, recv, (int fd, void *to, size_t size, int flags), (fd, to, size, flags),
        ECONNRESET)
FAILING_FILE(READ, recvmsg, (int fd, struct msghdr *to, int flags), (fd, to, flags),
        ECONNRESET)
FAILING_STREAM(READ, size_t, fread, (void *to, size_t size, size_t count, FILE *stream),
               (to, size, count, stream))
FAILING_STREAM(READ, char *, fgets, (char *to, int size, FILE *stream), (to, size, stream))

FAILING_FILE(WRITE, write, (int fd, const void *from, size_t size), (fd, from, size), ENOSPC)
FAILING_FILE(WRITE, pwrite, (int fd, const void *from, size_t size, off_t at),
        (fd, from, size, at), ENOSPC)
FAILING_FILE(WRITE, pwrite64, (int fd, const void *from, size_t size, off64_t at),
        (fd, from, size, at), ENOSPC)
FAILING_FILE(WRITE, send, (int fd, const void *from, size_t size, int flags),
        (fd, from, size, flags), EPIPE)
FAILING_FILE(WRITE, sendmsg, (int fd, const struct msghdr *from, int flags), (fd, from, flags),
        EPIPE)
FAILING(WRITE, int, fsync, (int fd), (fd), EIO, -1)
FAILING(WRITE, int, fdatasync, (int fd), (fd), EIO, -1)
FAILING(WRITE, int, rename, (const char *from, const char *to), (from, to), EIO, -1)
FAILING(WRITE, int, unlink, (const char *path), (path), EIO, -1)
FAILING(WRITE, int, mkdir, (const char *path, mode_t mode), (path, mode), ENOSPC, -1)
FAILING_STREAM(WRITE, size_t, fwrite, (const void *from, size_t size, size_t count, FILE *stream),
               (from, size, count, stream))
FAILING_STREAM(WRITE, int, fputs, (const char *text, FILE *stream), (text, stream))
FAILING_STREAM(WRITE, int, fflush, (FILE *stream), (stream))

FAILING_STORE(int, sqlite3_open_v2, (const char *path, sqlite3 **database, int flags, const char *vfs),
              (path, database, flags, vfs), (*database = NULL, SQLITE_NOMEM))
FAILING_STORE(int, sqlite3_exec,
              (sqlite3 *database, const char *sql, int (*each)(void *, int, char **, char **),
               void *context, char **message),
              (database, sql, each, context, message), SQLITE_IOERR)
FAILING_STORE(int, sqlite3_prepare_v2,
              (sqlite3 *database, const char *sql, int size, sqlite3_stmt **out, const char **rest),
              (database, sql, size, out, rest), (*out = NULL, SQLITE_NOMEM))
FAILING_STORE(int, sqlite3_step, (sqlite3_stmt *statement), (statement), SQLITE_IOERR)
FAILING_STORE(int, sqlite3_bind_text,
              (sqlite3_stmt *statement, int at, const char *text, int size, void (*drop)(void *)),
              (statement, at, text, size, drop), SQLITE_TOOBIG)
FAILING_STORE(int, sqlite3_bind_blob64,
              (sqlite3_stmt *statement, int at, const void *blob, sqlite3_uint64 size,
               void (*drop)(void *)),
              (statement, at, blob, size, drop), SQLITE_TOOBIG)
FAILING_STORE(int, sqlite3_table_column_metadata,
              (sqlite3 *database, const char *schema, const char *table, const char *column,
               const char **type, const char **order, int *not_null, int *is_key, int *counts),
              (database, schema, table, column, type, order, not_null, is_key, counts), SQLITE_NOMEM)
FAILING_STORE(const char *, sqlite3_column_name, (sqlite3_stmt *row, int at), (row, at), NULL)
FAILING_STORE(const unsigned char *, sqlite3_column_text, (sqlite3_stmt *row, int at), (row, at), NULL)
FAILING_STORE(const void *, sqlite3_column_blob, (sqlite3_stmt *row, int at), (row, at), NULL)
// clang-format on
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
