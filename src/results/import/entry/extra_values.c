#include "results/import/entry/extra_values.h"

#include "base/text/decimal.h"
#include "base/text/text.h"

#include <ctype.h>
#include <fnmatch.h>

enum { LONGEST_NAME = 96 };

#define CREDENTIALS "*api_key*,*secret*,*password*,*auth_token,*access_token,hf_token,header*"

/* Words of a name. A statistic of a setting is a measurement, and a setting may have a unit. */
#define STATISTICS                                                                                 \
    "mean,median,avg,average,std,stdev,stddev,cv,p[0-9][0-9]*,peak,used,usage,measured,observed,"  \
    "achieved,actual,error,errors,failed,failures,completed"
#define SETTINGS                                                                                   \
    "size,len,length,limit,cap,num,threads,tp,pp,dp,ep,parallel,batch,ctx,context,gpus,layers,"    \
    "bits,config,setting,mode,profile,level,ratio,fraction,budget,target,timeout,slo,"             \
    "top," VERSIONS
#define QUANTITIES                                                                                 \
    "s,ms,us,ns,sec,secs,seconds,time,duration,elapsed,latency,ttft,tpot,itl,e2e,e2el,tps,speed,"  \
    "throughput,goodput,temp,temperature,power,w,watts,energy,j,wh,mb,mib,rss,util,utilization,"   \
    "utilisation,pct,percent,total,samples,score,accuracy,cost"

#define VERSIONS "version,build,git,commit,driver,release"
#define DATE_WORDS "date,datetime,timestamp,day,when,at,created,started,finished,datum"
#define RUN_WORDS "run,trial,iteration,iter,rep,repeat,repetition,replicate,round,attempt,try,job"
#define ROW_NUMBERS "id,no,nr,index,idx,row,seq,uuid,seed,*_seed,unnamed*"
#define NUMBERS_OR_NAMES "benchmark_id,experiment_id"

bool name_is_among(const char *name, const char *patterns)
{
    char pattern[LONGEST_NAME];

    for (struct slice rest = slice_of(patterns); rest.length;) {
        slice_copy(slice_split(&rest, ','), pattern, sizeof pattern);
        if (strpbrk(pattern, "*[") ? !fnmatch(pattern, name, 0)
                                   : text_is_name(slice_of(name), pattern))
            return true;
    }
    return false;
}

static bool has_word(const char *name, const char *patterns)
{
    char word[LONGEST_NAME];

    while (*name) {
        size_t length = strcspn(name, "_./");

        slice_copy((struct slice){name, length}, word, sizeof word);
        if (length && name_is_among(word, patterns))
            return true;
        name += length + (name[length] != 0);
    }
    return false;
}

/* As a spreadsheet's user may have changed it: "GPU Temp (C)" is gpu_temp_c. */
static void add_name(struct buffer *out, struct slice name)
{
    bool has_gap = false;

    for (size_t i = 0, start = out->length; i < name.length; i++) {
        unsigned char c = (unsigned char)name.data[i];

        if (!isalnum(c) && c < 0x80 && c != '.' && c != '/') {
            has_gap = out->length > start;
            continue;
        }
        buffer_add_text(out, has_gap ? "_" : "");
        buffer_add_char(out, (char)tolower(c));
        has_gap = false;
    }
}

static bool is_wanted(const struct buffer *name, struct extra_request request)
{
    if (request.knows_fields)
        FOR_EACH_FIELD (field, cell_schema)
            if (text_is_name(buffer_slice(name), field->name))
                return false;
    return name->length && !name_is_among(name->data, request.known) &&
           !name_is_among(name->data, CREDENTIALS);
}

/* 2.0 is 2 and TRUE is true, but version 0.10 is not 0.1. */
static void put_value(json_t *values, const char *name, struct slice text)
{
    struct buffer plain = {0};
    struct decimal number;

    text = slice_trim(text);
    if (entry_means_unknown(text))
        return;
    if (decimal_parse(text, &number) && !number.doubtful && !has_word(name, VERSIONS))
        text_add_number(&plain, number.value);
    else if (slice_is_any_case(text, "true") || slice_is_any_case(text, "false"))
        add_name(&plain, text);
    else
        buffer_add_slice(&plain, text);
    json_object_set_new(values, name, json_text(buffer_slice(&plain)));
    buffer_free(&plain);
}

/* A command's arguments are a setting, and other lists are measurements. */
static bool has_flags(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list) && json_is_string(json_array_get(list, i)); i++)
        if (slice_starts(slice_of(json_string_value(json_array_get(list, i))), "--"))
            return true;
    return false;
}

static void add_members(json_t *values, const char *prefix, json_t *object,
                        struct extra_request request)
{
    struct buffer name = {0}, text = {0};
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach(object, key, value)
    {
        buffer_clear(&name);
        buffer_clear(&text);
        buffer_printf(&name, "%s%s", prefix, *prefix ? "." : "");
        add_name(&name, slice_of(key));
        if (!is_wanted(&name, request))
            continue;
        if (!json_is_array(value) && !json_is_object(value))
            json_write_plain(&text, value);
        else if (request.whole_values || has_flags(value))
            json_write(&text, value, 0);
        else
            add_members(values, name.data, value, request);
        put_value(values, name.data, buffer_slice(&text));
    }
    buffer_free(&name);
    buffer_free(&text);
}

/* For each column, its name if it is wanted, or else null. */
static json_t *wanted_columns(const struct csv_row *header, struct extra_request request)
{
    json_t *names = json_array();
    struct buffer name = {0};

    for (size_t i = 0; i < header->ends.count; i++) {
        buffer_clear(&name);
        add_name(&name, csv_field(header, i));
        json_array_append_new(names, is_wanted(&name, request) ? json_text(buffer_slice(&name))
                                                               : json_null());
    }
    buffer_free(&name);
    return names;
}

json_t *extra_values(struct entry *entry, struct extra_request request)
{
    json_t *values = json_object();

    add_members(values, "", entry->object, request);
    if (entry->csv && !entry->extra_columns)
        entry->extra_columns = wanted_columns(&entry->csv->header, request);
    for (size_t i = 0; i < json_array_size(entry->extra_columns); i++) {
        const char *name = json_string_value(json_array_get(entry->extra_columns, i));

        if (name)
            put_value(values, name, csv_field(&entry->csv->row, i));
    }
    return values;
}

/* The value's shape. A number is the count of its digits, up to 9; a month or a weekday is M, a
 * word for a run R, and any other word w. */
static void add_shape(struct buffer *out, const char *value)
{
    static const char *const calendar =
        "jan,january,feb,february,mar,march,apr,april,may,jun,june,jul,july,aug,august,sep,sept,"
        "september,oct,october,nov,november,dec,december,mon,tue,wed,thu,fri,sat,sun,*day";
    char word[LONGEST_NAME];

    for (size_t length = 0; *value; value += length) {
        bool is_digit = isdigit((unsigned char)*value), is_word = isalpha((unsigned char)*value);

        for (length = 1; is_digit ? isdigit((unsigned char)value[length])
                                  : is_word && isalpha((unsigned char)value[length]);)
            length++;
        slice_copy((struct slice){value, length}, word, sizeof word);
        if (is_digit)
            buffer_add_char(out, (char)('0' + (length < 9 ? length : 9)));
        else if (is_word)
            buffer_add_text(out, name_is_among(word, calendar)    ? "M"
                                 : name_is_among(word, RUN_WORDS) ? "R"
                                                                  : "w");
        else
            buffer_add(out, *value == ',' ? " " : value, 1);
    }
}

/* 2026-01-31, 31.01.2026, 1/31/26, 20260131-120000, 31 Jan 2026, 12:30, "run 2" and the like. */
static bool is_date_or_run(const char *value)
{
    static const char *const shapes =
        "4[-/][12][-/][12]*,4.2.2*,[12][-/.][12][-/.]4*,[12]/[12]/2,[12]/[12]/2 *,2.2.2 [12]:2*,"
        "8[-_w][46]*,[12]:2,[12]:2:2*,[12]:2 w,[12][- ]M[- ][24]*,[12]. M 4*,M [12]*4*,M *M *4*,"
        "R[1-9],R[-_ #=][1-9],R #[1-9]";
    struct buffer shape = {0};
    char pattern[LONGEST_NAME];
    bool found = false;

    add_shape(&shape, value);
    for (struct slice rest = slice_of(shapes); rest.length && !found;) {
        slice_copy(slice_split(&rest, ','), pattern, sizeof pattern);
        found = !fnmatch(pattern, buffer_text(&shape), 0);
    }
    buffer_free(&shape);
    return found;
}

/* Such as run, trial_no or job_id; but a column `run` may also hold names, such as fp8. */
static bool is_run_number(const char *name, const char *value, bool is_number)
{
    bool is_id = has_word(name, "id,uuid");
    bool is_count =
        name_is_among(name, RUN_WORDS) || has_word(name, "n,no,nr,num,number,idx,index");
    bool is_digest = strlen(value) >= 8 && !value[strspn(value, "0123456789abcdefABCDEF-")];

    return strpbrk(value, "0123456789") &&
           (name_is_among(name, ROW_NUMBERS) ||
            (name_is_among(name, NUMBERS_OR_NAMES) && (is_number || is_digest)) ||
            (has_word(name, RUN_WORDS) && (is_id || (is_count && is_number))));
}

enum extra_kind extra_kind_of(const char *name, const char *value)
{
    struct decimal number;
    bool is_number = decimal_parse(slice_of(value), &number);
    bool is_quantity = isdigit((unsigned char)value[*value == '-']); /* perhaps with its unit */
    bool is_setting = has_word(name, SETTINGS) || name_is_among(name, "gpu_memory_utilization") ||
                      (name_is_among(name, "temperature") && is_number && number.value <= 2);

    if ((is_quantity && has_word(name, STATISTICS)) || is_run_number(name, value, is_number) ||
        (is_date_or_run(value) && !has_word(name, VERSIONS)))
        return EXTRA_IGNORED;
    if (is_setting)
        return EXTRA_SETTING;
    if ((has_word(name, DATE_WORDS) && strpbrk(value, "0123456789")) ||
        (is_quantity && has_word(name, QUANTITIES)))
        return EXTRA_IGNORED;
    return is_number ? EXTRA_NUMBER : EXTRA_SETTING;
}
