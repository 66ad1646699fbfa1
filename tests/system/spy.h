/*
 * Watches jobs in the memory that a host shares with the daemon, through /proc, and changes nothing
 * there. Needs neither CMocka nor the client library.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct spy {
    int fd;
    off_t memory, records; /* their addresses in the host */
};

struct sighting {
    off_t record;
    uint32_t position; /* in the queue */
};

/* Up to SEEN_COMPLETED, in the order in which a job passes them. */
enum seen {
    SEEN_QUEUED,
    SEEN_ADMITTED,
    SEEN_STARTED,
    SEEN_RESULT, /* its record has its result, and has not ended */
    SEEN_ENDED,
    SEEN_COMPLETED, /* and not collected. After that it looks ended until its record is reused */
    SEEN_REVOKED,
    SEEN_INTERRUPTED,
    SEEN_RETURNED,
};

/* False if the system does not let a process look into its descendants. */
bool spy_open(struct spy *spy, pid_t host);
void spy_close(const struct spy *spy);

/* How many records the host has been sent. */
uint32_t spy_count(const struct spy *spy);

/* Finds the newest record of the job. False if it has none. */
bool spy_find(const struct spy *spy, uint64_t job, struct sighting *sighting);

enum seen spy_look(const struct spy *spy, struct sighting sighting);

/* Sends SIGSTOP to a process that need not be a child, and waits until each thread has stopped. */
void stop_all_threads(pid_t process);
