#include "tests/bench/beside/board.h"

#include "tests/bench/arithmetic.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SLICE = 1 << 14, /* rounds that a long job does before it counts them */
};

struct board *board;

int board_map(const char *path)
{
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (path && fd < 0)
        return -errno;
    void *memory = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE,
                        MAP_SHARED | (path ? 0 : MAP_ANONYMOUS), fd, 0);
    int error = memory == MAP_FAILED ? -errno : 0;
    if (path)
        close(fd);
    if (!error)
        board = memory;
    return error;
}

void board_set_stage(enum stage stage)
{
    board->stage = stage;
    syscall(SYS_futex, &board->stage, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void board_await_stage(enum stage stage)
{
    for (unsigned now; (now = board->stage) < stage;)
        syscall(SYS_futex, &board->stage, FUTEX_WAIT, now, NULL, NULL, 0);
}

uint64_t board_rounds(enum side side)
{
    uint64_t total = 0;
    for (unsigned i = 0; i < COUNTERS; i++)
        total += board->counters[i].rounds[side];
    return total;
}

bool work_do(const struct work *work)
{
    for (uint64_t left = work->rounds; left > 0;) {
        if (board->stage == STAGE_OVER)
            return false;
        uint64_t rounds = left < SLICE ? left : SLICE;
        churn(0, rounds);
        board->counters[(unsigned)sched_getcpu() % COUNTERS].rounds[work->side] += rounds;
        left -= rounds;
    }
    return true;
}

void work_sleep(void)
{
    board->sleepers++;
    board_await_stage(STAGE_OVER);
}
