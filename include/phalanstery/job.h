/* What clients and kernels have in common: handles, states and the description of a job. */
#ifndef PHALANSTERY_JOB_H
#define PHALANSTERY_JOB_H

#include <stddef.h>
#include <stdint.h>

/*
 * Handles are copied freely and their bits mean nothing to a program. All zeros is no handle.
 * Using one after it was freed is the error -ESTALE, never undefined behaviour.
 */
typedef struct phl_kernel {
    uint64_t bits;
} phl_kernel;

typedef struct phl_value {
    uint64_t bits;
} phl_value;

typedef struct phl_outcome {
    uint64_t bits;
} phl_outcome;

/* Names an outcome, and the job behind it, to other processes. Written as 16 hex digits. */
typedef uint64_t phl_id;

/* A step's values have one type in C++, which warns of an expression that mixes two enums. */
#ifdef __cplusplus
#define PHL_INTEGERS_(...) static constexpr int __VA_ARGS__
#else
#define PHL_INTEGERS_(...)                                                                         \
    enum {                                                                                         \
        __VA_ARGS__                                                                                \
    }
#endif

/* The states of an outcome. It leaves PHL_PENDING once. */
/* clang-format off */
PHL_INTEGERS_(
    PHL_PENDING = 0,
    PHL_DONE = 1,
    PHL_ERROR = 2,
    PHL_CANCELED = 3
);
/* clang-format on */

/* What a cancel found. */
enum {
    PHL_BEFORE_START = 1, /* the kernel never runs; also for anything but a job or promise */
    PHL_AFTER_START = 2,  /* the outcome is canceled, and the job or promise is stopping */
    PHL_AFTER_END = 3,    /* no effect */
};

enum {
    PHL_RESULT_MAX = 32, /* bytes in the result of an outcome */
    PHL_NAME_MAX = 255,  /* bytes in a name, a label or a type tag */
};

/* A type tag may end in a shape, as "float64;shape=3,4" does. Comparisons of tags leave that out.
 */
#define PHL_SHAPE_MARK ";shape="

/* Durations are nanoseconds. */
#define PHL_FOREVER INT64_C(-1)
#define PHL_MS(milliseconds) (INT64_C(1000000) * (milliseconds))

/* The mode of an access: one right, at most one of the next three, and PHL_LAZY or not. */
enum {
    PHL_READ = 1,
    PHL_WRITE = 2,
    PHL_OVERWRITE = 3,
    PHL_RIGHT_MASK = 3,

    PHL_MAYBE = 1 << 2,     /* run with no data instead of failing */
    PHL_OR_CANCEL = 1 << 3, /* be canceled instead of failing */
    PHL_RECOVER = 1 << 4,   /* accept whatever bytes are there; PHL_WRITE then clears the error */

    PHL_LAZY = 1 << 5, /* start without the buffer, and claim it with phl_await_buffer() */

    PHL_REPEATED = 1 << 16, /* not for an access, but for the right of a phl_operand */
};

typedef struct phl_access {
    phl_value value;
    uint32_t mode;
    uint32_t reserved; /* zero */
} phl_access;

static inline phl_access phl_use(phl_value value, uint32_t mode)
{
    phl_access access = {value, mode, 0};
    return access;
}

static inline phl_access phl_read(phl_value value)
{
    return phl_use(value, PHL_READ);
}

static inline phl_access phl_write(phl_value value)
{
    return phl_use(value, PHL_WRITE);
}

static inline phl_access phl_overwrite(phl_value value)
{
    return phl_use(value, PHL_OVERWRITE);
}

/* Bytes of a value. */
typedef struct phl_range {
    size_t offset;
    size_t size;
} phl_range;

/* The types of argument fields. */
enum {
    PHL_INT = 1,   /* 1, 2, 4 or 8 bytes */
    PHL_UINT = 2,  /* 1, 2, 4 or 8 bytes */
    PHL_FLOAT = 3, /* 4 or 8 bytes */
    PHL_BOOL = 4,  /* one byte, 0 or 1 */
    PHL_TEXT = 5,  /* an array of char that holds a terminator */
};

enum {
    PHL_PRIORITY_LOW = -1,
    PHL_PRIORITY_NORMAL = 0,
    PHL_PRIORITY_HIGH = 1,
};

/* Flags of a job. */
enum {
    PHL_RUN_ANYWAY = 1 << 0, /* start once every dependency has stopped, however it ended */
    PHL_DETACHED = 1 << 1,   /* outlive the client and keep a record; not for children */
    PHL_NO_WAIT = 1 << 2,    /* return -EAGAIN instead of waiting at the high-water mark */
    PHL_TIMED = 1 << 3,      /* record when it runs and for how long, as for a detached job */
};

/* Everything it points to is copied before the call returns. Later versions only append. */
typedef struct phl_job_spec {
    size_t size; /* sizeof(phl_job_spec) */
    phl_kernel kernel;
    const void *args;
    size_t args_size;
    const phl_access *accesses;
    size_t access_count;
    const phl_outcome *after;
    size_t after_count;
    const char *label;    /* or NULL */
    const char *executor; /* NULL means "default", or the parent's for a child */
    int64_t timeout;      /* counted from the job's first step; 0 or PHL_FOREVER for none */
    int32_t priority;     /* a child that leaves this at normal has its parent's */
    uint32_t flags;
    uint32_t node_plus_one; /* the NUMA node that it prefers; 0 for none, or for its parent's */
    uint32_t reserved;      /* zero */
} phl_job_spec;

/*
 * PHL_JOB(kernel, parts...) builds a spec in the argument list of phl_submit() or phl_spawn().
 * The parts come in any order:
 *
 *   PHL_ARGS(object)          PHL_ARGS_AT(pointer, size)
 *   PHL_ACCESS(access, ...)   PHL_ACCESS_AT(array, count)
 *   PHL_AFTER(outcome, ...)   PHL_AFTER_AT(array, count)
 *   PHL_LABEL(text)  PHL_EXECUTOR(name)  PHL_TIMEOUT(ns)  PHL_PRIORITY(level)  PHL_FLAGS(flags)
 *   PHL_NODE(number)
 */
#define PHL_ARGS(object) PHL_ARGS_AT(&(object), sizeof(object))
#define PHL_ARGS_AT(pointer, size) PHL_SET_(args, pointer), PHL_SET_(args_size, size)
#define PHL_ACCESS_AT(array, count) PHL_SET_(accesses, array), PHL_SET_(access_count, count)
#define PHL_AFTER_AT(array, count) PHL_SET_(after, array), PHL_SET_(after_count, count)
#define PHL_LABEL(text) PHL_SET_(label, text)
#define PHL_EXECUTOR(name) PHL_SET_(executor, name)
#define PHL_TIMEOUT(nanoseconds) PHL_SET_(timeout, nanoseconds)
#define PHL_PRIORITY(level) PHL_SET_(priority, level)
#define PHL_FLAGS(bits) PHL_SET_(flags, bits)
#define PHL_NODE(number) PHL_SET_(node_plus_one, (number) + 1)

#ifndef __cplusplus

#define PHL_SET_(field, value) .field = (value)
#define PHL_LIST_(type, ...) ((const type[]){__VA_ARGS__})
#define PHL_COUNT_(type, ...) (sizeof PHL_LIST_(type, __VA_ARGS__) / sizeof(type))
#define PHL_ACCESS(...)                                                                            \
    PHL_ACCESS_AT(PHL_LIST_(phl_access, __VA_ARGS__), PHL_COUNT_(phl_access, __VA_ARGS__))
#define PHL_AFTER(...)                                                                             \
    PHL_AFTER_AT(PHL_LIST_(phl_outcome, __VA_ARGS__), PHL_COUNT_(phl_outcome, __VA_ARGS__))
#define PHL_JOB(...) (&(const phl_job_spec){.size = sizeof(phl_job_spec), .kernel = __VA_ARGS__})

#else

#include <initializer_list>

/*
 * C++ has no compound literals. These temporaries last until the end of the call instead.
 * The functions are static because one process may hold code built against several versions.
 */
namespace phl_detail
{
template <class Value, class Setter> struct part {
    Value value;
    Setter set;
};

template <class Value, class Setter>
static constexpr part<Value, Setter> make_part(Value v, Setter set)
{
    return {v, set};
}

template <class Target, class... Parts>
static constexpr Target with(Target target, const Parts &...parts)
{
    (parts.set(target, parts.value), ...);
    return target;
}

static inline auto accesses(std::initializer_list<phl_access> list)
{
    return make_part(list, [](phl_job_spec &spec, std::initializer_list<phl_access> items) {
        spec.accesses = items.begin();
        spec.access_count = items.size();
    });
}

static inline auto after(std::initializer_list<phl_outcome> list)
{
    return make_part(list, [](phl_job_spec &spec, std::initializer_list<phl_outcome> items) {
        spec.after = items.begin();
        spec.after_count = items.size();
    });
}

template <class... Parts> static phl_job_spec job(phl_kernel kernel, const Parts &...parts)
{
    phl_job_spec spec{};
    spec.size = sizeof spec;
    spec.kernel = kernel;
    return with(spec, parts...);
}

static inline const phl_job_spec *address(const phl_job_spec &spec)
{
    return &spec;
}
} // namespace phl_detail

#define PHL_SET_(field, value)                                                                     \
    phl_detail::make_part(value, [](auto &phl_target_, auto phl_value_) {                          \
        phl_target_.field = static_cast<decltype(phl_target_.field)>(phl_value_);                  \
    })
#define PHL_ACCESS(...) phl_detail::accesses({__VA_ARGS__})
#define PHL_AFTER(...) phl_detail::after({__VA_ARGS__})
#define PHL_JOB(...) phl_detail::address(phl_detail::job(__VA_ARGS__))

#endif
#endif
