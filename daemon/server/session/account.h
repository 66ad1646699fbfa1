/*
 * What the server keeps for one user: the runtime's struct user, the store, and the threads that do
 * this user's long work (offloading.h). An account is made when it is first needed, and stays until
 * the daemon ends. The functions are for the event loop unless they say otherwise.
 */
#pragma once

#include "daemon/io/event/closer.h"
#include "daemon/io/event/loop_share.h"
#include "daemon/io/file/file.h"
#include "daemon/runtime/user/user.h"
#include "daemon/server/session/credit.h"
#include "daemon/server/session/inheritance.h"
#include "daemon/server/session/server.h"
#include "daemon/server/session/unseen.h"

struct account {
    struct user user;
    struct store *store;
    struct credit_pool credit;
    struct meter sessions;    /* that are open, whether or not they have said hello */
    uint64_t finished_before; /* the jobs of sessions that have been freed */
    struct file_count files;
    struct closer closer;
    struct server *server;
    struct loop_share share;
    struct workqueue thread; /* "the user's thread" */
    struct inheritance inheritance;
    struct workqueue short_bulk, long_bulk;
    struct unseen_records unseen;
    LIST_ENTRY(account) link;
};

#define CLOSER_IS_FULL "too many descriptors that the user has sent are waiting to be closed"

/* Returns the user's account, which it makes if there is none. The server owns it. */
struct account *account_get(struct server *server, uint32_t uid, struct error **error);

/* Returns the user's account, or NULL if there is none. */
struct account *account_find(struct server *server, uint32_t uid);

/* Frees it with the user's names, records and store. All sessions and workers have ended. */
void account_free(struct account *account);

/*
 * Whether the user has so much that the event loop must leave their work to their thread. A user
 * whose thread is at work counts as large too, which keeps that user's work in order.
 */
bool account_is_large(struct account *account);
bool accounts_any_is_large(struct server *server);

/* Whether any of its threads has work. */
bool account_is_busy(struct account *account);

/* Ends its threads, which are idle. It may be called again. */
void account_stop_threads(struct account *account);

/* From any thread: queues bulk work on `size` bytes. False if the caller must do it itself. */
bool account_start_bulk(struct account *account, struct workqueue_item *item, size_t size);

/* Makes the pages of a new value come from the NUMA node with that number. */
MUST_USE struct error *account_bind_value(struct account *account, struct value *value,
                                          uint32_t node);

/* From any thread: drops a job's record, which may be any user's. */
MUST_USE struct error *accounts_forget_job(struct server *server, struct job *job);
