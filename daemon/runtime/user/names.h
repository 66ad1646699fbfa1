/*
 * A user's named values, and the watches that wait for them. The caller holds the user's lock.
 *
 * Each binding and unlink takes its version from one clock when it is submitted. A publish takes
 * effect later, and only if nothing with a higher version has.
 */
#pragma once

#include "daemon/runtime/user/user.h"
#include "daemon/runtime/value/value.h"

/* Returns the name's value, with no new reference, or NULL. `version` may be NULL. */
struct value *names_find(struct user *user, const char *text, uint64_t *version);

/* Binds the name at once, with a new reference to the value. */
MUST_USE struct error *names_bind(struct user *user, const char *text, struct value *value);

/* Like names_bind(), with the version that the name had in an earlier daemon. */
MUST_USE struct error *names_restore(struct user *user, const char *text, struct value *value,
                                     uint64_t version);

/* Returns false if there is no such name. */
bool names_unlink(struct user *user, const char *text);

/* A binding that takes effect later, or never, but has its version already. */
struct publication {
    struct name *name;
    uint64_t version;
};

/* Begins a publication. One names_withdraw() must end it, whether it took effect or not. */
MUST_USE struct error *names_announce(struct user *user, const char *text,
                                      struct publication *publication);
void names_withdraw(struct user *user, const struct publication *publication);

/* Binds the name, or returns false if a higher version has already taken effect. */
bool names_publish(const struct publication *publication, struct value *value);

/*
 * Returns a new outcome that is done when the name is bound with a version above `seen`. PHL_NEXT
 * means its current version.
 */
struct outcome *names_watch(struct user *user, const char *text, uint64_t seen,
                            struct future_spec spec, struct error **error);

/* The name that a watch is for. This one needs no lock. */
const char *names_watched(struct outcome *watch);

/* The first name in byte order after that text, or NULL. It may have watches and no value. */
const char *names_next(struct user *user, const char *after);

/* Unlinks every name and cancels every watch. No publication may be outstanding. */
void names_clear(struct user *user);
