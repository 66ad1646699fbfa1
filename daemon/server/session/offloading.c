#include "daemon/server/session/offloading.h"

#include "daemon/server/session/account.h"
#include "daemon/trusted/trusted.h"

#include <signal.h>

static struct server *server_of(struct offloader *base)
{
    return container_of(base, struct server, offloader);
}

static bool is_large(struct offloader *base, uint32_t uid)
{
    struct account *account = account_find(server_of(base), uid);
    return account && account_is_large(account);
}

static void to_user(struct offloader *base, uint32_t uid, struct work *work)
{
    workqueue_defer(&account_find(server_of(base), uid)->thread, work);
}

static void to_loader(struct offloader *base, struct work *work)
{
    server_of(base)->unloads++;
    workqueue_defer(&server_of(base)->loader, work);
}

/* A plugin that unloads has no jobs, so the loader never makes any ready. */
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

bool offloading_is_idle(struct server *server)
{
    struct account *account = LIST_FIRST(&server->accounts);
    while (account && !account_is_busy(account))
        account = LIST_NEXT(account, link);
    return !account && !workqueue_is_busy(&server->loader);
}

void offloading_stop(struct server *server)
{
    struct account *account;
    offloader = NULL;
    LIST_FOREACH (account, &server->accounts, link)
        account_stop_threads(account);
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
