#include "daemon/server/offloading.h"

#include "daemon/trusted/trusted.h"

#include <signal.h>

/* A walk over so much takes a few milliseconds. */
enum {
    LARGE_JOBS = 1 << 14,
    LARGE_BYTES = 4 << 20,
};

/* Bulk work on fewer bytes has its own queue, so it never waits behind gigabytes. */
enum {
    LONG_BULK_BYTES = 32 << 20
};

bool user_is_large(struct account *account)
{
    struct user *user = &account->user;
    return workqueue_has_work(&account->thread) || quota_taken(&user->quota) > LARGE_JOBS ||
           (budget_used(user_budget(user)) > LARGE_BYTES &&
            credit_pool_usage(&account->credit).memory > LARGE_BYTES);
}

bool any_user_is_large(struct server *server)
{
    struct account *account = LIST_FIRST(&server->accounts);
    while (account && !user_is_large(account))
        account = LIST_NEXT(account, link);
    return account;
}

static struct server *server_of(struct offloader *base)
{
    return container_of(base, struct server, offloader);
}

static bool is_large(struct offloader *base, uint32_t uid)
{
    struct account *account = server_find_account(server_of(base), uid);
    return account && user_is_large(account);
}

static void to_user(struct offloader *base, uint32_t uid, struct work *work)
{
    workqueue_defer(&server_find_account(server_of(base), uid)->thread, work);
}

static void to_loader(struct offloader *base, struct work *work)
{
    server_of(base)->unloads++;
    workqueue_defer(&server_of(base)->loader, work);
}

static void user_worked(struct workqueue_item *item)
{
    executor_let_run(container_of(item, struct account, thread.deferred_done)->server->executor);
}

/* A plugin that unloads has no jobs, so this has made none ready. */
static void loader_worked(struct workqueue_item *item)
{
    (void)item;
}

bool offloading_init(struct server *server)
{
    server->offloader = (struct offloader){is_large, to_user, to_loader};
    offloader = &server->offloader;
    return workqueue_init(&server->loader, server->loop, "loader", 1, loader_worked);
}

bool offloading_add_user(struct server *server, struct account *account)
{
    account->server = server;
    struct event_base *loop = server->loop;
    return workqueue_init(&account->thread, loop, "user", 1, user_worked) &&
           workqueue_init(&account->short_bulk, loop, "bulk", WORKQUEUE_THREADS_MAX, NULL) &&
           workqueue_init(&account->long_bulk, loop, "bulk", WORKQUEUE_THREADS_MAX, NULL);
}

void offloading_remove_user(struct account *account)
{
    workqueue_deinit(&account->thread);
    workqueue_deinit(&account->short_bulk);
    workqueue_deinit(&account->long_bulk);
}

bool offloading_start_bulk(struct account *account, struct workqueue_item *item, size_t size)
{
    struct workqueue *queue = size < LONG_BULK_BYTES ? &account->short_bulk : &account->long_bulk;
    bool has_stopped = queue->thread_count == 0;
    if (has_stopped || store_capacity(account->store) < BULK_BYTES)
        return false;
    workqueue_post(queue, item);
    return true;
}

static bool has_busy_thread(struct account *account)
{
    return workqueue_is_busy(&account->thread) || workqueue_is_busy(&account->short_bulk) ||
           workqueue_is_busy(&account->long_bulk);
}

bool offloading_is_idle(struct server *server)
{
    struct account *account = LIST_FIRST(&server->accounts);
    while (account && !has_busy_thread(account))
        account = LIST_NEXT(account, link);
    return !account && !workqueue_is_busy(&server->loader);
}

void offloading_stop(struct server *server)
{
    struct account *account;
    offloader = NULL;
    LIST_FOREACH (account, &server->accounts, link)
        offloading_remove_user(account);
    workqueue_deinit(&server->loader);
}

static void load(struct workqueue_item *item)
{
    struct trusted_loading *loading = container_of(item, struct trusted_loading, item);
    /* The threads and programs that its init hook starts inherit the mask. */
    sigset_t none;
    sigset_t before;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, &before);
    loading->plugin = trusted_load(loading->file, loading->path, &loading->error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void offloading_load(struct server *server, struct trusted_loading *loading)
{
    loading->item.run = load;
    workqueue_add(&server->loader, &loading->item);
}
