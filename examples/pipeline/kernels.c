#include "examples/pipeline/frame.h"

#include <phalanstery/plugin.h>

#include <errno.h>

enum {
    WINDOW = 64,
};

/* Each pixel becomes the mean of the WINDOW pixels that start at it, around the edge. */
static void blur_row(const uint8_t *sharp, uint8_t *soft)
{
    int sum = 0;
    for (size_t x = 0; x < WINDOW; x++)
        sum += sharp[x];
    for (size_t x = 0; x < FRAME_WIDTH; x++) {
        soft[x] = (uint8_t)(sum / WINDOW);
        sum += sharp[(x + WINDOW) % FRAME_WIDTH] - sharp[x];
    }
}

static phl_step blur(phl_job *job)
{
    if (phl_size(job, 0) != sizeof(struct frame))
        return phl_fail(job, EINVAL, "a value of %zu bytes is no frame", phl_size(job, 0));
    int error = phl_resize(job, 1, sizeof(struct frame));
    if (error)
        return phl_fail(job, error, "cannot make room for a frame");

    const struct frame *sharp = phl_data(job, 0);
    struct frame *soft = phl_data(job, 1);
    soft->number = sharp->number;
    for (size_t y = 0; y < FRAME_HEIGHT; y++)
        blur_row(sharp->pixels[y], soft->pixels[y]);
    return PHL_DONE;
}

/* The daemon refuses a job whose accesses are not these. */
static const phl_operand blur_operands[] = {
    {"sharp", PHL_READ, NULL},
    {"soft", PHL_OVERWRITE, NULL},
};

PHL_PLUGIN("pipeline",
           PHL_KERNEL(blur, PHL_SUMMARY("Blurs the rows of a frame"), PHL_OPERANDS(blur_operands)));
