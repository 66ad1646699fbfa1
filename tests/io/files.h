/* Short ways to make files and transfers. As in shorthand.h, all lasts until the test ends. */
#pragma once

#include "tests/system/shorthand.h"

#include <phalanstery/io.h>

/* A file and the test's own descriptor: of the same regular file, or of the other end. */
struct pair {
    phl_file file;
    int fd;
};

/* Closes the descriptor. */
phl_file give(int fd);

struct pair new_regular(const void *bytes, size_t size);
struct pair new_inlet(void);  /* a pipe that the daemon reads */
struct pair new_outlet(void); /* one that it writes */
struct pair new_socket(void);
struct pair new_terminal(void);
struct pair new_fifo_outlet(void);

/* The two ends of a TCP connection of the test with itself. */
void connect_to_self(int ends[2]);

/* Closes the test's descriptor before the test ends. */
void hang_up(struct pair pair);

void feed(struct pair pair, const char *text);

/* Reads until so many bytes or the end have come, and terminates them. */
const char *drain(struct pair pair, size_t size);

const char *contents_of(struct pair regular);

/* Bytes with no short period. */
char *new_noise(size_t size);

#define READ(...) start_read(__VA_ARGS__, NULL)
#define WRITE(...) start_write(__VA_ARGS__, NULL)
phl_outcome start_read(phl_file file, int64_t offset, size_t size, phl_value value,
                       const phl_job_spec *options);
phl_outcome start_write(phl_file file, int64_t offset, phl_value value,
                        const phl_job_spec *options);

/* Outcomes of that kind that the daemon lists. */
size_t count_outcomes(uint32_t kind);

/* The daemon's descriptors whose link in /proc has that text, and its threads of such a name. */
size_t count_descriptors(const char *text);
size_t count_threads(const char *prefix);
