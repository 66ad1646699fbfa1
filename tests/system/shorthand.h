/*
 * Short ways to make things on `conn` and to look at them. They fail the test when a call fails,
 * so only the test's own thread may use them. What they return lasts until the test ends.
 */
#pragma once

#include "tests/system/harness.h"

#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Jobs */

/* RUN(append, TEXT("a"), WRITES(x)) submits a kernel of the fixture and returns its outcome. */
#define RUN(...) submit(PHL_JOB(kernels.__VA_ARGS__))
#define TEXT(text) PHL_ARGS_AT(text, strlen(text))
#define NUMBER(number) PHL_ARGS_AT(&(uint64_t){number}, sizeof(uint64_t))
#define READS(value) PHL_ACCESS(phl_read(value))
#define WRITES(value) PHL_ACCESS(phl_write(value))
#define OVERWRITES(value) PHL_ACCESS(phl_overwrite(value))
#define USES(value, mode) PHL_ACCESS(phl_use(value, mode))

phl_kernel kernel_named(const char *name);
phl_outcome submit(const phl_job_spec *spec);

/* The code of a job that may be turned down by the call as well as by the daemon. */
int refusal_of(const phl_job_spec *spec);

/* Outcomes */

phl_outcome new_gate(void); /* an external */
void open_gate(phl_outcome gate);

#define ALL(...) combine(phl_all, OUTCOMES(__VA_ARGS__))
#define ANY(...) combine(phl_any, OUTCOMES(__VA_ARGS__))
#define OUTCOMES(...) (phl_outcome[]){__VA_ARGS__}, LENGTH(((phl_outcome[]){__VA_ARGS__}))
typedef int combiner(phl_connection *, const phl_outcome *, size_t, phl_outcome *);
phl_outcome combine(combiner *rule, const phl_outcome *members, size_t count);

phl_outcome stop_of(phl_outcome outcome);
phl_outcome outcome_by_id(phl_id id);
phl_id id_of(phl_outcome outcome);

/* These wait. The code is 0 for done, and -ECANCELED exactly if the state is PHL_CANCELED. */
int code_of(phl_outcome outcome);
const char *result_of(phl_outcome outcome);
uint64_t number_of(phl_outcome outcome);
const phl_error *error_of(phl_outcome outcome);

/* The state once all earlier calls have taken effect. */
int state_of(phl_outcome outcome);

#define assert_done(outcome) assert_code(code_of(outcome), 0)
#define assert_fails(outcome, code) assert_code(code_of(outcome), code)
#define assert_canceled(outcome) assert_code(code_of(outcome), -ECANCELED)
#define assert_pending(outcome) assert_code(state_of(outcome), PHL_PENDING)
#define assert_result(outcome, text) assert_string_equal(result_of(outcome), text)
#define assert_origin(outcome, job) assert_int_equal(error_of(outcome)->origin, id_of(job))

/* How many `ticket` jobs have run, this one aside. */
uint64_t tickets_drawn(void);

/* Values */

phl_value new_blank(void); /* unconstructed */
phl_value new_bytes(const void *data, size_t size);
phl_value new_text(const char *text);
phl_value new_zeros(size_t size);
phl_value new_tagged(const char *name, const char *type, const char *text);
phl_value new_failed(const char *text); /* its epoch has failed with -EDOM */
phl_value new_canceled(const char *text);
phl_value new_alias(phl_value parent, size_t offset, size_t size, uint32_t right);
phl_value value_named(const char *name);
phl_value copy_of(phl_value source);

/* Waits, and returns the code of the call or else of its outcome. */
int assign(phl_value target, phl_value source);

/* A buffer that has been granted. `data` may be NULL. */
phl_buffer hold(phl_value value, uint32_t mode, void **data);

/* The contents in this mode's turn: the bytes, NO_DATA, or the name of the error, as "EDOM". */
const char *text_in(phl_value value, uint32_t mode);

void assert_bytes(phl_value value, const void *bytes, size_t size);
#define assert_text(value, text) assert_string_equal(text_in(value, PHL_READ), text)
#define assert_remains(value, text)                                                                \
    assert_string_equal(text_in(value, PHL_READ | PHL_RECOVER), text)

/* Inspection */

const phl_status *status(void);
phl_limit_info limit_named(const char *name);
const phl_job_info *info_by_id(phl_id id);
const phl_job_info *info_of(phl_outcome job);

/* The job has not been made ready, or has been parked. */
#define assert_waiting(job) assert_code(info_of(job)->phase, PHL_WAITING)
#define await_phase(job, expected) await_condition(info_of(job)->phase == (expected))

/* In nanoseconds. */
uint64_t time_on(clockid_t clock);

/* Zeros, or a terminated copy. */
void *scratch_memory(size_t size);
const char *scratch_text(const void *bytes, size_t size);

#ifdef __cplusplus
}
#endif
