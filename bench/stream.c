/* Memory bandwidth in the manner of McCalpin's STREAM: plain loops over three arrays of doubles, a
 * part for each thread, a barrier around each pass. It shares no code with the probe.
 * Usage: stream THREADS MIB_PER_ARRAY PASSES. Prints each loop's median GB/s as JSON. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum loop { TRIAD, DOT, LOOP_COUNT };
enum { MOST_THREADS = 1024, MOST_PASSES = 1000, PARTIAL_SUMS = 8 };

static const struct {
    const char *name;
    int arrays; /* as STREAM counts: the read that precedes a write is left out */
} loops[LOOP_COUNT] = {{"triad", 3}, {"dot", 2}};

static size_t length, passes; /* of each thread's part */
static pthread_barrier_t barrier;
static double seconds[LOOP_COUNT][MOST_PASSES];

static double meet(void)
{
    struct timespec now;

    pthread_barrier_wait(&barrier);
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void triad(double *restrict a, const double *restrict b, const double *restrict c)
{
    for (size_t i = 0, count = length; i < count; i++)
        a[i] = b[i] + 3 * c[i];
}

static double dot(const double *a, const double *b)
{
    double sums[PARTIAL_SUMS] = {0}, sum = 0;

    for (size_t i = 0, count = length; i < count; i += PARTIAL_SUMS)
        for (size_t j = 0; j < PARTIAL_SUMS; j++)
            sums[j] += a[i + j] * b[i + j];
    for (size_t j = 0; j < PARTIAL_SUMS; j++)
        sum += sums[j];
    return sum;
}

/* As OMP_PROC_BIND does for STREAM. */
static void bind_to_next_cpu(void)
{
    static atomic_size_t taken;
    cpu_set_t allowed, chosen;

    sched_getaffinity(0, sizeof allowed, &allowed);
    pthread_barrier_wait(&barrier); /* a thread inherits its maker's CPUs */

    size_t index = taken++ % (size_t)CPU_COUNT(&allowed);
    CPU_ZERO(&chosen);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && !index--)
            CPU_SET(cpu, &chosen);
    sched_setaffinity(0, sizeof chosen, &chosen);
}

static void *work(void *keeps_time)
{
    bind_to_next_cpu();

    double *a = calloc(3 * length, sizeof *a);

    if (!a)
        abort();

    double *b = a + length, *c = b + length;
    for (size_t i = 0; i < 3 * length; i++)
        a[i] = 2;
    for (size_t pass = 0; pass < passes; pass++) {
        double began = meet();
        triad(a, b, c);
        double between = meet(), sum = dot(a, b), ended = meet();

        if (sum != 16.0 * (double)length)
            abort();
        if (keeps_time) {
            seconds[TRIAD][pass] = between - began;
            seconds[DOT][pass] = ended - between;
        }
    }
    free(a);
    return NULL;
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int count, char **words)
{
    static pthread_t helpers[MOST_THREADS];
    size_t threads = count == 4 ? strtoul(words[1], NULL, 10) : 0;

    passes = threads ? strtoul(words[3], NULL, 10) : 0;
    if (!passes || passes > MOST_PASSES || threads > MOST_THREADS) {
        fputs("usage: stream THREADS MIB_PER_ARRAY PASSES\n", stderr);
        return 2;
    }
    length = (strtoul(words[2], NULL, 10) << 20) / sizeof(double) / threads;
    length -= length % PARTIAL_SUMS;
    pthread_barrier_init(&barrier, NULL, (unsigned)threads);
    for (size_t i = 1; i < threads; i++)
        if (pthread_create(&helpers[i], NULL, work, NULL))
            abort();
    work(&barrier);
    for (size_t i = 1; i < threads; i++)
        pthread_join(helpers[i], NULL);
    for (int loop = 0; loop < LOOP_COUNT; loop++) {
        double bytes = (double)(threads * length * sizeof(double)) * loops[loop].arrays;

        qsort(seconds[loop], passes, sizeof(double), by_size);
        printf("%s\"%s\": %.3f", loop ? ", " : "{", loops[loop].name,
               bytes / seconds[loop][passes / 2] / 1e9);
    }
    puts("}");
    return 0;
}
