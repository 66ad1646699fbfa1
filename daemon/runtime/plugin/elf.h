/* Reads what loading needs to know of a shared object, and makes the changes that a copy needs. */
#pragma once

#include "daemon/base/error.h"

#include <link.h>

/* Checks the headers. Fails with -ENOEXEC for a file that the loader would misjudge or crash on. */
MUST_USE struct error *elf_check(int file, size_t size);

/* A copy that has passed elf_check(), mapped for writing. A missing table has a count of 0. */
struct elf {
    int file;
    char *bytes;
    size_t size;
    ElfW(Dyn) * entries;
    ElfW(Sym) * symbols;
    const char *strings;
    size_t entry_count, symbol_count, strings_size;
    ElfW(Addr) strings_address;
};

/* Maps the file. The caller keeps the descriptor. */
MUST_USE struct error *elf_open(struct elf *elf, int file, size_t size);

/* Accepts a struct that is closed already, or all zeros. */
void elf_close(struct elf *elf);

/* Returns the name of the first needed library that has this prefix, or NULL. */
const char *elf_needs(const struct elf *elf, const char *prefix);

bool elf_imports(const struct elf *elf, const char *symbol);

/* Whether it was linked with -z nodelete. */
bool elf_is_nodelete(const struct elf *elf);

/* Writes that folder in place of $ORIGIN. The file may grow, but the mapping does not. */
MUST_USE struct error *elf_set_origin(struct elf *elf, const char *folder);

/*
 * Makes the object use its own definitions, even where the program's libraries or earlier plugins
 * define the same names. Only those of the C library still come first, as they do in any program.
 */
void elf_prefer_own_symbols(struct elf *elf);
