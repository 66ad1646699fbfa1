#include "daemon/runtime/user/names.h"

#include "daemon/base/offload.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
    NAME_COST = 96 /* what a name is charged, with its node in the tree */
};

struct watch {
    struct future future;
    struct user *user;
    struct name *name; /* NULL once it has left the name's list, which holds no reference */
    struct work forget;
    uint64_t seen;
    LIST_ENTRY(watch) link;
    char text[];
};

/* A name exists while it has a value, a publication or a watch. The tree's key is its text. */
struct name {
    struct value *value;
    uint64_t version; /* of the last binding or unlink that took effect */
    size_t publications;
    LIST_HEAD(, watch) watches;
    char text[];
};

static int compare_texts(const void *left, const void *right)
{
    return strcmp(left, right);
}

static struct name *name_of(void *text)
{
    return container_of(text, struct name, text);
}

static struct name *lookup(struct user *user, const char *text)
{
    debug_assert(locked_user == user);
    void **entry = tfind(text, &user->names, compare_texts);
    return entry ? name_of(*entry) : NULL;
}

static struct name *lookup_or_add(struct user *user, const char *text, struct error **error)
{
    struct name *name = lookup(user, text);
    if (name)
        return name;
    size_t size = strlen(text) + 1;
    name = budget_alloc_for(user_budget(user), sizeof *name + size, NAME_COST + size, error);
    if (!name || tsearch(memcpy(name->text, text, size), &user->names, compare_texts))
        return name;
    budget_free(name);
    return error_set(error, error_no_memory());
}

static void remove_if_unused(struct user *user, struct name *name)
{
    if (name->value || name->publications > 0 || !LIST_EMPTY(&name->watches))
        return;
    tdelete(name->text, &user->names, compare_texts);
    budget_free(name);
}

static void watch_leave(struct watch *watch)
{
    LIST_REMOVE(watch, link);
    watch->name = NULL;
}

/* Finishes the watch and returns true, if the name has a binding that the watch has not seen. */
static bool notify_watch(struct watch *watch, const struct name *name)
{
    if (!name->value || name->version <= watch->seen)
        return false;
    outcome_finish(&watch->future.outcome, NULL, &name->version, sizeof name->version);
    return true;
}

static void set(struct name *name, struct value *value, uint64_t version)
{
    struct value *before = name->value;
    name->value = value ? value_ref(value) : NULL;
    name->version = version;
    value_unref(before);
}

static void notify_watches(struct name *name)
{
    for (struct watch *watch = LIST_FIRST(&name->watches), *next; watch; watch = next) {
        next = LIST_NEXT(watch, link);
        if (notify_watch(watch, name))
            watch_leave(watch);
    }
}

/* Offloaded work that finishes a name's watches. It keeps the name alive as a publication does. */
struct notification {
    struct work work;
    struct user *user;
    struct publication publication;
};

static void notify_offloaded(struct work *work)
{
    struct notification *notification = container_of(work, struct notification, work);
    user_lock(notification->user);
    notify_watches(notification->publication.name);
    names_withdraw(notification->user, &notification->publication);
    user_unlock(notification->user);
    free(notification);
}

static void notify_watches_soon(struct user *user, struct name *name)
{
    bool may_be_many = !LIST_EMPTY(&name->watches) && offload_is_needed(user->uid);
    struct notification *notification = may_be_many ? malloc(sizeof *notification) : NULL;
    if (!notification) {
        notify_watches(name);
        return;
    }
    name->publications++;
    *notification = (struct notification){{.run = notify_offloaded}, user, {name, name->version}};
    offload(user->uid, &notification->work);
}

struct value *names_find(struct user *user, const char *text, uint64_t *version)
{
    const struct name *name = lookup(user, text);
    if (name && version)
        *version = name->version;
    return name ? name->value : NULL;
}

struct error *names_bind(struct user *user, const char *text, struct value *value)
{
    return names_restore(user, text, value, ++user->name_clock);
}

struct error *names_restore(struct user *user, const char *text, struct value *value,
                            uint64_t version)
{
    struct error *error = NULL;
    struct name *name = lookup_or_add(user, text, &error);
    if (!name)
        return error;
    value->shared = true;
    set(name, value, version);
    notify_watches_soon(user, name);
    return NULL;
}

bool names_unlink(struct user *user, const char *text)
{
    struct name *name = lookup(user, text);
    if (!name || (!name->value && name->publications == 0))
        return false;
    set(name, NULL, ++user->name_clock);
    remove_if_unused(user, name);
    return true;
}

struct error *names_announce(struct user *user, const char *text, struct publication *publication)
{
    struct error *error = NULL;
    struct name *name = lookup_or_add(user, text, &error);
    if (!name)
        return error;
    name->publications++;
    *publication = (struct publication){name, ++user->name_clock};
    return NULL;
}

void names_withdraw(struct user *user, const struct publication *publication)
{
    debug_assert(locked_user == user && publication->name->publications > 0);
    publication->name->publications--;
    remove_if_unused(user, publication->name);
}

bool names_publish(const struct publication *publication, struct value *value)
{
    debug_assert(locked_user && publication->name->publications > 0);
    if (publication->version < publication->name->version)
        return false;
    set(publication->name, value, publication->version);
    notify_watches(publication->name);
    return true;
}

static struct watch *watch_of(struct outcome *outcome)
{
    return container_of(outcome, struct watch, future.outcome);
}

static void watch_forget(struct work *work)
{
    struct watch *watch = container_of(work, struct watch, forget);
    user_lock(watch->user);
    struct name *name = watch->name;
    if (name) {
        watch_leave(watch);
        remove_if_unused(watch->user, name);
    }
    user_unlock(watch->user);
    outcome_free(&watch->future.outcome);
}

/* The caller may hold the user's lock, so leaving the name's list is deferred. */
static void watch_unreferenced(struct outcome *outcome)
{
    watch_of(outcome)->forget.run = watch_forget;
    defer(&watch_of(outcome)->forget);
}

static const struct outcome_type watch_type = {
    .kind = PHL_KIND_WATCH,
    .noun = "watch",
    .unreferenced = watch_unreferenced,
    .free = future_free,
};

struct outcome *names_watch(struct user *user, const char *text, uint64_t seen,
                            struct future_spec spec, struct error **error)
{
    size_t size = strlen(text) + 1;
    struct watch *watch = future_alloc(sizeof *watch + size, &watch_type, spec);
    if (!watch)
        return error_set(error, error_no_memory());
    struct name *name = lookup_or_add(user, text, error);
    if (!name) {
        future_free(&watch->future.outcome);
        return NULL;
    }
    memcpy(watch->text, text, size);
    watch->user = user;
    watch->seen = seen == UINT64_MAX ? name->version : seen;
    if (!notify_watch(watch, name)) {
        watch->name = name;
        LIST_INSERT_HEAD(&name->watches, watch, link);
    }
    return future_launch(&watch->future);
}

const char *names_watched(struct outcome *watch)
{
    return watch_of(watch)->text;
}

struct successor_search {
    const char *after;
    const char **least; /* gets the least text that is above `after` */
};

/* A comparison that never matches, and so leads tfind() past the least text above the key. */
static int compare_for_successor(const void *key, const void *text)
{
    const struct successor_search *search = key;
    if (strcmp(search->after, text) >= 0)
        return 1;
    *search->least = text;
    return -1;
}

const char *names_next(struct user *user, const char *after)
{
    const char *least = NULL;
    (void)tfind(&(struct successor_search){after, &least}, &user->names, compare_for_successor);
    return least;
}

static void name_destroy(void *text)
{
    struct name *name = name_of(text);
    for (struct watch *watch = LIST_FIRST(&name->watches), *next; watch; watch = next) {
        next = LIST_NEXT(watch, link);
        outcome_cancel(&watch->future.outcome, "the daemon is stopping");
        watch_leave(watch);
    }
    value_unref(name->value);
    budget_free(name);
}

void names_clear(struct user *user)
{
    tdestroy(user->names, name_destroy);
    user->names = NULL;
}
