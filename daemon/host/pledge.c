#include "daemon/host/pledge.h"

#include "daemon/host/tenant.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int pledge_canceled(phl_promise *promise)
{
    struct pledge *pledge = (struct pledge *)promise;
    uint64_t interruptions = atomic_load(tenant.interruptions);
    if (interruptions == atomic_load(&pledge->pending_at))
        return 0;
    int canceled =
        tenant_tell(&(struct note){.kind = NOTE_PROMISE_CANCELED, .promise = pledge->id});
    if (!canceled)
        atomic_store(&pledge->pending_at, interruptions);
    return canceled;
}

static int complete(phl_promise *promise, struct note *note)
{
    note->promise = ((struct pledge *)promise)->id;
    free(promise);
    return tenant_tell(note);
}

int pledge_done(phl_promise *promise, const void *result, size_t size)
{
    struct note note = {.kind = NOTE_PROMISE_DONE, .size = size};
    if (result && size <= PHL_RESULT_MAX)
        memcpy(note.bytes, result, size);
    return complete(promise, &note);
}

int pledge_fail(phl_promise *promise, int code, const char *message)
{
    struct note note = {.kind = NOTE_PROMISE_FAIL, .code = code};
    (void)snprintf(note.bytes, sizeof note.bytes, "%s", message ? message : "");
    return complete(promise, &note);
}
