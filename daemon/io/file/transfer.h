/*
 * A *transfer* is a job that reads a file into a value, writes a value to a file, or syncs or
 * flushes a file.
 */
#pragma once

#include "daemon/io/file/file.h"
#include "daemon/runtime/job/build.h"

/*
 * Completes a client's spec with the kernel, and with room for the accesses that put the file's
 * transfers in order. `mode` is that of the client's first access.
 */
void transfer_plan(const struct file *file, uint32_t mode, struct job_spec *spec);

/*
 * Adds those accesses to the job, behind the `named` ones of the client. It refuses the job if the
 * request or the file does not allow the transfer.
 */
void transfer_enroll(struct file *file, struct job *job, uint32_t mode, const struct job_spec *spec,
                     size_t named);
