#include "daemon/server/session/account.h"

#include "daemon/inspect/search.h"
#include "daemon/runtime/user/names.h"

#include <stdlib.h>
#include <unistd.h>

/*
 * A user is large above either: unfinished jobs, or bytes charged to the limit "memory". A walk
 * over so much takes a few milliseconds.
 */
enum {
    LARGE_JOBS = 1 << 14,
    LARGE_BYTES = 4 << 20,
};

/* Bulk work on fewer bytes has its own queue, so it never waits behind gigabytes. */
enum {
    LONG_BULK_BYTES = 32 << 20
};

bool account_is_large(struct account *account)
{
    struct user *user = &account->user;
    return workqueue_has_work(&account->thread) || quota_taken(&user->quota) > LARGE_JOBS ||
           (budget_used(user_budget(user)) > LARGE_BYTES &&
            credit_pool_usage(&account->credit).memory > LARGE_BYTES);
}

bool accounts_any_is_large(struct server *server)
{
    struct account *account = LIST_FIRST(&server->accounts);
    while (account && !account_is_large(account))
        account = LIST_NEXT(account, link);
    return account;
}

bool account_is_busy(struct account *account)
{
    return workqueue_is_busy(&account->thread) || workqueue_is_busy(&account->short_bulk) ||
           workqueue_is_busy(&account->long_bulk);
}

void account_stop_threads(struct account *account)
{
    workqueue_deinit(&account->thread);
    workqueue_deinit(&account->short_bulk);
    workqueue_deinit(&account->long_bulk);
}

bool account_start_bulk(struct account *account, struct workqueue_item *item, size_t size)
{
    struct workqueue *queue = size < LONG_BULK_BYTES ? &account->short_bulk : &account->long_bulk;
    bool has_stopped = queue->thread_count == 0;
    if (has_stopped || store_capacity(account->store) < BULK_BYTES)
        return false;
    workqueue_post(queue, item);
    return true;
}

struct account *account_find(struct server *server, uint32_t uid)
{
    struct account *account = LIST_FIRST(&server->accounts);
    while (account && account->user.uid != uid)
        account = LIST_NEXT(account, link);
    return account;
}

static void user_worked(struct workqueue_item *item)
{
    executor_let_run(container_of(item, struct account, thread.deferred_done)->server->executor);
}

/* The pass walks the outcomes of all users. */
static bool offload_priority_pass(struct inheritance *inheritance)
{
    struct account *account = container_of(inheritance, struct account, inheritance);
    if (!offloader || !accounts_any_is_large(account->server))
        return false;
    workqueue_add(&account->thread, &inheritance->item);
    return true;
}

/* Undoes account_alloc(). */
static void account_dealloc(struct account *account)
{
    account_stop_threads(account);
    loop_share_deinit(&account->share);
    inheritance_deinit(&account->inheritance);
    free(account);
}

/* Makes an account that has its queues and events, but no store yet. NULL without memory. */
static struct account *account_alloc(struct server *server, uint32_t uid)
{
    struct event_base *loop = server->loop;
    struct account *account = aligned_alloc(alignof(struct account), sizeof *account);
    if (!account)
        return NULL;
    *account = (struct account){.server = server, .unseen.mutex = PTHREAD_MUTEX_INITIALIZER};
    if (workqueue_init(&account->thread, loop, "user", 1, user_worked) &&
        workqueue_init(&account->short_bulk, loop, "bulk", WORKQUEUE_THREADS_MAX, NULL) &&
        workqueue_init(&account->long_bulk, loop, "bulk", WORKQUEUE_THREADS_MAX, NULL) &&
        loop_share_init(&account->share, loop) &&
        inheritance_init(&account->inheritance, server, uid, offload_priority_pass))
        return account;
    account_dealloc(account);
    return NULL;
}

struct account *account_get(struct server *server, uint32_t uid, struct error **error)
{
    struct account *account = account_find(server, uid);
    if (account)
        return account;
    account = account_alloc(server, uid);
    if (!account)
        return error_set(error, error_from_code(-ENOMEM));
    unsigned nodes = server->worker_threads.topology.node_count;
    account->store = store_new(limit_of(USER_STORE), nodes, error);
    if (!account->store) {
        account_dealloc(account);
        return NULL;
    }
    account->closer = (struct closer){.loop = server->loop};
    credit_pool_init(&account->credit, account->store);
    user_init(&account->user, uid, store_storage(account->store), &server->services);
    lock_take(&server->accounts_lock);
    LIST_INSERT_HEAD(&server->accounts, account, link);
    lock_drop(&server->accounts_lock);
    return account;
}

struct error *accounts_forget_job(struct server *server, struct job *job)
{
    lock_take(&server->accounts_lock);
    struct account *account = account_find(server, job->outcome.uid);
    lock_drop(&server->accounts_lock);
    return account && unseen_forget(&account->unseen, job) ? NULL : search_forget(job);
}

static void forget_record(struct job *job, void *user)
{
    if (job->outcome.uid == ((struct user *)user)->uid)
        error_unref(search_forget(job));
}

void account_free(struct account *account)
{
    unseen_deinit(&account->unseen);
    search_visit(forget_record, &account->user);
    names_clear(&account->user);
    defer_run();
    meter_deinit(&account->sessions); /* but not the files, since a call on one may hang for ever */
    user_deinit(&account->user);
    store_free(account->store);
    closer_deinit(&account->closer);
    account_dealloc(account);
}

static struct error *bind_pages(const struct node_binding *binding, void *pages, size_t size)
{
    return topology_bind(binding->context, pages, size, binding->index);
}

struct error *account_bind_value(struct account *account, struct value *value, uint32_t node)
{
    const struct topology *topology = &account->server->worker_threads.topology;
    int index = topology_find_node(topology, node);
    if (index < 0)
        return error_new(-ENODEV, "there is no NUMA node %u", node);
    struct error *error =
        store_prepare_node(account->store, (unsigned)index + 1,
                           (struct node_binding){bind_pages, topology, (unsigned)index});
    if (!error)
        value->node = (uint8_t)(index + 1);
    return error_prefix(error, "the daemon cannot bind memory to the NUMA node %u: ", node);
}
