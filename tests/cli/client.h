/* For the clients with which the tests of the command set their scenes. */
#pragma once

#include <phalanstery/client.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* Ends the program if a call has failed. */
static inline void check(int result)
{
    if (result < 0) {
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, phl_last_error());
        exit(EXIT_FAILURE);
    }
}

static inline phl_kernel kernel_named(phl_connection *connection, const char *name)
{
    phl_kernel found;
    check(phl_kernel_find(connection, name, &found));
    return found;
}
