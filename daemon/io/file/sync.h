/*
 * The jobs that find out what became of a file's writes. A flush gets the error that close() would
 * report now. A sync first makes the writes durable. transfer.c orders them with other transfers.
 */
#pragma once

#include "daemon/io/file/file.h"
#include "daemon/runtime/job/job.h"

extern const struct kernel sync_kernel, flush_kernel;

/* Gives a new job of either kernel its file, to which it takes a reference. */
void sync_set_file(struct job *job, struct file *file);
