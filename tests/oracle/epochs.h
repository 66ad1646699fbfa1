/*
 * The interpreter's values. One access ends before the next begins, so a queue is no more than the
 * state of its latest epoch and the times before which its accesses cannot have retired.
 */
#pragma once

#include "tests/oracle/effect.h"
#include "tests/oracle/inquiry.h"

struct queue {
    struct fault mark;
    int written_at;
    int read_at;
};

struct shape {
    int offset;
    int rows;
    int row_size;
    int stride;
};

struct storage {
    unsigned char bytes[MAX_BYTES];
    int size;
    bool constructed;
    bool ever_named;
    enum type type;
    int part_count;
    int merges;
    struct shape parts[MAX_PARTS];
    struct queue queues[1 + MAX_PARTS]; /* of the whole or the bytes between, then of each part */
};

enum view_kind {
    VIEW_WHOLE,
    VIEW_ALIAS,
    VIEW_PART,
    VIEW_RANGE,
};

/* What a handle stands for. */
struct view {
    struct storage *storage;
    enum view_kind kind;
    int part;   /* NONE unless it is a part or an alias of one */
    int merges; /* of the storage when that part was made */
    struct shape shape;
    bool read_only;
    struct queue *queue;       /* of a range, which has no other */
    const struct hold *lender; /* of a range */
};

enum hold_state {
    HOLD_UNCLAIMED,
    HOLD_GRANTED,
    HOLD_DENIED, /* by PHL_MAYBE */
    HOLD_LENT,
    HOLD_RETIRED, /* or never enrolled */
};

/* One access. */
struct hold {
    struct view view;
    uint32_t mode;
    enum hold_state state;
    bool used;        /* since the grant, it asked for the data, resized or took something in */
    bool overwritten; /* by the job or by a child */
    struct ranges *ranges; /* while it is lent in ranges */
};

struct view view_whole(struct storage *storage);
struct view view_part(struct storage *storage, int part);
bool view_is_stale(const struct view *view);
bool views_share_queue(const struct view *a, const struct view *b);

struct fault view_mark(const struct view *view);
void view_set_mark(const struct view *view, struct fault mark);

/* No later access has its turn before that time. */
void view_delay(const struct view *view, int time);

void storage_partition(struct storage *storage, const struct shape *parts, int count);
void storage_merge(struct storage *storage);

bool hold_writes(const struct hold *hold);

/* The earliest time at which its turn comes. */
int hold_turn(const struct hold *hold);

/* Grants or denies the buffer, or returns the fault that ends `actor` instead. */
struct fault hold_judge(struct inquiry *inquiry, struct hold *hold, int actor);

struct region hold_data(struct hold *hold);

/* Both return as the kernel's calls do. */
int hold_resize(struct inquiry *inquiry, struct hold *hold, int size);
int hold_take(struct inquiry *inquiry, struct hold *from, struct hold *to);

void hold_lend(struct inquiry *inquiry, struct hold *hold);

/* With the time NONE, later accesses are not known to come any later for it. */
void hold_retire(struct inquiry *inquiry, struct hold *hold, struct fault fault, int time);
