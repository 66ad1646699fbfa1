/*
 * The named values that a job is to use. A job that the daemon refuses marks the values that it
 * would have written as failed, so all that can be checked is checked here first. The functions
 * that return an int return an exit code.
 */
#pragma once

#include <phalanstery/inspect.h>

#include <glib.h>
#include <stdbool.h>

struct named_access {
    const char *name;
    uint32_t right;
    char *type;      /* that the kernel declares, or NULL */
    phl_value value; /* all zeros while the name is missing */
    bool made;       /* by this command */
};

/* Makes an empty array of struct named_access, which the caller frees. */
GArray *accesses_new(void);

/*
 * Appends an access, which points to `name`. Refuses a name that is used twice if either use
 * writes.
 */
int accesses_add(GArray *accesses, const char *name, uint32_t right);

/* Compares the accesses with the operands that the kernel declares, and records their types. */
int accesses_match(GArray *accesses, const phl_kernel_info *kernel);

/* Opens the names that exist. Fails if a name is missing and the job only reads it. */
int accesses_open(GArray *accesses, phl_connection *connection);

/* Whether the job writes a value that already exists. */
bool accesses_write_existing(const GArray *accesses);

/* Makes the missing names, and appends a phl_access for every access to `list`. */
int accesses_create_missing(GArray *accesses, phl_connection *connection, GArray *list);

/* Unlinks the names that were made. */
void accesses_undo(const GArray *accesses, phl_connection *connection);
