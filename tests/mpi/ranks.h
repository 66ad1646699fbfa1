/* What the scenes have in common. Every rank runs each scene, with a new connection and group. */
#pragma once

#include <phalanstery/mpi.h>

#include <errno.h>

#ifdef __cplusplus
extern "C" {
#endif

struct scene {
    const char *name;
    void (*run)(void);
    size_t window, copies;
    uint64_t connection_flags;
};

/* Each list ends with an empty scene. */
extern const struct scene transfer_scenes[], program_scenes[], random_scenes[], loss_scenes[];
extern const struct scene placement_scenes[], cancel_scenes[], large_scenes[];

extern const struct scene *scene;
extern phl_connection *connection;
extern phl_mpi_group *group;
extern phl_kernel blend;
extern int rank, ranks;

/* Both end the run unless it is so. */
#define EQUAL(found, wanted)                                                                       \
    equal_at(__FILE__, __LINE__, #found, (int64_t)(found), (int64_t)(wanted))
#define SAYS(text, part) says_at(__FILE__, __LINE__, text, part)
#define OK(call) EQUAL(call, 0)
void equal_at(const char *file, int line, const char *what, int64_t found, int64_t wanted);
void says_at(const char *file, int line, const char *text, const char *part);

/* Unconstructed for NULL. */
phl_value value_of(const char *text);
phl_value shared_on(int owner, const char *text);
void expect_text(phl_value value, const char *text);

/* Each checks the state that goes with the code, and a part of the message. */
void expect_outcome(phl_outcome outcome, int code, const char *message);
void expect_epoch(phl_value value, int code, const char *message);

/* Holds back later accesses to the value until the buffer is released. */
phl_buffer hold(phl_value value);

phl_mpi_counters counters(void);
uint64_t sum_of(uint64_t mine);
void meet(void);

/* By this rank so far, to send or receive. */
uint64_t bytes_given_to_mpi(void);

/* The library finds no more notes on this rank until it asks for data, as on a slow network. */
void delay_notes(void);

void cxx_scene(void);

#ifdef __cplusplus
}
#endif
