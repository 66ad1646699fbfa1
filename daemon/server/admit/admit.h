/*
 * Submit, acquire and release. A ring's record and a request on the socket decode into the same
 * form, and share all code from here on. The caller holds the user's lock.
 *
 * A returned error is that of the request. A job or a buffer that is refused fails through its own
 * outcome instead.
 */
#pragma once

#include "daemon/runtime/job/build.h"
#include "daemon/server/session/session.h"

struct submission {
    struct job_spec spec; /* all but the kernel */
    uint64_t kernel;
    uint64_t outcome;
    const struct record_access *accesses;
    const uint64_t *after;
};

/* Builds the job, enrolls its accesses and dependencies, and launches it. */
MUST_USE struct error *admit_submit(struct session *session, struct submission *submission);

/*
 * Asks for a lease on the value. `buffer` and `outcome` are the new handles; the latter may be 0.
 */
MUST_USE struct error *admit_acquire(struct session *session, uint64_t value, uint32_t mode,
                                     uint64_t buffer, uint64_t outcome);

/* Frees a handle. `wire` is an error to release a buffer with, or NULL. */
MUST_USE struct error *admit_release(struct session *session, uint64_t bits, bool used,
                                     const Phlwire__Error *wire);

/*
 * Ends the session if its user is far past a limit. A refused job still exists, to mark the epochs
 * that it would have written, so a client that goes on regardless must be stopped.
 */
void admit_end_if_far_over_limit(struct session *session);

/* Makes an error that a client has reported. It begins at the outcome `origin`. */
MUST_USE struct error *client_error(const struct outcome *origin, const Phlwire__Error *wire);
