/*
 * Ready jobs, first come first served within a lane, while the lanes that have any take turns. An
 * owner's jobs keep to one lane, so its backlog delays another owner's next job by a single step.
 * All zeros is empty.
 */
#pragma once

#include "daemon/sched/task_list.h"

struct owner_lane {
    struct task_list jobs;
    struct owner_lane *next; /* those that have jobs form a circle */
};

struct fair_list {
    struct owner_lane *last; /* its successor's turn has come; NULL if there are no jobs */
    struct owner_lane lanes[OWNER_LANES];
};

static inline void fair_list_append(struct fair_list *list, struct task *task)
{
    struct owner_lane *lane = &list->lanes[task->owner->lane];
    if (!lane->jobs.first) {
        struct owner_lane *last = list->last ? list->last : lane;
        lane->next = last->next;
        last->next = list->last = lane;
    }
    task_list_append(&lane->jobs, task);
}

static inline struct task *fair_list_take(struct fair_list *list)
{
    if (!list->last)
        return NULL;
    struct owner_lane *lane = list->last->next;
    struct task *task = task_list_take(&lane->jobs);
    if (lane->jobs.first)
        list->last = lane;
    else if (lane == list->last)
        list->last = NULL;
    else
        list->last->next = lane->next;
    return task;
}
