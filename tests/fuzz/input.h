/* What every fuzz target has: its entry point, a way to read its input, and a way to complain. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition);               \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Reading past its end gives zeros, so every input means something. */
struct input {
    const uint8_t *bytes;
    size_t size;
};

static inline struct input input_take(struct input *input, size_t size)
{
    struct input front = {input->bytes, size < input->size ? size : input->size};
    if (front.size > 0)
        *input = (struct input){input->bytes + front.size, input->size - front.size};
    return front;
}

static inline uint8_t input_byte(struct input *input)
{
    struct input front = input_take(input, 1);
    return front.size ? front.bytes[0] : 0;
}

/* A length, and that many bytes. A change to one clause leaves the meaning of the next alone. */
static inline struct input input_clause(struct input *input, unsigned longest)
{
    return input_take(input, input_byte(input) % (longest + 1));
}

static inline uint64_t input_word(struct input *input)
{
    uint64_t word = 0;
    for (unsigned shift = 0; shift < 64; shift += 8)
        word |= (uint64_t)input_byte(input) << shift;
    return word;
}

/* Mostly small or round, sometimes next to a power of two, and rarely anything at all. */
static inline uint64_t input_number(struct input *input)
{
    uint8_t byte = input_byte(input);
    if (byte < 192)
        return byte < 128 ? byte % 8 : 8 * (byte % 8 + 1);
    if (byte < 224)
        return input_byte(input);
    if (byte >= 252)
        return input_word(input);
    uint64_t power = (UINT64_C(1) << input_byte(input) % 64) + byte % 3 - 1;
    return byte < 244 ? power : -power;
}

#define INPUT_PICK(input, array) ((array)[input_byte(input) % COUNT(array)])
