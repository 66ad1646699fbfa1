/* Counts of what happened in the runs that the interpreter accepted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define FEATURES(X)                                                                                \
    X(WHOLE, "plain value granted") /* these four go as enum view_kind does */                     \
    X(ALIAS, "alias granted")                                                                      \
    X(PART, "part granted")                                                                        \
    X(RANGE, "range granted")                                                                      \
    X(RANGE_OVERLAPPED, "range lent after an earlier child wrote some of it")                      \
    X(RANGE_MARKED, "range passed its mark on to the buffer")                                      \
    X(AWAITED_ANY, "parent awaited any of two children")                                           \
    X(POLLED_EARLY, "poll came before a buffer's turn")                                            \
    X(POLLED_IN_TURN, "poll found a buffer's turn")                                                \
    X(REFUSED, "job refused")                                                                      \
    X(MAYBE, "maybe ran with no data")                                                             \
    X(OR_CANCEL, "or-cancel canceled")                                                             \
    X(HEALED, "value healed")                                                                      \
    X(MARKED, "epoch marked")                                                                      \
    X(LAZY_CLAIMED, "lazy buffer claimed")                                                         \
    X(TAKEN, "contents taken")                                                                     \
    X(KERNEL_GAVE_UP, "kernel saw a cancel")                                                       \
    X(TIMED_OUT, "job timed out")                                                                  \
    X(HELD_BACK, "job held back by a later call of the client")                                    \
    X(CHILD_PART, "child named a part of a held whole")                                            \
    X(CHILD_FAILED_PARENT, "child failed its parent")                                              \
    X(CHILD_CANCELED_PARENT, "child's cancel from outside ended its parent")                       \
    X(CHILD_OVERRULED_PARENT, "child's error took the place of its parent's cancel")               \
    X(AWAITED_FAILED_PARENT, "awaited child failed its parent")                                    \
    X(PEEK_EXCUSED, "look excused a child")                                                        \
    X(DROP_EXCUSED, "drop excused a child")                                                        \
    X(CHILD_CANCELED, "parent canceled a child")                                                   \
    X(CANCEL_INHERITED, "child canceled with its parent")                                          \
    X(TAKEN_BACK, "lent buffer taken back")                                                        \
    X(CANCEL_BEFORE, "cancel came before the start")                                               \
    X(CANCEL_DURING, "cancel came after the start")                                                \
    X(CANCEL_LATE, "cancel came after the end")                                                    \
    X(BARE_DONE, "bare job done") /* these go in pairs: a client's job, then a child */            \
    X(BARE_CHILD_DONE, "bare child done")                                                          \
    X(BARE_FAILED, "bare job failed after its start")                                              \
    X(BARE_CHILD_FAILED, "bare child failed after its start")                                      \
    X(BARE_CANCELED, "bare job canceled from outside")                                             \
    X(BARE_CHILD_CANCELED, "bare child canceled from outside")                                     \
    X(BARE_JOINED, "bare job joined its children")                                                 \
    X(BARE_CHILD_JOINED, "bare child joined its children")                                         \
    X(BARE_RELEASED, "bare job released a buffer")                                                 \
    X(BARE_CHILD_RELEASED, "bare child released a buffer")                                         \
    X(BARE_LENT, "bare job lent a buffer")                                                         \
    X(BARE_CHILD_LENT, "bare child lent a buffer")                                                 \
    X(ACQUIRED, "client's buffer used")                                                            \
    X(COPIED, "copy done")                                                                         \
    X(ASSIGN_MOVED, "assign moved a handle")                                                       \
    X(ASSIGN_THROUGH, "assign wrote through")                                                      \
    X(PARTITIONED, "partition made")                                                               \
    X(MERGED, "merge done")                                                                        \
    X(PUBLISHED, "publish bound a name")                                                           \
    X(OTHER_SESSION_LOOKED, "another session looked at an error or a cancel")                      \
    X(FINISH_CANCEL, "finish reported a cancel")                                                   \
    X(FINISH_ERROR, "finish reported an error")

#define FEATURE_NAME(name, words) HIT_##name,
enum feature {
    FEATURES(FEATURE_NAME) FEATURE_COUNT
};
#undef FEATURE_NAME

struct coverage {
    uint64_t counts[FEATURE_COUNT];
};

void coverage_add(struct coverage *total, const struct coverage *more);
void coverage_print(const struct coverage *coverage, FILE *out);

/* Names on `out` each feature that never occurred. */
bool coverage_is_complete(const struct coverage *coverage, FILE *out);
