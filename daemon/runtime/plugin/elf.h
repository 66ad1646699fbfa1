/* What loading needs to know of a shared object, and the changes that it makes to a copy. */
#pragma once

#include "daemon/base/error.h"

#include <link.h>

/* Reads only the headers. -ENOEXEC for what the loader would misjudge or crash on. */
MUST_USE struct error *elf_check(int file, size_t size);

/* A copy that has passed that check, mapped for writing. A part that it lacks has a count of 0. */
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

/* The caller keeps the descriptor. */
MUST_USE struct error *elf_open(struct elf *elf, int file, size_t size);

/* Accepts one that is closed, or all zeros. */
void elf_close(struct elf *elf);

/* The name of the first library that it needs with that prefix, or NULL. */
const char *elf_needs(const struct elf *elf, const char *prefix);

bool elf_imports(const struct elf *elf, const char *symbol);

/* Whether it was linked with -z nodelete. */
bool elf_is_nodelete(const struct elf *elf);

/* Writes that folder in place of $ORIGIN. The file grows, and the mapping does not. */
MUST_USE struct error *elf_set_origin(struct elf *elf, const char *folder);

/*
 * Makes it use its own definitions in this process, where the program's libraries and earlier
 * plugins have theirs. Only the C library's still come first, as they do in any program.
 */
void elf_prefer_own_symbols(struct elf *elf);
