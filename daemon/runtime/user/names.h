/* A user's named values, and those who watch for them. All of it is under the user's lock. */
#pragma once

#include "daemon/runtime/user/user.h"
#include "daemon/runtime/value/value.h"

/* The value that the name has, with no new reference, or NULL. `version` may be NULL. */
struct value *names_find(struct user *user, const char *text, uint64_t *version);

/* Binds the name now. */
MUST_USE struct error *names_bind(struct user *user, const char *text, struct value *value);

/* The same with the version that it had in an earlier daemon. */
MUST_USE struct error *names_restore(struct user *user, const char *text, struct value *value,
                                     uint64_t version);

/* False if there is no such name. */
bool names_unlink(struct user *user, const char *text);

/* A binding that takes effect later, or never, but has its place in the order now. */
struct publication {
    struct name *name;
    uint64_t version;
};

/* Each is followed by one names_withdraw(), whether it took effect or not. */
MUST_USE struct error *names_announce(struct user *user, const char *text,
                                      struct publication *publication);
void names_withdraw(struct user *user, const struct publication *publication);

/* Returns false if something later in the order has already taken effect. */
bool names_publish(const struct publication *publication, struct value *value);

/* An outcome for a binding with a version above `seen`, or PHL_NEXT. */
struct outcome *names_watch(struct user *user, const char *text, uint64_t seen,
                            struct provenance from, struct error **error);

/* The name that a watch is for. This one needs no lock. */
const char *names_watched(struct outcome *watch);

/* The first name in byte order after that text, or NULL. It may have watches and no value. */
const char *names_next(struct user *user, const char *after);

/* Unlinks every name and cancels every watch. No publication is outstanding. */
void names_clear(struct user *user);
