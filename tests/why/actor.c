/*
 * usage: actor PLUGIN
 * A client that does as each line of its input says, and answers with the id of what it made, or
 * with 0. Words are separated by tabs.
 *
 *   job KERNEL [WORD...]   with after=ID, read=NAME, write=NAME, later=NAME (a lazy write),
 *                          label=TEXT, ms=N, text=TEXT and times=N
 *   read NAME, write NAME  acquire a buffer; "NAME/N" is one of its parts
 *   split NAME             into two
 *   settle ID              waits for it to stop
 *   sleep ID, finish       answer first, and then wait
 *   fence                  loads the plugin again, fenced
 *   thread                 starts one that does nothing
 *   external, watch NAME, publish NAME NAME, merge NAME, all ID..., any ID..., cancel ID
 */
#include "tests/cli/client.h"

#include <phalanstery/inspect.h>

#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WORDS_MAX = 16
};

static phl_connection *connection;
static const char *plugin;
static phl_value parts[2];

static const char *needed(const char *word)
{
    if (!word) {
        fputs("actor: a line lacks a word\n", stderr);
        exit(EXIT_FAILURE);
    }
    return word;
}

static phl_outcome outcome_with(const char *id)
{
    phl_outcome outcome;
    check(phl_outcome_open(connection, strtoull(needed(id), NULL, 16), &outcome));
    return outcome;
}

static phl_value value_named(const char *name)
{
    phl_value_spec spec = {sizeof spec, name, NULL, NULL, 128, PHL_CONSTRUCTED, 0};
    const char *slash = strrchr(needed(name), '/');
    phl_value value;
    if (slash && (slash[1] == '0' || slash[1] == '1'))
        return parts[slash[1] - '0'];
    check(phl_value_create(connection, &spec, &value));
    return value;
}

static const char *value_of(const char *word, const char *key)
{
    return strncmp(word, key, strlen(key)) == 0 ? word + strlen(key) : NULL;
}

static phl_outcome submit(char **words)
{
    phl_access accesses[WORDS_MAX];
    phl_outcome after[WORDS_MAX];
    phl_job_spec spec = {.size = sizeof spec, .accesses = accesses, .after = after};
    uint32_t ms;
    char text[1024] = "";
    unsigned long times = 1;
    check(phl_kernel_find(connection, *words, &spec.kernel));
    for (const char *value; *++words;) {
        if ((value = value_of(*words, "after="))) {
            after[spec.after_count++] = outcome_with(value);
        } else if ((value = value_of(*words, "read="))) {
            accesses[spec.access_count++] = phl_read(value_named(value));
        } else if ((value = value_of(*words, "write="))) {
            accesses[spec.access_count++] = phl_write(value_named(value));
        } else if ((value = value_of(*words, "later="))) {
            accesses[spec.access_count++] = phl_use(value_named(value), PHL_WRITE | PHL_LAZY);
        } else if ((value = value_of(*words, "label="))) {
            spec.label = value;
        } else if ((value = value_of(*words, "times="))) {
            times = strtoul(value, NULL, 10);
        } else if ((value = value_of(*words, "ms="))) {
            ms = (uint32_t)strtoul(value, NULL, 10);
            spec.args = &ms, spec.args_size = sizeof ms;
        } else {
            snprintf(text, sizeof text, "%s", *words + strlen("text="));
            spec.args = text, spec.args_size = sizeof text;
        }
    }
    phl_outcome outcome = {0};
    while (times-- > 0) {
        check(phl_submit(connection, &spec, &outcome));
        if (spec.after_count > 0) /* each further one comes after the last */
            after[0] = outcome;
    }
    return outcome;
}

static phl_outcome combine(char **words, bool any)
{
    phl_outcome members[WORDS_MAX];
    phl_outcome outcome;
    size_t count = 0;
    for (; words[count]; count++)
        members[count] = outcome_with(words[count]);
    check((any ? phl_any : phl_all)(connection, members, count, &outcome));
    return outcome;
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static phl_outcome make(const char *verb, char **words)
{
    static const phl_range halves[] = {{0, 64}, {64, 64}};
    phl_outcome outcome = {0};
    phl_buffer buffer;
    pthread_t thread;
    if (strcmp(verb, "job") == 0)
        outcome = submit(words);
    else if (strcmp(verb, "all") == 0 || strcmp(verb, "any") == 0)
        outcome = combine(words, verb[1] == 'n');
    else if (strcmp(verb, "external") == 0)
        check(phl_external_new(connection, &outcome));
    else if (strcmp(verb, "watch") == 0)
        check(phl_watch(connection, words[0], PHL_NEXT, &outcome));
    else if (strcmp(verb, "publish") == 0)
        check(phl_publish(value_named(words[0]), words[1], &outcome));
    else if (strcmp(verb, "read") == 0 || strcmp(verb, "write") == 0)
        check(phl_acquire(value_named(words[0]), *verb == 'r' ? PHL_READ : PHL_WRITE, &buffer,
                          &outcome));
    else if (strcmp(verb, "split") == 0)
        check(phl_value_split(value_named(words[0]), halves, 2, parts, &outcome));
    else if (strcmp(verb, "merge") == 0)
        check(phl_value_merge(value_named(words[0]), &outcome));
    else if (strcmp(verb, "cancel") == 0)
        check(phl_cancel(outcome_with(words[0])));
    else if (strcmp(verb, "fence") == 0)
        check(phl_plugin_load(connection, plugin, 0));
    else if (strcmp(verb, "thread") == 0)
        check(-pthread_create(&thread, NULL, idle, NULL));
    return outcome;
}

static void obey(char **words)
{
    phl_outcome outcome = make(words[0], words + 1);
    phl_id id = 0;
    if (strcmp(words[0], "settle") == 0) {
        check(phl_stopped(outcome_with(words[1]), &outcome));
        check(phl_wait(outcome, PHL_FOREVER));
    }
    if (outcome.bits)
        check(phl_outcome_id(outcome, &id));
    printf("%016" PRIx64 "\n", id);
    fflush(stdout);
    if (strcmp(words[0], "sleep") == 0)
        check(phl_wait(outcome_with(words[1]), PHL_FOREVER));
    else if (strcmp(words[0], "finish") == 0)
        check(phl_finish(connection, PHL_FOREVER, NULL));
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    check(phl_connect_with(&(phl_connect_spec){sizeof(phl_connect_spec), NULL, 1 << 21, 0},
                           &connection));
    plugin = argv[1];
    check(phl_plugin_load(connection, plugin, PHL_TRUSTED));
    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        char *words[WORDS_MAX + 1] = {0};
        char *rest;
        size_t count = 0;
        for (char *word = strtok_r(line, "\t\n", &rest); word && count < WORDS_MAX;
             word = strtok_r(NULL, "\t\n", &rest))
            words[count++] = word;
        if (count > 0)
            obey(words);
    }
    phl_disconnect(connection);
    return 0;
}
