#include "server/autopsy.h"

#include "server/symptoms.h"

#include <signal.h>
#include <stdio.h>

enum { SHORTEST_LENGTH = 256, LENGTH_STEP = 256, ESTIMATE_MARGIN_PERCENT = 2 };
enum { LINE_SIZE = 540, LEAD_IN = 240, RECENT_LINES = 50 };

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

struct clue {
    char line[LINE_SIZE];
    long long number; /* of the line, from 1; 0 for no clue */
};

struct evidence {
    const struct symptom *symptom;
    long long limit; /* 0 if it gives none */
    bool was_for_weights;
    struct clue known, exception, complaint, last;

    long long lines;
    bool is_loading_weights, is_stopping;
};

static const char *find_first(const char *line, const char *const *phrases)
{
    const char *first = NULL;

    for (const char *at; *phrases; phrases++)
        if ((at = strstr(line, *phrases)) && (!first || at < first))
            first = at;
    return first;
}

/* Whether the line calls itself less than an error before it comes to `point`. The first such word
 * decides: warnings quote errors, and SGLang raises "ValueError: Warning: ...". */
static bool is_harmless(const char *line, const char *point)
{
    const char *mild = find_first(
        line, LIST("WARN", "INFO", "DEBUG", "Warning:", "warning:", "[W ", "[W0", "[W1"));
    const char *grave = find_first(line, LIST("ERROR", "Error", "CRITICAL", "FATAL"));

    return mild && mild < point && !(grave && grave < mild);
}

/* Keeps the part around `point` of a line that is too long. */
static void keep(struct clue *clue, const struct evidence *evidence, const char *line,
                 const char *point)
{
    if (point - line > LEAD_IN && strlen(line) >= LINE_SIZE)
        for (line = point - LEAD_IN; ((unsigned char)*line & 0xC0) == 0x80;)
            line++;
    log_copy_line(line, clue->line, sizeof clue->line);
    clue->number = evidence->lines;
}

static long long limit_in(const char *text, const char *lead)
{
    const char *at = lead ? strstr(text, lead) : NULL;

    if (!at)
        return 0;
    at += strlen(lead);

    size_t length = strspn(at, "0123456789,");
    if (!at[length]) /* the rest of the digits may be in the next piece of the line */
        return 0;

    double limit = log_number((struct slice){at, length - (length && at[length - 1] == ',')});
    return limit < 1e12 ? (long long)limit : 0;
}

static void seek_symptom(struct evidence *evidence, const char *line)
{
    for (const struct symptom *symptom = symptoms; symptom->phrase; symptom++) {
        const char *at = strstr(line, symptom->phrase);

        if (!at || (!symptom->at_any_level && is_harmless(line, at)))
            continue;
        if (symptom->ailment == RECOVERED) {
            if (!evidence->is_stopping)
                *evidence = (struct evidence){0};
            return;
        }

        long long limit = limit_in(at, symptom->limit_after);
        if (evidence->symptom && symptom > evidence->symptom)
            return;
        /* Ranks may differ, and the tightest decides. */
        if (symptom == evidence->symptom && evidence->limit && (!limit || limit > evidence->limit))
            return;
        if (symptom != evidence->symptom)
            evidence->was_for_weights = false;
        evidence->was_for_weights |= evidence->is_loading_weights;
        evidence->symptom = symptom;
        evidence->limit = limit;
        keep(&evidence->known, evidence, line, at);
        return;
    }
}

/* Closing lines that follow from the cause, and the scaffolding of a traceback. */
static bool says_nothing(const char *line)
{
    return find_first(line, LIST("Engine core initialization failed", "WorkerProc initialization",
                                 "EngineDeadError", "exiting due to model loading error",
                                 "Traceback (most", "File \"", "raise ", "^^^", "[tokdyno: "));
}

static void seek_error(struct evidence *evidence, const char *line)
{
    const char *exception = find_first(
        line, LIST("Error: ", "error: ", "Exception: ", "Value error, ", "error loading model: "));
    const char *complaint = find_first(
        line, LIST("ERROR", "error", "Error", "FATAL", "fatal", "panic", "failed", "Failed"));

    if (exception && !is_harmless(line, exception))
        keep(&evidence->exception, evidence, line, exception);
    else if (complaint && !is_harmless(line, complaint))
        keep(&evidence->complaint, evidence, line, complaint);
    keep(&evidence->last, evidence, line, line);
}

static void examine(void *context, const char *line)
{
    struct evidence *evidence = context;

    if (!strcmp(line, LOG_STOPPING))
        evidence->is_stopping = true;
    if (strstr(line, "Traceback (most"))
        evidence->is_loading_weights = false;
    else if (find_first(line, LIST(", in load_model", ", in load_weights", ", in create_weights")))
        evidence->is_loading_weights = true;
    seek_symptom(evidence, line); /* even while stopping: a stop command may fetch the real log */
    if (!evidence->is_stopping && !says_nothing(line)) {
        evidence->lines++;
        seek_error(evidence, line);
    }
}

static long long *value_of(struct fit *fit, enum setting setting)
{
    return setting == LENGTH ? &fit->max_model_len : &fit->max_num_seqs;
}

static long long floor_of(enum setting setting)
{
    return setting == LENGTH ? SHORTEST_LENGTH : 1;
}

/* To `wanted` or the floor; false unless that is smaller than it was. */
static bool cut(struct autopsy *autopsy, enum setting setting, long long wanted,
                const char *shortage)
{
    long long *value = value_of(&autopsy->next, setting);

    if (wanted < floor_of(setting))
        wanted = floor_of(setting);
    if (wanted >= *value)
        return false;
    snprintf(autopsy->reason, sizeof autopsy->reason, "%s for %lld%s", shortage, *value,
             setting == LENGTH ? "" : " sequences");
    *value = wanted;
    return true;
}

static bool cut_by_half(struct autopsy *autopsy, enum setting setting, const char *shortage)
{
    long long half = *value_of(&autopsy->next, setting) / 2;

    return (setting != LENGTH || half >= autopsy->next.needed_length) &&
           cut(autopsy, setting, half, shortage);
}

static void halve(struct autopsy *autopsy, enum setting first, const char *shortage)
{
    if (!cut_by_half(autopsy, first, shortage))
        cut_by_half(autopsy, first == LENGTH ? SEQUENCES : LENGTH, shortage);
}

/* The free memory differs a little from one start to the next. */
static long long a_little_under(long long length)
{
    return length * (100 - ESTIMATE_MARGIN_PERCENT) / 100 / LENGTH_STEP * LENGTH_STEP;
}

static void prescribe(const struct evidence *evidence, struct autopsy *autopsy)
{
    const struct symptom *symptom = evidence->symptom;
    long long limit = evidence->limit;

    autopsy->out_of_memory = symptom->ailment != BAD_SETTINGS && symptom->ailment != OVER_LIMIT;
    if (symptom->ailment == OVER_LIMIT) {
        if (limit >= floor_of(symptom->setting))
            cut(autopsy, symptom->setting, limit, symptom->shortage);
    } else if (symptom->ailment == SHORT_OF_ROOM ||
               (symptom->ailment == FAILED_ALLOCATION && !evidence->was_for_weights)) {
        if (!limit || !cut(autopsy, symptom->setting, a_little_under(limit), symptom->shortage))
            halve(autopsy, symptom->setting, symptom->shortage);
    }
}

/* An exception says more than the complaints that follow it closely. */
static const char *telling_line(const struct evidence *evidence)
{
    if (evidence->exception.number &&
        evidence->complaint.number - evidence->exception.number < RECENT_LINES)
        return evidence->exception.line;
    return evidence->complaint.number ? evidence->complaint.line : evidence->last.line;
}

/* Shells and containers turn the signal into an exit code. SGLang sends it to itself after any
 * exception. */
static bool was_killed_without_cause(const struct evidence *evidence, struct ending ending)
{
    return (ending.signal == SIGKILL || ending.exit_code == 128 + SIGKILL) &&
           (!evidence->exception.number ||
            evidence->lines - evidence->exception.number >= RECENT_LINES);
}

static void describe(const char *line, struct ending ending, struct autopsy *autopsy)
{
    char how[40] = "still running";

    if (ending.signal)
        snprintf(how, sizeof how, "killed by signal %d", ending.signal);
    else if (ending.has_ended)
        snprintf(how, sizeof how, "exit code %d", ending.exit_code);
    snprintf(autopsy->line, sizeof autopsy->line, "%s (%s)", *line ? line : "no cause in the log",
             how);
}

void autopsy_read(const char *log_path, struct ending ending, struct fit tried,
                  struct autopsy *autopsy)
{
    struct evidence evidence = {0};

    *autopsy = (struct autopsy){.next = tried};
    log_each_line(log_path, examine, &evidence);
    if (evidence.symptom) {
        log_copy_line(evidence.known.line, autopsy->line, sizeof autopsy->line);
        prescribe(&evidence, autopsy);
    } else if (was_killed_without_cause(&evidence, ending)) {
        autopsy->out_of_memory = true;
        describe("probably out of memory, for which the system sends SIGKILL", ending, autopsy);
        halve(autopsy, LENGTH, "probably not enough memory");
    } else {
        describe(telling_line(&evidence), ending, autopsy);
    }
}
