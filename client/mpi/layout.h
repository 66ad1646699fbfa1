#pragma once

#include <mpi.h>
#include <stddef.h>

/* A committed type for `rows` rows of `row_size` bytes, `stride` apart. The caller frees it. */
MPI_Datatype layout_new(size_t rows, size_t row_size, size_t stride);
