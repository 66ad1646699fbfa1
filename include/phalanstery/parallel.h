/*
 * Loops over the elements of a value: map, reduce, filter and parallel-for. A plugin gives the
 * function for one chunk of elements, and the daemon shares the chunks out among its workers.
 * A loop is a kernel like any other, so phl_submit() and phl_spawn() start it too.
 */
#ifndef PHALANSTERY_PARALLEL_H
#define PHALANSTERY_PARALLEL_H

#include <phalanstery/client.h>
#include <phalanstery/plugin.h>

#include <stdbool.h>

/* For clients. Each call is a phl_submit() with these arguments and accesses. */

#define PHL_SUBMIT_LOOP_(...)                                                                      \
    phl_submit(connection, PHL_JOB(kernel, PHL_ARGS_AT(args, args_size), PHL_ACCESS(__VA_ARGS__)), \
               outcome)

static inline int phl_parallel_for(phl_connection *connection, phl_kernel kernel, const void *args,
                                   size_t args_size, phl_value data, phl_outcome *outcome)
{
    return PHL_SUBMIT_LOOP_(phl_write(data));
}

static inline int phl_map(phl_connection *connection, phl_kernel kernel, const void *args,
                          size_t args_size, phl_value in, phl_value out, phl_outcome *outcome)
{
    return PHL_SUBMIT_LOOP_(phl_read(in), phl_overwrite(out));
}

/* What `out` receives is also the outcome's result, if it fits in PHL_RESULT_MAX bytes. */
static inline int phl_reduce(phl_connection *connection, phl_kernel kernel, const void *args,
                             size_t args_size, phl_value in, phl_value out, phl_outcome *outcome)
{
    return PHL_SUBMIT_LOOP_(phl_read(in), phl_overwrite(out));
}

/* The outcome's result is the number of elements that were kept, as a uint64_t. */
static inline int phl_filter(phl_connection *connection, phl_kernel kernel, const void *args,
                             size_t args_size, phl_value in, phl_value out, phl_outcome *outcome)
{
    return PHL_SUBMIT_LOOP_(phl_read(in), phl_overwrite(out));
}

/* For plugins */

/* It lasts for one call of the plugin's function. Later versions only append. */
typedef struct phl_chunk {
    const void *args; /* the job's */
    size_t args_size;
    size_t first; /* the index of the chunk's first element */
    size_t total; /* the elements of the whole loop */
    phl_job *job; /* only for phl_log() and phl_worker() */
    const struct phl_chunk_api *api;
} phl_chunk;

/* Later versions only append, here and in struct phl_api at once. */
struct phl_chunk_api {
    int (*report)(phl_chunk *, int, const char *, va_list);
    int (*stopping)(phl_chunk *);
    void *(*slice)(phl_chunk *, size_t, size_t, size_t);
    void *(*whole)(phl_chunk *, size_t, size_t *);
};

/* `return phl_chunk_fail(...)` fails the loop. Of several failed chunks, the first one counts. */
__attribute__((format(printf, 3, 4))) static inline int phl_chunk_fail(phl_chunk *chunk, int code,
                                                                       const char *format, ...)
{
    va_list values;
    va_start(values, format);
    int error = chunk->api->report(chunk, code, format, values);
    va_end(values);
    return error;
}

/* Nonzero once the job was canceled or an earlier chunk has failed. Return early then. */
static inline int phl_chunk_stopping(phl_chunk *chunk)
{
    return chunk->api->stopping(chunk);
}

/*
 * This chunk's elements in another of the job's buffers. If that does not have `total` elements of
 * this type, it fails the loop and gives NULL.
 */
#define PHL_SLICE(chunk, buffer, type)                                                             \
    ((__typeof__(type) *)(chunk)->api->slice(chunk, buffer, sizeof(type), __alignof__(type)))

/* All of a buffer. For a tile, and one with no data, the call fails the loop and returns NULL. */
static inline void *phl_chunk_whole(phl_chunk *chunk, size_t buffer, size_t *size)
{
    return chunk->api->whole(chunk, buffer, size);
}

/*
 * Each of these stands at file scope, after a function that returns 0 or a negative errno:
 *
 *   PHL_FOR(f, T);               f(phl_chunk *, T *data, size_t count)
 *   PHL_MAP(f, In, Out);         f(phl_chunk *, const In *in, Out *out, size_t count)
 *   PHL_FILTER(f, T);            f(phl_chunk *, const T *in, bool *keep, size_t count)
 *   PHL_REDUCE(f, In, Sum, add); f(phl_chunk *, const In *in, Sum *sum, size_t count)
 *                                add(phl_chunk *, Sum *left, const Sum *right)
 *
 * PHL_LOOP(f, parts...) then takes the place of PHL_KERNEL in PHL_PLUGIN. The operands are "data",
 * or "in" and "out". A PHL_OPERANDS may rename those, give them type tags, and add more behind.
 */
#define PHL_FOR(function, type)                                                                    \
    PHL_THUNK_(phl_call_##function##_,                                                             \
               function(phl_chunk_, (__typeof__(type) *)phl_in_, phl_count_))                      \
    PHL_DEFINE_LOOP_(function, PHL_FOR_, type, type, NULL, {"data", PHL_WRITE, NULL})

#define PHL_MAP(function, in_type, out_type)                                                       \
    PHL_IN_OUT_(function, PHL_MAP_, in_type, out_type, NULL)

#define PHL_FILTER(function, type) PHL_IN_OUT_(function, PHL_FILTER_, type, bool, NULL)

#define PHL_REDUCE(function, in_type, sum_type, add)                                               \
    PHL_THUNK_(phl_add_##function##_, add(phl_chunk_, (__typeof__(sum_type) *)phl_out_,            \
                                          (const __typeof__(sum_type) *)phl_in_))                  \
    PHL_IN_OUT_(function, PHL_REDUCE_, in_type, sum_type, phl_add_##function##_)

#define PHL_LOOP(...) PHL_LOOP_(__VA_ARGS__, PHL_SET_(state_size, PHL_LOOP_STATE_))

/* The rest is how those macros work. */

#define PHL_FOR_ 1
#define PHL_MAP_ 2
#define PHL_REDUCE_ 3
#define PHL_FILTER_ 4

typedef int phl_loop_function(phl_chunk *chunk, void *in, void *out, size_t count);

/* Later versions only append. */
typedef struct phl_loop {
    size_t size; /* sizeof(phl_loop) */
    uint32_t kind;
    phl_loop_function *call, *add;
    size_t in_size, in_alignment;
    size_t out_size, out_alignment;
    const char *helper; /* the name of its children's kernel */
    uint64_t *cost;     /* the daemon's, from one job to the next */
} phl_loop;

/* In the place of a state's size. The state is the daemon's, and so is its size. */
#define PHL_LOOP_STATE_ SIZE_MAX
#define PHL_HELPER_STATE_ (SIZE_MAX - 1)

#define PHL_THUNK_(name, call)                                                                     \
    static int name(phl_chunk *phl_chunk_, void *phl_in_, void *phl_out_, size_t phl_count_)       \
    {                                                                                              \
        (void)phl_out_, (void)phl_count_;                                                          \
        return PHL_GUARD_(call);                                                                   \
    }

#define PHL_IN_OUT_(function, kind, in_type, out_type, add)                                        \
    PHL_THUNK_(phl_call_##function##_, function(phl_chunk_, (const __typeof__(in_type) *)phl_in_,  \
                                                (__typeof__(out_type) *)phl_out_, phl_count_))     \
    PHL_DEFINE_LOOP_(function, kind, in_type, out_type, add, {"in", PHL_READ, NULL},               \
                     {"out", PHL_OVERWRITE, NULL})

#define PHL_DEFINE_LOOP_(function, kind, in_type, out_type, add, ...)                              \
    static phl_step phl_step_##function##_(phl_job *phl_job_)                                      \
    {                                                                                              \
        PHL_CHECK_TYPE_(in_type);                                                                  \
        PHL_CHECK_TYPE_(out_type);                                                                 \
        static uint64_t phl_cost_;                                                                 \
        static const phl_loop phl_loop_ = {sizeof(phl_loop),       kind,                           \
                                           phl_call_##function##_, add,                            \
                                           sizeof(in_type),        __alignof__(in_type),           \
                                           sizeof(out_type),       __alignof__(out_type),          \
                                           #function ".helper",    &phl_cost_};                    \
        return phl_job_->api->loop(phl_job_, &phl_loop_);                                          \
    }                                                                                              \
    static phl_step phl_help_##function##_(phl_job *phl_job_)                                      \
    {                                                                                              \
        return phl_job_->api->loop(phl_job_, NULL);                                                \
    }                                                                                              \
    static const phl_operand phl_operands_##function##_[] = {__VA_ARGS__}

#define PHL_LOOP_(function, ...)                                                                   \
    PHL_DEF_(PHL_SET_(name, #function), PHL_SET_(step, &phl_step_##function##_),                   \
             PHL_OPERANDS(phl_operands_##function##_), __VA_ARGS__),                               \
        PHL_DEF_(PHL_SET_(name, #function ".helper"), PHL_SET_(step, &phl_help_##function##_),     \
                 PHL_SET_(state_size, PHL_HELPER_STATE_), PHL_FLAGS(PHL_CHILD_ONLY))

#ifndef __cplusplus

#define PHL_GUARD_(call) (call)
#define PHL_DEF_(...)                                                                              \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define PHL_CHECK_TYPE_(type)                                                                      \
    _Static_assert(__alignof__(type) <= 64, "values are aligned to 64 bytes")

#else

#include <type_traits>

#define PHL_GUARD_(call)                                                                           \
    phl_detail::guarded([=] { return call; },                                                      \
                        [=](int phl_code_, const char *phl_what_) {                                \
                            return phl_chunk_fail(phl_chunk_, phl_code_, "%s", phl_what_);         \
                        })
#define PHL_DEF_(...) phl_detail::with(phl_kernel_def{}, __VA_ARGS__)
#define PHL_CHECK_TYPE_(type)                                                                      \
    static_assert(alignof(type) <= 64 && std::is_trivially_copyable_v<type>,                       \
                  "values are plain bytes, aligned to 64")

#endif
#endif
