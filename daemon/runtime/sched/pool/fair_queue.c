#include "daemon/runtime/sched/pool/fair_queue.h"

#include "daemon/base/invariant.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    LAG_MAX_NS = 10000000,   /* the most that idling saves up; more than a preempted step takes */
    IDLE_NS = 3000000,       /* a share that lags by more has been idle */
    DUE_NS = 4000000,        /* how long high priority may delay a flow that was idle */
    LEAD_MAX_NS = 250000000, /* over the flows that wait at another priority */
    PASS_OVER_MAX = 48,      /* choices that may pass over a priority or a yielded task */
    CHILDREN_IN_A_ROW = 8,
};

enum level {
    LEVEL_HIGH,
    LEVEL_NORMAL,
    LEVEL_LOW,
    LEVELS,
};

/* What a user has been charged, or a flow at one level. */
struct share {
    GList link; /* its data is the flow or user while it is listed, or NULL */
    uint64_t used;
    /* If the flow had been idle: its user's charge from which it passes higher priorities. */
    uint64_t due; /* or 0 */
};

struct user_state {
    struct share share;
    uint32_t generation;
    struct fair_list levels[LEVELS];
    unsigned passed_over[LEVELS];
};

struct flow_entry {
    struct user_state *user; /* it stays the same while the flow has tasks */
    uint32_t generation;
    unsigned takes;
    size_t counts[LEVELS];
    struct share shares[LEVELS];
    struct task_list tasks[LEVELS];
    struct task_list children, yielded;
    struct user_state as_user;
};

/* Shares */

static uint64_t used_of(const GList *link)
{
    return container_of(link, struct share, link)->used;
}

static void limit_lag(const struct fair_list *list, struct share *share)
{
    if (share->used + LAG_MAX_NS < list->floor)
        share->used = list->floor - LAG_MAX_NS;
}

/*
 * Inserts a share behind its equals. One that has just run belongs near the end, and a new one near
 * the front, so the search starts there.
 */
static void insert(struct fair_list *list, struct share *share, void *entry)
{
    GList *next = NULL;
    if (share->used < list->floor) {
        for (next = list->shares.head; next && used_of(next) <= share->used;)
            next = next->next;
    } else {
        for (GList *at = list->shares.tail; at && used_of(at) > share->used; at = at->prev)
            next = at;
    }
    share->link.data = entry;
    g_queue_insert_before_link(&list->shares, next, &share->link);
}

static void unlist(struct fair_list *list, struct share *share)
{
    g_queue_unlink(&list->shares, &share->link);
    share->link.data = NULL;
}

/* Lists a share unless it is listed. Returns whether it has been idle. */
static bool enlist(struct fair_list *list, struct share *share, void *entry)
{
    if (share->link.data)
        return false;
    bool was_idle = share->used + IDLE_NS < list->floor || share->used == 0;
    limit_lag(list, share);
    insert(list, share, entry);
    return was_idle;
}

static void charge(struct fair_list *list, struct share *share, int64_t nanoseconds, uint64_t most)
{
    void *entry = share->link.data;
    if (entry)
        unlist(list, share);
    limit_lag(list, share);
    share->used = MIN((uint64_t)MAX((int64_t)share->used + nanoseconds, 1), most);
    if (entry)
        insert(list, share, entry);
    const GList *first = list->shares.head;
    list->floor = MAX(list->floor, first ? MIN(used_of(first), share->used) : share->used);
}

/* Flows */

static enum level level_of(int priority)
{
    return (enum level)(PHL_PRIORITY_HIGH - priority);
}

static bool has_tasks(const struct flow_entry *entry)
{
    return entry->counts[LEVEL_HIGH] + entry->counts[LEVEL_NORMAL] + entry->counts[LEVEL_LOW] > 0;
}

static uint16_t flow_of(const struct fair_queue *queue, const struct flow_entry *entry)
{
    return (uint16_t)(entry - queue->entries);
}

/* A flow whose number has been reused starts with no charge. */
static struct flow_entry *entry_of(struct fair_queue *queue, uint16_t flow)
{
    struct flow_entry *entry = &queue->entries[flow];
    uint32_t generation = flow_generation(flow);
    if (likely(entry->user && entry->generation == generation) || has_tasks(entry))
        return entry;
    uint16_t user = flow_user(flow);
    entry->user = &queue->entries[user].as_user;
    entry->generation = generation;
    for (enum level level = 0; level < LEVELS; level++)
        entry->shares[level].used = 0;
    if (entry->user->generation != flow_generation(user) && !entry->user->share.link.data)
        *entry->user = (struct user_state){.generation = flow_generation(user)};
    return entry;
}

static struct task_list *node_list(struct fair_queue *queue, uint16_t flow, unsigned node)
{
    return &queue->node_lists[flow * queue->node_count + node];
}

static void publish(struct fair_queue *queue)
{
    uint32_t kinds = 0;
    for (unsigned i = 0; i < QUEUED_KINDS; i++)
        kinds |= (uint32_t)(queue->counts[i] > 0) << i;
    uint32_t sole_flow = queue->flow_count > 1 || (kinds & QUEUED_HIGH) ? SEVERAL_FLOWS
                         : queue->flow_count > 0                        ? queue->flow_sum + 1
                                                                        : 0;
    /* Every worker reads this cache line for each task, so it is written only for a change. */
    if (sole_flow != atomic_load_explicit(&queue->sole_flow, memory_order_relaxed))
        atomic_store_explicit(&queue->sole_flow, sole_flow, memory_order_relaxed);
    if (kinds != atomic_load_explicit(&queue->kinds, memory_order_relaxed))
        atomic_store(&queue->kinds, kinds);
}

static void set_urgent(struct fair_queue *queue, bool is_urgent)
{
    if (is_urgent != atomic_load_explicit(&queue->is_urgent, memory_order_relaxed))
        atomic_store_explicit(&queue->is_urgent, is_urgent, memory_order_relaxed);
}

static size_t *count_of(struct fair_queue *queue, unsigned kind)
{
    return &queue->counts[__builtin_ctz(kind)];
}

/* Counts a task that has been added, and returns whether it is urgent. */
static bool count_in(struct fair_queue *queue, struct flow_entry *entry, enum level level,
                     unsigned kind)
{
    bool is_urgent = false;
    if (!has_tasks(entry)) {
        queue->flow_count++;
        queue->flow_sum += flow_of(queue, entry);
    }
    if (entry->counts[level]++ == 0) {
        is_urgent = enlist(&entry->user->levels[level], &entry->shares[level], entry);
        bool was_idle = is_urgent;
        is_urgent |= enlist(&queue->users, &entry->user->share, entry->user) || level == LEVEL_HIGH;
        entry->shares[level].due = was_idle ? entry->user->share.used + DUE_NS : 0;
    }
    ++*count_of(queue, kind);
    publish(queue);
    return is_urgent;
}

static void count_out(struct fair_queue *queue, struct flow_entry *entry, enum level level,
                      unsigned kind)
{
    struct user_state *user = entry->user;
    debug_assert(*count_of(queue, kind) > 0 && entry->counts[level] > 0);
    --*count_of(queue, kind);
    if (--entry->counts[level] == 0) {
        unlist(&user->levels[level], &entry->shares[level]);
        if (!user->levels[LEVEL_HIGH].shares.head && !user->levels[LEVEL_NORMAL].shares.head &&
            !user->levels[LEVEL_LOW].shares.head)
            unlist(&queue->users, &user->share);
    }
    if (!has_tasks(entry)) {
        queue->flow_count--;
        queue->flow_sum -= flow_of(queue, entry);
    }
    publish(queue);
}

/* Adding */

static bool prefers_node(const struct fair_queue *queue, const struct task *task)
{
    return task->placement.node && queue->node_count > 0;
}

bool fair_queue_add(struct fair_queue *queue, struct task *task, bool has_yielded)
{
    struct flow_entry *entry = entry_of(queue, task->flow);
    enum level level = level_of(task_priority(task));
    unsigned kind = 1U << level;
    struct task_list *list = &entry->tasks[level];
    if (has_yielded && level != LEVEL_LOW) {
        level = LEVEL_NORMAL;
        kind = QUEUED_YIELDED;
        list = &entry->yielded;
    } else if (level == LEVEL_NORMAL && prefers_node(queue, task)) {
        kind = QUEUED_ON_NODE;
        list = node_list(queue, task->flow, task->placement.node - 1U);
        queue->node_counts[task->placement.node - 1]++;
    }
    /* Such children never pass through a deque, and their tree must stay small all the same. */
    if (task->kind == TASK_CHILD && level != LEVEL_NORMAL && !has_yielded)
        task_list_push(list, task);
    else
        task_list_append(list, task);
    bool is_urgent = count_in(queue, entry, level, kind);
    if (is_urgent)
        set_urgent(queue, true);
    return is_urgent;
}

void fair_queue_put_back(struct fair_queue *queue, struct task *task)
{
    if (task->kind != TASK_CHILD || prefers_node(queue, task) ||
        task_priority(task) != PHL_PRIORITY_NORMAL) {
        fair_queue_add(queue, task, false);
        return;
    }
    struct flow_entry *entry = entry_of(queue, task->flow);
    task_list_push(&entry->children, task);
    count_in(queue, entry, LEVEL_NORMAL, QUEUED_NORMAL);
}

/* Taking */

struct search {
    struct fair_queue *queue;
    unsigned kinds, node;
    bool other_nodes;
};

static struct task *take_from(const struct search *search, struct flow_entry *entry,
                              struct task_list *list, enum level level, unsigned kind)
{
    struct task *task = search->kinds & kind ? task_list_take(list) : NULL;
    if (task)
        count_out(search->queue, entry, level, kind);
    return task;
}

static struct task *take_for_node(const struct search *search, struct flow_entry *entry,
                                  unsigned node)
{
    struct fair_queue *queue = search->queue;
    struct task *task = take_from(search, entry, node_list(queue, flow_of(queue, entry), node),
                                  LEVEL_NORMAL, QUEUED_ON_NODE);
    if (task)
        queue->node_counts[node]--;
    return task;
}

static struct task *take_unyielded(const struct search *search, struct flow_entry *entry)
{
    unsigned node_count = search->queue->node_count;
    struct task_list *tasks = &entry->tasks[LEVEL_NORMAL];
    bool prefers_child =
        entry->children.first && (!tasks->first || entry->takes % CHILDREN_IN_A_ROW > 0);
    struct task *task = node_count > 0 ? take_for_node(search, entry, search->node) : NULL;
    if (!task)
        task = take_from(search, entry, prefers_child ? &entry->children : tasks, LEVEL_NORMAL,
                         QUEUED_NORMAL);
    for (unsigned i = 0; !task && search->other_nodes && i < node_count; i++)
        task = take_for_node(search, entry, (entry->takes + i) % node_count);
    return task;
}

static struct task *take_normal(const struct search *search, struct flow_entry *entry)
{
    struct task *task = NULL;
    if (++entry->takes % PASS_OVER_MAX == 0)
        task = take_from(search, entry, &entry->yielded, LEVEL_NORMAL, QUEUED_YIELDED);
    if (!task)
        task = take_unyielded(search, entry);
    if (!task && entry->yielded.first)
        task = take_from(search, entry, &entry->tasks[LEVEL_LOW], LEVEL_LOW, QUEUED_LOW);
    return task ? task : take_from(search, entry, &entry->yielded, LEVEL_NORMAL, QUEUED_YIELDED);
}

static struct task *take_at(const struct search *search, struct user_state *user, enum level level)
{
    static const unsigned kinds_at[LEVELS] = {
        QUEUED_HIGH, QUEUED_NORMAL | QUEUED_YIELDED | QUEUED_ON_NODE, QUEUED_LOW};
    const GList *link = search->kinds & kinds_at[level] ? user->levels[level].shares.head : NULL;
    for (; link; link = link->next) {
        struct flow_entry *entry = link->data;
        struct task *task = level == LEVEL_NORMAL ? take_normal(search, entry)
                                                  : take_from(search, entry, &entry->tasks[level],
                                                              level, kinds_at[level]);
        if (!task)
            continue;
        entry->shares[level].due = 0;
        user->passed_over[level] = 0;
        for (enum level lower = level + 1; lower < LEVELS; lower++)
            user->passed_over[lower] += user->levels[lower].shares.head != NULL;
        return task;
    }
    return NULL;
}

static bool is_overdue(const struct user_state *user, enum level level)
{
    const GList *first = user->levels[level].shares.head;
    uint64_t due =
        first && level == LEVEL_NORMAL ? container_of(first, struct share, link)->due : 0;
    return user->passed_over[level] >= PASS_OVER_MAX || (due && user->share.used >= due);
}

static struct task *take_of_user(const struct search *search, struct user_state *user)
{
    struct task *task = NULL;
    for (enum level level = LEVEL_LOW; !task && level > LEVEL_HIGH; level--)
        if (is_overdue(user, level))
            task = take_at(search, user, level);
    for (enum level level = LEVEL_HIGH; !task && level < LEVELS; level++)
        task = take_at(search, user, level);
    return task;
}

struct task *fair_queue_take(struct fair_queue *queue, unsigned kinds, unsigned node,
                             bool other_nodes)
{
    const struct search search = {queue, kinds, node, other_nodes};
    struct task *task = NULL;
    for (const GList *link = queue->users.shares.head; link; link = link->next)
        if ((task = take_of_user(&search, link->data)))
            break;
    if (kinds == QUEUED_ANY || queue->flow_count == 0)
        set_urgent(queue, false);
    return task;
}

struct task *fair_queue_take_of(struct fair_queue *queue, uint16_t flow, unsigned node)
{
    const struct search search = {queue, QUEUED_NORMAL | QUEUED_ON_NODE, node, false};
    struct flow_entry *entry = &queue->entries[flow];
    return entry->counts[LEVEL_NORMAL] > 0 ? take_normal(&search, entry) : NULL;
}

size_t fair_queue_count_below_high(const struct fair_queue *queue, uint16_t flow)
{
    return queue->entries[flow].counts[LEVEL_NORMAL] + queue->entries[flow].counts[LEVEL_LOW];
}

struct task *fair_queue_take_below_high(struct fair_queue *queue, uint16_t flow)
{
    const struct search search = {queue, QUEUED_ANY & ~QUEUED_YIELDED, 0, true};
    struct flow_entry *entry = &queue->entries[flow];
    struct task *task = take_from(&search, entry, &entry->tasks[LEVEL_LOW], LEVEL_LOW, QUEUED_LOW);
    return task || entry->counts[LEVEL_NORMAL] == 0 ? task : take_unyielded(&search, entry);
}

bool fair_queue_has_others(const struct fair_queue *queue, uint16_t flow)
{
    return queue->flow_count > (unsigned)has_tasks(&queue->entries[flow]);
}

void fair_queue_charge(struct fair_queue *queue, uint16_t flow, int64_t nanoseconds)
{
    struct flow_entry *entry = entry_of(queue, flow);
    for (enum level level = 0; level < LEVELS; level++) {
        struct fair_list *list = &entry->user->levels[level];
        charge(list, &entry->shares[level], nanoseconds, list->floor + LEAD_MAX_NS);
    }
    charge(&queue->users, &entry->user->share, nanoseconds, UINT64_MAX);
}

static size_t tables_size(const struct fair_queue *queue)
{
    return FLOWS * (sizeof *queue->entries + queue->node_count * sizeof *queue->node_lists);
}

bool fair_queue_init(struct fair_queue *queue, unsigned node_count)
{
    *queue = (struct fair_queue){
        .node_count = node_count > 1 ? node_count : 0,
        .node_counts = calloc(node_count, sizeof *queue->node_counts),
    };
    /* These pages cost nothing until a flow reaches them. */
    void *tables =
        mmap(NULL, tables_size(queue), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (tables == MAP_FAILED)
        return false;
    queue->entries = tables;
    queue->node_lists = (struct task_list *)(queue->entries + FLOWS);
    return queue->node_counts;
}

void fair_queue_deinit(struct fair_queue *queue)
{
    if (queue->entries)
        munmap(queue->entries, tables_size(queue));
    free((void *)queue->node_counts);
}
