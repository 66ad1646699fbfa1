/*
 * Three processes pass live frames along, each until it is killed. Each stage takes the newest
 * frame, so a slow one skips frames and the numbers that `show` prints may have gaps.
 *
 *   pipeline produce  ->  "pipeline.raw"  ->  pipeline filter  ->  "pipeline.filtered"
 *                                                                      ->  pipeline show
 *
 * Each frame is a value of its own that is written once, in the store, and never copied. The
 * stages know the two names and nothing of each other, so they start in any order and any one may
 * be killed and restarted. A name is only ever bound to a finished frame, and a frame is freed
 * when its name has moved on and its readers are done. So frames never pile up.
 *
 * A name is not a queue. If every item counts, submit a job for each, as examples/wordcount does.
 */
#include "examples/common/support.h"
#include "examples/pipeline/frame.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RAW "pipeline.raw"
#define FILTERED "pipeline.filtered"

enum {
    FRAME_MICROSECONDS = 20000,
    STRIPE = 80, /* pixels across */
    SPEED = 7,   /* pixels per frame */
    COLUMNS = 64,
};

static phl_connection *connection;

/* Waits for a publish or a watch. The result of both is a version. */
static void await(phl_outcome outcome)
{
    uint64_t version;
    must(phl_result(outcome, &version, sizeof version));
    must(phl_outcome_free(outcome));
}

/* Hands the frame over to the name, once its writer has succeeded. */
static void publish(phl_value frame, const char *name)
{
    phl_outcome published;
    must(phl_publish(frame, name, &published));
    await(published);
    must(phl_value_free(frame));
}

/* Waits for a frame that is newer than version *seen, and opens the newest. */
static phl_value open_next(const char *name, uint64_t *seen)
{
    phl_value frame;
    int error;
    do {
        phl_outcome newer;
        must(phl_watch(connection, name, *seen, &newer));
        await(newer);
        error = phl_value_open(connection, name, &frame, seen);
    } while (error == -ENOENT); /* it was unlinked in between */
    must(error);
    return frame;
}

/* Trades the handle for a buffer, which keeps the frame alive until it is released. */
static const struct frame *map(phl_value frame, phl_buffer *buffer)
{
    void *data;
    size_t size;
    must(phl_acquire(frame, PHL_READ, buffer, NULL));
    must(phl_value_free(frame));
    must(phl_buffer_map(*buffer, PHL_FOREVER, &data, &size));
    if (size != sizeof(struct frame))
        die(EXIT_FAILURE, "a value of %zu bytes is no frame", size);
    return data;
}

/* A producer that is restarted goes on from the last frame that was published. */
static uint64_t last_number(void)
{
    phl_value last;
    int error = phl_value_open(connection, RAW, &last, NULL);
    if (error == -ENOENT)
        return 0;
    must(error);
    phl_buffer buffer;
    uint64_t number = map(last, &buffer)->number;
    must(phl_buffer_release(buffer));
    return number;
}

/* Upright stripes that drift to the left. */
static void draw(struct frame *frame, uint64_t number)
{
    frame->number = number;
    for (size_t y = 0; y < FRAME_HEIGHT; y++)
        for (size_t x = 0; x < FRAME_WIDTH; x++)
            frame->pixels[y][x] = (x + number * SPEED) / STRIPE % 2 ? UINT8_MAX : 0;
}

static void produce(void)
{
    for (uint64_t number = last_number() + 1;; number++) {
        phl_value frame;
        phl_buffer buffer;
        void *data;
        must(phl_value_new(connection, &frame));
        must(phl_acquire(frame, PHL_OVERWRITE, &buffer, NULL));
        must(phl_buffer_resize(buffer, sizeof(struct frame), &data));
        draw(data, number);
        must(phl_buffer_release(buffer));
        publish(frame, RAW);
        usleep(FRAME_MICROSECONDS);
    }
}

static void filter(void)
{
    phl_kernel blur;
    load_kernels(connection, 0);
    must(phl_kernel_find(connection, "pipeline.blur", &blur));
    for (uint64_t seen = 0;;) {
        phl_value sharp = open_next(RAW, &seen);
        phl_value soft;
        must(phl_value_new(connection, &soft));
        must(phl_submit(connection, PHL_JOB(blur, PHL_ACCESS(phl_read(sharp), phl_overwrite(soft))),
                        NULL));
        must(phl_value_free(sharp));
        publish(soft, FILTERED);
    }
}

/* Prints each frame as one line: its number, and the shades along its diagonal. */
static void show(void)
{
    static const char shades[8] = " .:-=+#@";
    for (uint64_t seen = 0;;) {
        phl_buffer buffer;
        const struct frame *frame = map(open_next(FILTERED, &seen), &buffer);
        char line[COLUMNS + 1] = "";
        for (size_t i = 0; i < COLUMNS; i++) {
            uint8_t pixel = frame->pixels[i * FRAME_HEIGHT / COLUMNS][i * FRAME_WIDTH / COLUMNS];
            line[i] = shades[pixel * sizeof shades / (UINT8_MAX + 1)];
        }
        print("%6" PRIu64 " |%s|\n", frame->number, line);
        must(phl_buffer_release(buffer));
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } stages[] = {{"produce", produce}, {"filter", filter}, {"show", show}};

    for (size_t i = 0; argc == 2 && i < sizeof stages / sizeof *stages; i++)
        if (strcmp(argv[1], stages[i].name) == 0) {
            must(phl_connect(NULL, &connection));
            stages[i].run();
        }
    die(EXIT_USAGE, "usage: pipeline produce|filter|show");
}
