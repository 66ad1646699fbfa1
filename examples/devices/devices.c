/*
 * Devices are not a feature of the daemon. This folder shows how an ordinary plugin drives one, and
 * opencl/ and cuda/ are code to copy into your own.
 *
 * This program adds each of two vectors to the other in turn, which makes Fibonacci numbers. The
 * device changes one and the CPU the other, with no wait in between. The result is compared with
 * that of the CPU alone.
 */
#include "examples/common/support.h"
#include "examples/devices/axpy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS = 12, /* few enough that floats hold every number exactly */
};

static phl_connection *connection;

static phl_kernel load_axpy(const char *plugin)
{
    char text[32];
    snprintf(text, sizeof text, ".libs/%s.so", plugin);
    char *path = beside_program(text);
    int result = phl_plugin_load(connection, path, 0);
    free(path);
    must(result);

    phl_kernel kernel;
    snprintf(text, sizeof text, "%s.axpy", plugin);
    must(phl_kernel_find(connection, text, &kernel));
    return kernel;
}

static phl_value new_digits(size_t count)
{
    phl_value value;
    phl_buffer buffer;
    void *data;
    must(phl_value_new(connection, &value));
    must(phl_acquire(value, PHL_OVERWRITE, &buffer, NULL));
    must(phl_buffer_resize(buffer, count * sizeof(float), &data));
    for (size_t i = 0; i < count; i++)
        ((float *)data)[i] = (float)(i % 10);
    must(phl_buffer_release(buffer));
    return value;
}

static phl_value take_turns(phl_kernel first, phl_kernel second, size_t count)
{
    const struct axpy_args once = {1};
    phl_value x = new_digits(count);
    phl_value y = new_digits(count);
    for (int round = 0; round < ROUNDS; round++) {
        must(phl_submit(connection,
                        PHL_JOB(first, PHL_ARGS(once), PHL_ACCESS(phl_read(x), phl_write(y))),
                        NULL));
        must(phl_submit(connection,
                        PHL_JOB(second, PHL_ARGS(once), PHL_ACCESS(phl_read(y), phl_write(x))),
                        NULL));
    }
    return x;
}

/* Waits for the jobs that write the value. It stays mapped until the connection ends. */
static const float *floats_of(phl_value value)
{
    phl_buffer buffer;
    void *data;
    must(phl_acquire(value, PHL_READ, &buffer, NULL));
    must(phl_buffer_map(buffer, PHL_FOREVER, &data, NULL));
    return data;
}

int main(int argc, char **argv)
{
    if (argc != 3 || (strcmp(argv[1], "opencl") != 0 && strcmp(argv[1], "cuda") != 0))
        die(EXIT_USAGE, "usage: devices opencl|cuda COUNT");
    size_t count = parse_number("COUNT", argv[2], 0, UINT32_MAX);
    must(phl_connect(NULL, &connection));
    phl_kernel cpu = load_axpy("cpu");
    phl_value mixed = take_turns(load_axpy(argv[1]), cpu, count);
    phl_value plain = take_turns(cpu, cpu, count);

    const float *found = floats_of(mixed);
    const float *expected = floats_of(plain);
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (found[i] != expected[i])
            die(EXIT_FAILURE, "element %zu is %g, not %g", i, found[i], expected[i]);
        sum += found[i];
    }
    print("%zu floats with the sum %.0f, as on the CPU alone\n", count, sum);
    phl_disconnect(connection);
    return EXIT_SUCCESS;
}
