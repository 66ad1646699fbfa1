/*
 * Reads the public structs that callers fill in together with their size. A caller that was built
 * against other headers has another size, so the libraries and the daemon read them through a copy.
 */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <string.h>

#define SIZE_THROUGH(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

/* The size of each struct in its first version. These lines never change. */
#define FIRST_SIZE(type) FIRST_SIZE_##type
#define FIRST_SIZE_phl_connect_spec SIZE_THROUGH(phl_connect_spec, flags)
#define FIRST_SIZE_phl_executor_spec SIZE_THROUGH(phl_executor_spec, node_plus_one)
#define FIRST_SIZE_phl_field SIZE_THROUGH(phl_field, type)
#define FIRST_SIZE_phl_host_spec SIZE_THROUGH(phl_host_spec, reserved)
#define FIRST_SIZE_phl_job_spec SIZE_THROUGH(phl_job_spec, reserved)
#define FIRST_SIZE_phl_kernel_def SIZE_THROUGH(phl_kernel_def, flags)
#define FIRST_SIZE_phl_loop SIZE_THROUGH(phl_loop, cost)
#define FIRST_SIZE_phl_mpi_counters SIZE_THROUGH(phl_mpi_counters, copies)
#define FIRST_SIZE_phl_mpi_group_spec SIZE_THROUGH(phl_mpi_group_spec, flags)
#define FIRST_SIZE_phl_mpi_share_spec SIZE_THROUGH(phl_mpi_share_spec, row_size)
#define FIRST_SIZE_phl_operand SIZE_THROUGH(phl_operand, type)
#define FIRST_SIZE_phl_plugin_def SIZE_THROUGH(phl_plugin_def, operand_size)
#define FIRST_SIZE_phl_value_spec SIZE_THROUGH(phl_value_spec, node_plus_one)

enum {
    SIZED_MAX = 4096, /* a larger size is invalid, and the bytes behind it may not be there */
};

struct sized_type {
    const char *name;
    size_t first_size;
    size_t size;
};

#define SIZED_TYPE(type) (&(const struct sized_type){#type, FIRST_SIZE(type), sizeof(type)})

/* Returns -EINVAL if no version can have that size, and otherwise 0. */
static inline int sized_check(const struct sized_type *type, size_t size)
{
    return size < type->first_size || size > SIZED_MAX ? -EINVAL : 0;
}

/*
 * Copies a struct into this version's layout. Members that an older caller lacks become
 * zeros. Fails as sized_check() does, or with -E2BIG if a newer caller has set a member that
 * is unknown here.
 */
static inline int sized_copy(const struct sized_type *type, void *copy, const void *given,
                             size_t size)
{
    memset(copy, 0, type->size);
    if (sized_check(type, size) < 0)
        return -EINVAL;
    for (size_t i = type->size; i < size; i++)
        if (((const unsigned char *)given)[i])
            return -E2BIG;
    memcpy(copy, given, size < type->size ? size : type->size);
    return 0;
}

/* Copies a struct that begins with its size as a size_t. The copy gets this version's size. */
static inline int sized_copy_spec(const struct sized_type *type, void *copy, const void *given)
{
    int error = sized_copy(type, copy, given, *(const size_t *)given);
    *(size_t *)copy = type->size;
    return error;
}

/* Returns the rest of a sentence about a struct for which sized_copy() gave this error. */
static inline const char *sized_why(int error)
{
    return error == -E2BIG ? "sets a member that this version of Phalanstery lacks"
                           : "gives a size that is not the sizeof its type";
}
