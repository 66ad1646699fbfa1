/*
 * The requests that travel by ring or by socket, in the one form that both decode into. Each runs
 * under the user's lock. An error is that of the request. A job or a buffer that is refused fails
 * through its own outcome.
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

MUST_USE struct error *admit_submit(struct session *session, struct submission *submission);
MUST_USE struct error *admit_acquire(struct session *session, uint64_t value, uint32_t mode,
                                     uint64_t buffer, uint64_t outcome);

/* `wire` is the error of a buffer, and may be NULL. */
MUST_USE struct error *admit_release(struct session *session, uint64_t bits, bool used,
                                     const Phlwire__Error *wire);

/* What is refused still takes its place in line, so a client that goes on regardless must stop. */
void admit_end_if_overrun(struct session *session);

/* An error that a client reports, beginning at that outcome. */
MUST_USE struct error *client_error(const struct outcome *origin, const Phlwire__Error *wire);
