/*
 * Stands in for libFuzzer: runs the target of the program's name on each input of its corpus, and
 * then on copies with a few bytes changed, the same ones each time.
 */
#include "tests/fuzz/corpus.h"
#include "tests/fuzz/input.h"

#include <errno.h>

enum {
    MUTANTS = 20,
    CHANGES = 3,
};

int main(void)
{
    g_autoptr(GPtrArray) inputs = corpus_read(program_invocation_short_name);
    for (unsigned i = 0; i < inputs->len; i++) {
        const GByteArray *input = inputs->pdata[i];
        g_autoptr(GRand) random = g_rand_new_with_seed(i);
        for (unsigned mutant = 0; mutant <= MUTANTS; mutant++) {
            g_autofree uint8_t *bytes = g_memdup2(input->data, input->len);
            for (unsigned change = 0; mutant > 0 && change <= mutant % CHANGES; change++) {
                int at = g_rand_int_range(random, 0, (int)input->len);
                bytes[at] ^= 1U << g_rand_int_range(random, 0, 8);
            }
            fprintf(stderr, "input %u, mutant %u\n", i + 1, mutant);
            LLVMFuzzerTestOneInput(bytes, input->len);
        }
    }
    return EXIT_SUCCESS;
}
