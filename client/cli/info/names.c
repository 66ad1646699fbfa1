#include "client/cli/info/names.h"

#include <phalanstery/inspect.h>

#define NAME_IN(names, index) name_in(names, sizeof(names) / sizeof(names)[0], (size_t)(index))

static const char *name_in(const char *const *names, size_t count, size_t index)
{
    return index < count && names[index] ? names[index] : "unknown";
}

const char *name_of_state(int state)
{
    static const char *const names[] = {
        [PHL_PENDING] = "pending",
        [PHL_DONE] = "done",
        [PHL_ERROR] = "error",
        [PHL_CANCELED] = "canceled",
    };
    return NAME_IN(names, state);
}

const char *name_of_phase(int phase)
{
    static const char *const names[] = {
        [PHL_WAITING] = "waiting",   [PHL_READY] = "ready", [PHL_RUNNING] = "running",
        [PHL_STOPPING] = "stopping", [PHL_ENDED] = "ended",
    };
    return NAME_IN(names, phase);
}

const char *name_of_priority(int priority)
{
    static const char *const names[] = {"low", "normal", "high"};
    return NAME_IN(names, priority - PHL_PRIORITY_LOW);
}

const char *name_of_kind(unsigned kind)
{
    static const char *const names[] = {
        [PHL_KIND_JOB] = "job",         [PHL_KIND_EXTERNAL] = "external",
        [PHL_KIND_PROMISE] = "promise", [PHL_KIND_TIMER] = "timer",
        [PHL_KIND_ALL] = "all",         [PHL_KIND_ANY] = "any",
        [PHL_KIND_STOP] = "stop",       [PHL_KIND_BUFFER] = "buffer",
        [PHL_KIND_WATCH] = "watch",     [PHL_KIND_READINESS] = "readiness",
        [PHL_KIND_IO] = "io",
    };
    return NAME_IN(names, kind);
}

const char *name_of_stand(unsigned stand)
{
    static const char *const names[] = {
        [PHL_QUEUED] = "queued",
        [PHL_GRANTED] = "granted",
        [PHL_RETIRED] = "retired",
    };
    return NAME_IN(names, stand);
}

const char *name_of_blocker(unsigned by)
{
    static const char *const names[] = {
        [PHL_BY_OUTCOME] = "outcome",
        [PHL_BY_QUEUE] = "queue",
        [PHL_BY_CHILDREN] = "children",
        [PHL_BY_PAUSE] = "pause",
    };
    return NAME_IN(names, by);
}

const char *name_of_right(unsigned right)
{
    static const char *const names[] = {
        [PHL_READ] = "read",
        [PHL_WRITE] = "write",
        [PHL_OVERWRITE] = "overwrite",
    };
    return NAME_IN(names, right);
}

const char *name_of_field_type(unsigned type)
{
    static const char *const names[] = {
        [PHL_INT] = "int",   [PHL_UINT] = "uint", [PHL_FLOAT] = "float",
        [PHL_BOOL] = "bool", [PHL_TEXT] = "text", [PHL_ARRAY] = "array",
    };
    return NAME_IN(names, type);
}
