/*
 * The jobs that find out what became of a file's writes. A flush gets the error that close() would
 * report now. A sync first makes the writes durable. transfer.c gives them their turn.
 */
#pragma once

#include "daemon/io/file/file.h"
#include "daemon/runtime/job/job.h"

extern const struct kernel sync_kernel, flush_kernel;

/* For a new job of either kernel. */
void sync_set_file(struct job *job, struct file *file);
