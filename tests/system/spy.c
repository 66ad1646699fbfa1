#include "tests/system/spy.h"

#include "daemon/host/protocol/protocol.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    GLANCE_US = 50
};

static _Noreturn void lose_track(const char *what)
{
    fprintf(stderr, "spy: cannot %s\n", what);
    abort();
}

static off_t address_of(pid_t host, const char *name)
{
    char line[512];
    snprintf(line, sizeof line, "/proc/%d/maps", host);
    FILE *maps = fopen(line, "re");
    bool found = false;
    while (maps && !found && fgets(line, sizeof line, maps))
        found = strstr(line, name);
    if (!found)
        lose_track("find what the host shares");
    fclose(maps);
    return (off_t)strtoull(line, NULL, 16);
}

bool spy_open(struct spy *spy, pid_t host)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/mem", host);
    if ((spy->fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return false;
    spy->memory = address_of(host, "memfd:phalanstery-host");
    spy->records = address_of(host, "memfd:phalanstery-records");
    return true;
}

void spy_close(const struct spy *spy)
{
    close(spy->fd);
}

static void fetch(const struct spy *spy, off_t address, void *copy, size_t size)
{
    if (pread(spy->fd, copy, size, address) != (ssize_t)size)
        lose_track("read the host's memory");
}

static uint32_t word_at(const struct spy *spy, off_t address)
{
    uint32_t word;
    fetch(spy, address, &word, sizeof word);
    return word;
}

#define SHARED_WORD(spy, field)                                                                    \
    word_at(spy, (spy)->memory + (off_t)offsetof(struct host_memory, field))

uint32_t spy_count(const struct spy *spy)
{
    return SHARED_WORD(spy, queued);
}

bool spy_find(const struct spy *spy, uint64_t job, struct sighting *sighting)
{
    uint32_t end = spy_count(spy);
    for (uint32_t position = end; position-- > 0 && end - position <= QUEUE_LENGTH;) {
        struct job_record record;
        off_t number = SHARED_WORD(spy, queue[position % QUEUE_LENGTH]);
        *sighting = (struct sighting){spy->records + number * RECORD_UNIT, position};
        fetch(spy, sighting->record, &record, sizeof record);
        if (record.id == job)
            return true;
    }
    return false;
}

static bool awaits_collection(const struct spy *spy, uint32_t slot)
{
    for (uint32_t i = SHARED_WORD(spy, thread_count); i-- > 0;) {
        uint32_t at = SHARED_WORD(spy, threads[i].collected);
        for (uint32_t end = SHARED_WORD(spy, threads[i].completed); at != end; at++)
            if (SHARED_WORD(spy, threads[i].completions[at % COMPLETIONS_LENGTH]) == slot)
                return true;
    }
    return false;
}

enum seen spy_look(const struct spy *spy, struct sighting sighting)
{
    struct job_record record;
    fetch(spy, sighting.record, &record, sizeof record);
    switch (atomic_load(&record.status)) {
    case RECORD_QUEUED:
        return SHARED_WORD(spy, admitted) > sighting.position ? SEEN_ADMITTED : SEEN_QUEUED;
    case RECORD_STARTED:
        return record.result_size ? SEEN_RESULT : SEEN_STARTED;
    case RECORD_ENDED:
        return awaits_collection(spy, record.slot) ? SEEN_COMPLETED : SEEN_ENDED;
    case RECORD_REVOKED:
        return SEEN_REVOKED;
    case RECORD_INTERRUPTED:
        return SEEN_INTERRUPTED;
    case RECORD_RETURNED:
        return SEEN_RETURNED;
    default:
        lose_track("make sense of a record's status");
    }
}

static bool is_stopped(pid_t process, const char *thread)
{
    char text[512];
    snprintf(text, sizeof text, "/proc/%d/task/%s/stat", process, thread);
    FILE *file = fopen(text, "re");
    bool stopped = file && fgets(text, sizeof text, file) && strstr(text, ") T ");
    if (file)
        fclose(file);
    return stopped;
}

/* Returns how many threads there are if all of them have stopped, and else 0. */
static unsigned count_stopped(pid_t process)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *threads = opendir(path);
    if (!threads)
        lose_track("list the threads of a process");
    unsigned count = 0;
    bool are_stopped = true;
    for (const struct dirent *entry; are_stopped && (entry = readdir(threads));) {
        if (entry->d_name[0] != '.') {
            are_stopped = is_stopped(process, entry->d_name);
            count++;
        }
    }
    closedir(threads);
    return are_stopped ? count : 0;
}

/* It counts twice, since a thread may be made while the first count goes on. */
void stop_all_threads(pid_t process)
{
    if (kill(process, SIGSTOP) < 0)
        lose_track("stop a process");
    for (unsigned count; !(count = count_stopped(process)) || count != count_stopped(process);)
        usleep(GLANCE_US);
}
