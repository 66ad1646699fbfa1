/* What an input can make the puppet do, from a correct host's work to noise. */
#pragma once

#include "tests/fuzz/peer.h"

enum {
    MISCHIEF_MOVES = 0x30
};

/* Forgets the last input's plans. Reports take the numbers in them from the peer's handles. */
void mischief_begin(struct peer *peer);

/* Without a host, it can only make plans for the next. The details must outlast the input. */
void mischief_move(unsigned which, struct input details);
