/*
 * Kernels and the plugins that hold them. A plugin links against nothing: it exports one
 * descriptor, and reaches the daemon through the table that each step is handed.
 *
 * A function that returns int gives 0 or a negative errno unless it says otherwise. A step is one
 * call of a kernel, and `job` is valid only during it and on its thread. Buffers are numbered in
 * the order of the job's accesses.
 */
#ifndef PHALANSTERY_PLUGIN_H
#define PHALANSTERY_PLUGIN_H

#include <phalanstery/job.h>

#include <stdarg.h>

#define PHL_PLUGIN_ABI 1

/*
 * How a step ends: PHL_DONE, PHL_CANCELED, PHL_YIELD, or what a function of this type returned,
 * such as phl_return(), phl_fail() or phl_await().
 */
typedef int phl_step;
/* clang-format off */
PHL_INTEGERS_(
    PHL_YIELD = 4, /* run the next step after other ready jobs */
    PHL_WAIT = 5
);
/* clang-format on */

/* What a step is given. Use the functions below instead of these fields. */
typedef struct phl_job {
    const struct phl_api *api;
    const void *args;
    size_t args_size;
    void *state;
    phl_kernel self;
} phl_job;

/* The right to complete one external outcome. */
typedef struct phl_promise {
    const struct phl_api *api;
} phl_promise;

/* What phl_size(), phl_rows() and phl_stride() say of a buffer. It never changes. */
typedef struct phl_shape {
    size_t size, rows, stride;
} phl_shape;

typedef void phl_cleanup(phl_job *job);

struct phl_loop; /* see parallel.h */

/* Later versions only append. */
struct phl_api {
    size_t size;
    phl_id (*id)(phl_job *);
    unsigned (*worker)(phl_job *);
    int (*canceled)(phl_job *);
    phl_step (*result)(phl_job *, const void *, size_t);
    phl_step (*fail)(phl_job *, int, const char *, va_list);
    void (*log)(phl_job *, const char *, va_list);
    void (*progress)(phl_job *, uint64_t, uint64_t);

    size_t (*buffer_count)(phl_job *);
    void *(*data)(phl_job *, size_t);
    size_t (*data_size)(phl_job *, size_t);
    size_t (*rows)(phl_job *, size_t);
    size_t (*stride)(phl_job *, size_t);
    int (*resize)(phl_job *, size_t, size_t);
    int (*release)(phl_job *, size_t);
    int (*take)(phl_job *, size_t, size_t);
    int (*create)(phl_job *);
    phl_step (*await_buffer)(phl_job *, size_t);

    phl_kernel (*kernel)(phl_job *, const char *);
    int (*spawn)(phl_job *, const phl_job_spec *, phl_outcome *);
    phl_step (*await)(phl_job *, phl_outcome);
    phl_step (*join)(phl_job *);
    phl_outcome (*dependency)(phl_job *, size_t);
    int (*peek)(phl_job *, phl_outcome);
    int (*peek_result)(phl_job *, phl_outcome, void *, size_t);
    const char *(*peek_message)(phl_job *, phl_outcome);
    int (*cancel)(phl_job *, phl_outcome);
    int (*drop)(phl_job *, phl_outcome);

    int (*promise_new)(phl_job *, phl_promise **, phl_outcome *);
    int (*promise_canceled)(phl_promise *);
    int (*promise_done)(phl_promise *, const void *, size_t);
    int (*promise_fail)(phl_promise *, int, const char *);
    int (*timer_new)(phl_job *, int64_t, phl_outcome *);
    unsigned (*worker_count)(phl_job *);
    phl_step (*loop)(phl_job *, const struct phl_loop *);
    int (*is_trusted)(phl_job *);
    phl_value (*held_range)(phl_job *, size_t, size_t, size_t);
    int (*poll_buffer)(phl_job *, size_t);
    phl_step (*await_any)(phl_job *, const phl_outcome *, size_t);
    phl_id (*peek_origin)(phl_job *, phl_outcome, const char **);
    phl_step (*fail_as)(phl_job *, phl_outcome);
    int (*free_handle)(phl_job *, phl_outcome);
    int (*poll_outcome)(phl_job *, phl_outcome);
    void *(*data_and_shape)(phl_job *, size_t, phl_shape *);
    int (*set_cleanup)(phl_job *, phl_cleanup *);
};

/* The job */

/* The job's copy of its arguments, aligned for any basic type. */
static inline const void *phl_args(phl_job *job)
{
    return job->args;
}

static inline size_t phl_args_size(phl_job *job)
{
    return job->args_size;
}

/*
 * The object that PHL_STATE declared, or NULL. It lasts from step to step, and in C starts as
 * zeros. In C++ it is value-initialized before the first step, and destroyed after the cleanup
 * hook.
 */
static inline void *phl_state(phl_job *job)
{
    return job->state;
}

static inline phl_id phl_job_id(phl_job *job)
{
    return job->api->id(job);
}

/* The index of the worker that runs this step. Other threads have higher indexes. */
static inline unsigned phl_worker(phl_job *job)
{
    return job->api->worker(job);
}

/* How many workers the job's executor has now, and so how many children can run at once. */
static inline unsigned phl_worker_count(phl_job *job)
{
    return job->api->worker_count(job);
}

/* Nonzero if the job runs in the daemon's own process, and zero in a host. */
static inline int phl_is_trusted(phl_job *job)
{
    return job->api->is_trusted(job);
}

/* Nonzero once the job was canceled or timed out. Its outcome is final then: stop soon. */
static inline int phl_canceled(phl_job *job)
{
    return job->api->canceled(job);
}

/* `return phl_return(...)` ends the job as done, with up to PHL_RESULT_MAX result bytes. */
static inline phl_step phl_return(phl_job *job, const void *result, size_t size)
{
    return job->api->result(job, result, size);
}

/* `return phl_fail(...)` ends the job with an error. `code` is an errno of either sign. */
__attribute__((format(printf, 3, 4))) static inline phl_step phl_fail(phl_job *job, int code,
                                                                      const char *format, ...)
{
    va_list values;
    va_start(values, format);
    phl_step step = job->api->fail(job, code, format, values);
    va_end(values);
    return step;
}

/* Adds a line to the log of the job, or of its oldest ancestor if it is a child. */
__attribute__((format(printf, 2, 3))) static inline void phl_log(phl_job *job, const char *format,
                                                                 ...)
{
    va_list values;
    va_start(values, format);
    job->api->log(job, format, values);
    va_end(values);
}

static inline void phl_progress(phl_job *job, uint64_t done, uint64_t total)
{
    job->api->progress(job, done, total);
}

/*
 * Gives this one job a cleanup hook, which runs before any of its kernel's. Jobs without a hook are
 * faster, so this is for a kernel that seldom needs one. A later call replaces it.
 */
static inline int phl_set_cleanup(phl_job *job, phl_cleanup *cleanup)
{
    return job->api->set_cleanup(job, cleanup);
}

/* Buffers */

/* The job's accesses, and after them the values that it created. */
static inline size_t phl_buffer_count(phl_job *job)
{
    return job->api->buffer_count(job);
}

/*
 * The buffer's bytes, or NULL if it is unconstructed, denied, unclaimed, lent or released. They
 * stay in place until the job ends, or resizes, takes, lends or releases the buffer. In a host, a
 * read buffer is mapped read-only.
 */
static inline void *phl_data(phl_job *job, size_t buffer)
{
    return job->api->data(job, buffer);
}

static inline size_t phl_size(phl_job *job, size_t buffer)
{
    return job->api->data_size(job, buffer);
}

/* A buffer has phl_rows() rows of phl_size() / phl_rows() bytes. Only a tile has more than one. */
static inline size_t phl_rows(phl_job *job, size_t buffer)
{
    return job->api->rows(job, buffer);
}

/* The bytes from the start of one row to the start of the next. */
static inline size_t phl_stride(phl_job *job, size_t buffer)
{
    return job->api->stride(job, buffer);
}

/* The four above in one call, which is faster. */
static inline void *phl_data_and_shape(phl_job *job, size_t buffer, phl_shape *shape)
{
    return job->api->data_and_shape(job, buffer, shape);
}

/*
 * Constructs or resizes. Bytes that were there stay, and new ones are zeros. Call phl_data() again
 * afterwards. -EPERM for a read, and for another size where the size is fixed; -EBADF when the job
 * does not hold the buffer; -ENOSPC when the store is full.
 */
static inline int phl_resize(phl_job *job, size_t buffer, size_t size)
{
    return job->api->resize(job, buffer, size);
}

/* Ends the access now, as a success, or after the children that it was lent to. */
static inline int phl_release(phl_job *job, size_t buffer)
{
    return job->api->release(job, buffer);
}

/*
 * Moves the contents of `from` into `to` without a copy, and leaves `from` unconstructed.
 * -ENODATA if it has none, -EPROTOTYPE if their types differ, and otherwise as phl_resize().
 */
static inline int phl_take(phl_job *job, size_t from, size_t to)
{
    return job->api->take(job, from, to);
}

static inline int phl_take_and_release(phl_job *job, size_t from, size_t to)
{
    int error = phl_take(job, from, to);
    return error ? error : phl_release(job, from);
}

/*
 * Makes an unconstructed value that the job holds with PHL_WRITE, and returns the number of that
 * buffer. The value lasts until the job releases it or ends.
 */
static inline int phl_create(phl_job *job)
{
    return job->api->create(job);
}

/*
 * `return phl_await_buffer(...)` waits for a lazy buffer, or for one that was lent to children. The
 * next step holds it. The access's mode decides what a failed epoch does to the job.
 */
static inline phl_step phl_await_buffer(phl_job *job, size_t buffer)
{
    return job->api->await_buffer(job, buffer);
}

/*
 * Returns 1 if phl_await_buffer() would find that the buffer's turn has come, and 0 if not. It
 * claims nothing. -EBADF if the job does not have the buffer.
 */
static inline int phl_poll_buffer(phl_job *job, size_t buffer)
{
    return job->api->poll_buffer(job, buffer);
}

/* Children */

static inline phl_kernel phl_self(phl_job *job)
{
    return job->self;
}

/* Another kernel of this plugin, by its name without the plugin's. All zeros if there is none. */
static inline phl_kernel phl_kernel_named(phl_job *job, const char *name)
{
    return job->api->kernel(job, name);
}

/* Names one of the job's buffers in a child's access. */
static inline phl_value phl_held(size_t buffer)
{
    phl_value value = {(uint64_t)buffer + 1};
    return value;
}

/* Names one part of a partitioned value that the job holds whole. */
static inline phl_value phl_held_part(size_t buffer, size_t part)
{
    phl_value value = {((uint64_t)part + 1) << 32 | ((uint64_t)buffer + 1)};
    return value;
}

/*
 * Names `size` bytes of a buffer, until the step ends. A child waits only for the earlier ones
 * whose ranges overlap its own. It cannot resize or take its range, and may lend ranges of it.
 */
static inline phl_value phl_held_range(phl_job *job, size_t buffer, size_t offset, size_t size)
{
    return job->api->held_range(job, buffer, offset, size);
}

/*
 * Starts a child, which may run at once. A buffer that the job may change is lent by this call:
 * the job must not touch it until phl_await_buffer() brings it back. A child that is refused fails
 * like any job. The call itself fails only if no child could be made, and that fails the job when
 * it ends. `outcome` may be NULL.
 */
static inline int phl_spawn(phl_job *job, const phl_job_spec *spec, phl_outcome *outcome)
{
    return job->api->spawn(job, spec, outcome);
}

/*
 * `return phl_await(...)` runs the next step once a child has stopped or a promise was completed.
 * If that has failed, so does the job, unless a step peeks at it or drops it.
 *
 * A cancel ends the wait that the job is in, or that its current step asks for. It does not end a
 * wait that a later step asks for, so check phl_canceled() first.
 */
static inline phl_step phl_await(phl_job *job, phl_outcome outcome)
{
    return job->api->await(job, outcome);
}

/* The same for the first of several outcomes. phl_poll_outcome() then finds it. */
static inline phl_step phl_await_any(phl_job *job, const phl_outcome *outcomes, size_t count)
{
    return job->api->await_any(job, outcomes, count);
}

/* `return phl_join(job)` runs the next step once all children have stopped. */
static inline phl_step phl_join(phl_job *job)
{
    return job->api->join(job);
}

/* The outcome at `index` in the job's `after` list. All zeros past its end. */
static inline phl_outcome phl_dependency(phl_job *job, size_t index)
{
    return job->api->dependency(job, index);
}

/*
 * The state of a child, a promise or a dependency. If this or a phl_peek_*() finds a child
 * or a promise failed or canceled, that is the kernel's to handle, and no longer ends the job.
 */
static inline int phl_peek(phl_job *job, phl_outcome outcome)
{
    return job->api->peek(job, outcome);
}

/* The same state, but this excuses nothing. */
static inline int phl_poll_outcome(phl_job *job, phl_outcome outcome)
{
    return job->api->poll_outcome(job, outcome);
}

/* Copies the result and returns its size; or the error's code, -ECANCELED, -EAGAIN, -EMSGSIZE. */
static inline int phl_peek_result(phl_job *job, phl_outcome outcome, void *result, size_t size)
{
    return job->api->peek_result(job, outcome, result, size);
}

/* The message of an outcome that failed or was canceled, or NULL. It lasts one step. */
static inline const char *phl_peek_message(phl_job *job, phl_outcome outcome)
{
    return job->api->peek_message(job, outcome);
}

/*
 * Where the error or the cancel of an outcome began, or 0. Unless `kernel` is NULL, it receives the
 * name of that job's kernel or "", which lasts one step.
 */
static inline phl_id phl_peek_origin(phl_job *job, phl_outcome outcome, const char **kernel)
{
    return job->api->peek_origin(job, outcome, kernel);
}

/* `return phl_fail_as(...)` ends the job with an outcome's error or cancel, and keeps its origin.
 */
static inline phl_step phl_fail_as(phl_job *job, phl_outcome outcome)
{
    return job->api->fail_as(job, outcome);
}

/*
 * Cancels a child or a promise. Returns PHL_BEFORE_START, PHL_AFTER_START or PHL_AFTER_END.
 * A promise counts as started, so phl_await() still waits until the plugin has completed it.
 */
static inline int phl_cancel_child(phl_job *job, phl_outcome outcome)
{
    return job->api->cancel(job, outcome);
}

/*
 * Frees the handle of a child or a promise. Its failure, past or future, then does not fail the
 * job. The job's end frees the other handles.
 */
static inline int phl_drop(phl_job *job, phl_outcome outcome)
{
    return job->api->drop(job, outcome);
}

/* Like phl_drop(), but a failure that the kernel has not peeked at still fails the job. */
static inline int phl_free_handle(phl_job *job, phl_outcome outcome)
{
    return job->api->free_handle(job, outcome);
}

/* External outcomes */

/*
 * Makes an external outcome for the job or its children to wait for. The plugin owns the promise,
 * and completes it once, from any thread. It is canceled if the job is, or if the job ends first.
 *
 * An open promise does not keep its plugin loaded. The fini hook must join the plugin's threads,
 * and may complete promises. Those that are still open after it are freed.
 */
static inline int phl_promise_new(phl_job *job, phl_promise **promise, phl_outcome *outcome)
{
    return job->api->promise_new(job, promise, outcome);
}

/* Nonzero once nobody wants the work any more. The promise must still be completed. */
static inline int phl_promise_canceled(phl_promise *promise)
{
    return promise->api->promise_canceled(promise);
}

/* Both free the promise, and return -ECANCELED if a cancel came first. */
static inline int phl_promise_done(phl_promise *promise, const void *result, size_t size)
{
    return promise->api->promise_done(promise, result, size);
}

static inline int phl_promise_fail(phl_promise *promise, int code, const char *message)
{
    return promise->api->promise_fail(promise, code, message);
}

/*
 * Makes an outcome that is done after that many nanoseconds, which are not negative. The job or its
 * children wait for it as for a promise, and it is canceled as one is.
 */
static inline int phl_timer_new(phl_job *job, int64_t delay, phl_outcome *outcome)
{
    return job->api->timer_new(job, delay, outcome);
}

/* Declaring kernels. Later versions only append to these structs. */

typedef struct phl_field {
    const char *name;
    size_t offset;
    size_t size;
    uint32_t type; /* PHL_INT to PHL_TEXT; for an array, plus its elements' size times 256 */
} phl_field;

#define PHL_FIELD(args_type, member, field_type)                                                   \
    {                                                                                              \
#member, offsetof(args_type, member), sizeof(((args_type *)0)->member), field_type         \
    }

/* For a member that is an array of numbers or bools. `field_type` is that of its elements. */
#define PHL_ARRAY_FIELD(args_type, member, field_type)                                             \
    PHL_FIELD(args_type, member, PHL_ARRAY_OF_(field_type, sizeof(((args_type *)0)->member[0])))
#define PHL_ARRAY_OF_(field_type, element_size) ((uint32_t)((field_type) + 256 * (element_size)))

/* An access that a kernel expects. One operand of a kernel may stand for any number, even none. */
typedef struct phl_operand {
    const char *name;
    uint32_t right;   /* PHL_READ, PHL_WRITE or PHL_OVERWRITE, and PHL_REPEATED or not */
    const char *type; /* the tag that the value must have, or NULL for any */
} phl_operand;

/* Flags of a kernel. */
enum {
    PHL_BLOCKING = 1 << 0,   /* its steps may block, and run on threads of their own */
    PHL_CHILD_ONLY = 1 << 1, /* only kernels of its plugin may spawn it, and no client finds it */
};

typedef struct phl_kernel_def {
    const char *name;
    phl_step (*step)(phl_job *job);
    /*
     * Runs once for each job that started, after its children and before its outcome is set.
     * It does not run if the job's host has died.
     */
    void (*cleanup)(phl_job *job);
    size_t state_size;
    const char *summary;
    const phl_field *fields; /* if not NULL, a job's arguments must be `args_size` valid bytes */
    size_t field_count;
    size_t args_size;
    const phl_operand *operands; /* if not NULL, a job's accesses must match them in order */
    size_t operand_count;
    uint64_t flags;
    size_t state_alignment; /* a power of two, or 0 if that of any basic type will do */
} phl_kernel_def;

/* Flags of a plugin. */
enum {
    /* It has up to one host for each worker, and in each all its code runs on one thread. */
    PHL_SINGLE_THREADED = 1 << 0,
};

typedef struct phl_plugin_def {
    uint32_t abi;
    uint32_t size;     /* sizeof(phl_plugin_def) */
    size_t api_size;   /* sizeof(struct phl_api): an older daemon refuses a newer plugin */
    const char *name;  /* letters, digits, '_' and '-' */
    int (*init)(void); /* in each host: returns 0, or a negative errno that fails the load */
    void (*fini)(void);
    const phl_kernel_def *kernels;
    size_t kernel_size; /* sizeof(phl_kernel_def) */
    size_t kernel_count;
    size_t field_size;   /* sizeof(phl_field) */
    size_t operand_size; /* sizeof(phl_operand) */
    uint64_t flags;
} phl_plugin_def;

/*
 * PHL_PLUGIN("name", PHL_KERNEL(function, parts...), ...); defines the descriptor. The parts are:
 *
 *   PHL_STATE(type)  PHL_CLEANUP(function)  PHL_SUMMARY(text)  PHL_FLAGS(flags)
 *   PHL_FIELDS(args_type, array of phl_field)  PHL_OPERANDS(array of phl_operand)
 */
#define PHL_LENGTH_(array) (sizeof(array) / sizeof((array)[0]))
#define PHL_EXTENDED_ALIGNMENT_(alignment)                                                         \
    ((alignment) > __alignof__(long double) ? (alignment) : 0)
#define PHL_SUMMARY(text) PHL_SET_(summary, text)
#define PHL_FIELDS(args_type, array)                                                               \
    PHL_SET_(fields, array), PHL_SET_(field_count, PHL_LENGTH_(array)),                            \
        PHL_SET_(args_size, sizeof(args_type))
#define PHL_OPERANDS(array) PHL_SET_(operands, array), PHL_SET_(operand_count, PHL_LENGTH_(array))

#define PHL_KERNEL(...) PHL_KERNEL_(__VA_ARGS__, PHL_END_)
#define PHL_PLUGIN(name, ...) PHL_PLUGIN_WITH_HOOKS(name, NULL, NULL, __VA_ARGS__)
#define PHL_PLUGIN_WITH_HOOKS(name, init, fini, ...)                                               \
    PHL_PLUGIN_WITH_FLAGS(name, 0, init, fini, __VA_ARGS__)
#define PHL_PLUGIN_WITH_FLAGS(name, flags, init, fini, ...)                                        \
    PHL_KERNELS_(__VA_ARGS__)                                                                      \
    PHL_LINKAGE_ __attribute__((visibility("default")))                                            \
    const phl_plugin_def phl_plugin = {PHL_PLUGIN_ABI,                                             \
                                       sizeof(phl_plugin_def),                                     \
                                       sizeof(struct phl_api),                                     \
                                       name,                                                       \
                                       PHL_INIT_(init),                                            \
                                       PHL_FINI_(fini),                                            \
                                       phl_kernels_,                                               \
                                       sizeof(phl_kernel_def),                                     \
                                       PHL_LENGTH_(phl_kernels_),                                  \
                                       sizeof(phl_field),                                          \
                                       sizeof(phl_operand),                                        \
                                       flags}

#ifndef __cplusplus

/* A later part replaces an earlier one, as it does in C++. */
#define PHL_KERNELS_(...)                                                                          \
    _Pragma("GCC diagnostic push")                                                                 \
        _Pragma("GCC diagnostic ignored \"-Woverride-init\"") static const phl_kernel_def          \
            phl_kernels_[] = {__VA_ARGS__};                                                        \
    _Pragma("GCC diagnostic pop")
#define PHL_LINKAGE_
#define PHL_END_
#define PHL_INIT_(function) function
#define PHL_FINI_(function) function
#define PHL_STATE(type)                                                                            \
    PHL_SET_(state_size, sizeof(type)),                                                            \
        PHL_SET_(state_alignment, PHL_EXTENDED_ALIGNMENT_(__alignof__(type)))
#define PHL_CLEANUP(function) PHL_SET_(cleanup, function)
#define PHL_KERNEL_(function, ...)                                                                 \
    {                                                                                              \
        .name = #function, .step = (function), __VA_ARGS__                                         \
    }

#else

#include <cerrno>
#include <exception>
#include <new>
#include <system_error>
#include <type_traits>

/* No exception crosses into the daemon. One that leaves a step becomes the job's error. */
namespace phl_detail
{
template <class Body, class Fail> static int guarded(Body body, Fail fail) noexcept
{
    try {
        return body();
    } catch (const std::bad_alloc &error) {
        return fail(ENOMEM, error.what());
    } catch (const std::system_error &error) {
        const std::error_condition condition = error.code().default_error_condition();
        const bool is_errno = condition.category() == std::generic_category();
        return fail(is_errno ? condition.value() : EIO, error.what());
    } catch (const std::exception &error) {
        return fail(EIO, error.what());
    } catch (...) {
        return fail(EIO, "the kernel threw something that is no std::exception");
    }
}

template <phl_step (*Step)(phl_job *)> static phl_step guarded_step(phl_job *job) noexcept
{
    return guarded([=] { return Step(job); },
                   [=](int code, const char *what) { return phl_fail(job, code, "%s", what); });
}

/* The job keeps an error that it already has, so the log tells of this one too. */
template <void (*Cleanup)(phl_job *)> static void guarded_cleanup(phl_job *job) noexcept
{
    guarded([=] { return Cleanup(job), 0; },
            [=](int code, const char *what) {
                phl_log(job, "the job's cleanup threw: %s", what);
                return phl_fail(job, code, "%s", what);
            });
}

template <class Result> static Result guarded_hook(Result (*hook)()) noexcept
{
    try {
        return hook ? hook() : Result();
    } catch (...) {
        return static_cast<Result>(-EIO);
    }
}

/* A state block holds this, so that a state may be an array. */
template <class State> struct state_object {
    State value;
};

/* A state that needs a constructor or a destructor is followed by a byte that says if it lives. */
template <class State>
static constexpr bool is_managed =
    !std::is_trivially_default_constructible_v<State> || !std::is_trivially_destructible_v<State>;

constexpr unsigned char state_lives = 0x9d;

template <class State> static unsigned char &state_mark(phl_job *job)
{
    return static_cast<unsigned char *>(phl_state(job))[sizeof(State)];
}

template <class State> static phl_step construct(phl_job *job)
{
    ::new (phl_state(job)) state_object<State>();
    state_mark<State>(job) = state_lives;
    return PHL_DONE;
}

/* The daemon looks for overruns only behind the mark, so this looks at the mark itself. */
template <class State, phl_step (*Step)(phl_job *)>
static phl_step construct_and_step(phl_job *job) noexcept
{
    if (!state_mark<State>(job) && guarded_step<construct<State>>(job) != PHL_DONE)
        return PHL_ERROR;
    const phl_step step = guarded_step<Step>(job);
    if (state_mark<State>(job) == state_lives)
        return step;
    state_mark<State>(job) = state_lives;
    return phl_fail(job, EFAULT, "the kernel ran past the end of its state block");
}

template <class State> static void destroy(phl_job *job)
{
    std::launder(static_cast<state_object<State> *>(phl_state(job)))->~state_object();
}

/* If the constructor threw, the kernel never ran, and the hook would find no object. */
template <class State, void (*Cleanup)(phl_job *)>
static void clean_up_and_destroy(phl_job *job) noexcept
{
    if (state_mark<State>(job)) {
        guarded_cleanup<Cleanup>(job);
        guarded_cleanup<destroy<State>>(job);
    }
}

static inline void no_cleanup(phl_job * /*job*/)
{
}

/* The values of the parts PHL_STATE and PHL_CLEANUP. Only their types matter. */
template <class State> struct state_tag {
};

template <void (*Cleanup)(phl_job *)> struct cleanup_tag {
};

template <class State> static constexpr auto state_part()
{
    static_assert(std::is_default_constructible_v<state_object<State>>,
                  "the type in PHL_STATE needs a default constructor and a destructor");
    return make_part(state_tag<State>{}, [](phl_kernel_def &def, state_tag<State>) {
        def.state_size = sizeof(State) + is_managed<State>;
        def.state_alignment = PHL_EXTENDED_ALIGNMENT_(alignof(State));
    });
}

template <void (*Cleanup)(phl_job *)> static constexpr auto cleanup_part()
{
    return make_part(cleanup_tag<Cleanup>{}, [](phl_kernel_def &def, cleanup_tag<Cleanup>) {
        def.cleanup = &guarded_cleanup<Cleanup>;
    });
}

/* Adding up a kernel's parts finds the last state and the last hook among them. */
template <class State, void (*Cleanup)(phl_job *)> struct chosen {
};

template <class State, void (*Cleanup)(phl_job *), class Part>
static constexpr chosen<State, Cleanup> operator+(chosen<State, Cleanup>, const Part &)
{
    return {};
}

template <class Old, void (*Cleanup)(phl_job *), class State, class Setter>
static constexpr chosen<State, Cleanup> operator+(chosen<Old, Cleanup>,
                                                  const part<state_tag<State>, Setter> &)
{
    return {};
}

template <class State, void (*Old)(phl_job *), void (*Cleanup)(phl_job *), class Setter>
static constexpr chosen<State, Cleanup> operator+(chosen<State, Old>,
                                                  const part<cleanup_tag<Cleanup>, Setter> &)
{
    return {};
}

/* A kernel gets a cleanup hook only if it needs one, because jobs without one are faster. */
template <phl_step (*Step)(phl_job *), class State, void (*Cleanup)(phl_job *)>
static constexpr phl_kernel_def with_functions(phl_kernel_def def, chosen<State, Cleanup> /*types*/)
{
    if constexpr (is_managed<State>) {
        def.step = &construct_and_step<State, Step>;
        if constexpr (!std::is_trivially_destructible_v<State> ||
                      !std::is_same_v<cleanup_tag<Cleanup>, cleanup_tag<no_cleanup>>)
            def.cleanup = &clean_up_and_destroy<State, Cleanup>;
    } else {
        def.step = &guarded_step<Step>;
    }
    return def;
}

template <phl_step (*Step)(phl_job *), class... Parts>
static constexpr phl_kernel_def kernel(const Parts &...parts)
{
    return with_functions<Step>(with(phl_kernel_def{}, parts...),
                                (chosen<char, no_cleanup>{} + ... + parts));
}
} // namespace phl_detail

#define PHL_KERNELS_(...) static const phl_kernel_def phl_kernels_[] = {__VA_ARGS__};
#define PHL_LINKAGE_ extern "C"
#define PHL_END_ phl_detail::make_part(0, [](phl_kernel_def &, int) {})
#define PHL_INIT_(function) [] { return phl_detail::guarded_hook<int>(function); }
#define PHL_FINI_(function) [] { phl_detail::guarded_hook<void>(function); }
#define PHL_STATE(...) phl_detail::state_part<__VA_ARGS__>()
#define PHL_CLEANUP(function) phl_detail::cleanup_part<function>()
#define PHL_KERNEL_(function, ...)                                                                 \
    phl_detail::kernel<function>(PHL_SET_(name, #function), __VA_ARGS__)

#endif
#endif
