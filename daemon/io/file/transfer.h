/* The jobs that read a file into a value, write a value to a file, or sync or flush it. */
#pragma once

#include "daemon/io/file/file.h"
#include "daemon/runtime/job/build.h"

/*
 * Gives a client's spec, whose first access has `mode`, its kernel and room for the accesses that
 * put the file's transfers in order.
 */
void transfer_plan(const struct file *file, uint32_t mode, struct job_spec *spec);

/* Adds those to the job, behind the client's own `named` ones, and refuses what cannot work. */
void transfer_enroll(struct file *file, struct job *job, uint32_t mode, const struct job_spec *spec,
                     size_t named);
