/*
 * What a daemon with --private tells `phalanstery with-daemon` through its ready descriptor, after
 * the first newline. It closes that once its jobs have ended and its state is saved.
 */
#pragma once

enum private_news {
    PRIVATE_AT_RISK = '?', /* it is stopping, and has jobs to finish */
    PRIVATE_SAFE = '\n',   /* they have finished, and any state is saved */
};
