/* What the stages of the pipeline and its kernel agree on. */
#ifndef PIPELINE_FRAME_H
#define PIPELINE_FRAME_H

#include <stdint.h>

enum {
    FRAME_WIDTH = 640,
    FRAME_HEIGHT = 480,
};

struct frame {
    uint64_t number;
    uint8_t pixels[FRAME_HEIGHT][FRAME_WIDTH];
};

#endif
