/* usage: seeds TARGET FOLDER. Writes each input of a corpus to a file, for libFuzzer. */
#include "tests/fuzz/corpus.h"
#include "tests/fuzz/input.h"

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    g_autoptr(GPtrArray) inputs = corpus_read(argv[1]);
    for (unsigned i = 0; i < inputs->len; i++) {
        const GByteArray *input = inputs->pdata[i];
        g_autofree char *path = g_strdup_printf("%s/seed-%u", argv[2], i + 1);
        REQUIRE(g_file_set_contents(path, (const char *)input->data, input->len, NULL));
    }
    return EXIT_SUCCESS;
}
