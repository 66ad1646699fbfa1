/*
 * What a daemon with --private tells `phalanstery with-daemon` through its ready descriptor,
 * after the first newline. The daemon closes the descriptor once its jobs have ended and its
 * state is saved.
 */
#pragma once

enum private_news {
    PRIVATE_AT_RISK = '?', /* the daemon is stopping, and has jobs to finish */
    PRIVATE_SAFE = '\n',   /* the jobs have finished, and any state is saved */
};
