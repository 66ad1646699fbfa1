/* A list of ready tasks, linked through their `next`. All zeros is empty. */
#pragma once

#include "daemon/runtime/job/lifecycle.h"

struct task_list {
    struct task *first, *last;
};

static inline void task_list_append(struct task_list *list, struct task *task)
{
    task->next = NULL;
    if (list->first)
        list->last->next = task;
    else
        list->first = task;
    list->last = task;
}

/* Adds a task at the front. */
static inline void task_list_push(struct task_list *list, struct task *task)
{
    task->next = list->first;
    if (!list->first)
        list->last = task;
    list->first = task;
}

/* Removes and returns the first task, or NULL. */
static inline struct task *task_list_take(struct task_list *list)
{
    struct task *task = list->first;
    if (task)
        list->first = task->next;
    return task;
}
