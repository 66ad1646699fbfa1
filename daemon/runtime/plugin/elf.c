#include "daemon/runtime/plugin/elf.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name */
extern const ElfW(Ehdr) __ehdr_start;

static bool fits(size_t offset, size_t length, size_t size)
{
    return offset <= size && length <= size - offset;
}

struct error *elf_check(int file, size_t size)
{
    const ElfW(Ehdr) *own = &__ehdr_start;
    ElfW(Ehdr) header;
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return error_new(-ENOEXEC, "it is not a shared object");
    if (header.e_ident[EI_CLASS] != own->e_ident[EI_CLASS] ||
        header.e_ident[EI_DATA] != own->e_ident[EI_DATA] || header.e_machine != own->e_machine)
        return error_new(-ENOEXEC, "it was built for another architecture");
    if (header.e_type != ET_DYN || header.e_phentsize != sizeof(ElfW(Phdr)) ||
        header.e_phnum >= PN_XNUM - 1 || header.e_phoff % alignof(ElfW(Phdr)) != 0)
        return error_new(-ENOEXEC, "it is not a shared object");

    /* The loader maps segments without looking, and would take a SIGBUS past the end. */
    for (size_t i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) segment;
        off_t at = (off_t)(header.e_phoff + i * sizeof segment);
        if (pread(file, &segment, sizeof segment, at) != sizeof segment ||
            (segment.p_filesz > 0 && !fits(segment.p_offset, segment.p_filesz, size)))
            return error_new(-ENOEXEC, "the file is truncated");
    }
    return NULL;
}

/* Reading */

static ElfW(Ehdr) * header_of(const struct elf *elf)
{
    return (ElfW(Ehdr) *)elf->bytes;
}

/* Returns NULL unless the whole table is in the file and is aligned. */
static void *table_at(const struct elf *elf, size_t offset, size_t length)
{
    return fits(offset, length, elf->size) && offset % sizeof(ElfW(Addr)) == 0 ? elf->bytes + offset
                                                                               : NULL;
}

static ElfW(Phdr) * segments_of(const struct elf *elf)
{
    return (ElfW(Phdr) *)(elf->bytes + header_of(elf)->e_phoff);
}

static ElfW(Addr) entry_value(const struct elf *elf, ElfW(Sxword) tag)
{
    for (size_t i = 0; i < elf->entry_count; i++)
        if (elf->entries[i].d_tag == tag)
            return elf->entries[i].d_un.d_val;
    return 0;
}

static void find_entries(struct elf *elf)
{
    const ElfW(Phdr) *segment = segments_of(elf);
    for (size_t i = 0; i < header_of(elf)->e_phnum; i++, segment++) {
        if (segment->p_type != PT_DYNAMIC ||
            !(elf->entries = table_at(elf, segment->p_offset, segment->p_filesz)))
            continue;
        while (elf->entry_count < segment->p_filesz / sizeof *elf->entries &&
               elf->entries[elf->entry_count].d_tag != DT_NULL)
            elf->entry_count++;
        return;
    }
}

static void find_strings(struct elf *elf)
{
    const ElfW(Phdr) *segment = segments_of(elf);
    size_t size = entry_value(elf, DT_STRSZ);
    elf->strings_address = entry_value(elf, DT_STRTAB);
    for (size_t i = 0; size > 0 && i < header_of(elf)->e_phnum; i++, segment++) {
        size_t offset = elf->strings_address - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || !fits(offset, size, segment->p_filesz))
            continue;
        elf->strings = elf->bytes + segment->p_offset + offset;
        elf->strings_size = elf->strings[size - 1] == '\0' ? size : 0;
    }
}

/* Only the table of sections says how many symbols there are. */
static void find_symbols(struct elf *elf)
{
    const ElfW(Ehdr) *header = header_of(elf);
    const ElfW(Shdr) *section = table_at(elf, header->e_shoff, header->e_shnum * sizeof *section);
    for (size_t i = 0; section && !elf->symbols && i < header->e_shnum; i++, section++)
        if (section->sh_type == SHT_DYNSYM &&
            (elf->symbols = table_at(elf, section->sh_offset, section->sh_size)))
            elf->symbol_count = section->sh_size / sizeof *elf->symbols;
}

struct error *elf_open(struct elf *elf, int file, size_t size)
{
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED)
        return error_from_code(errno);
    *elf = (struct elf){.file = file, .bytes = bytes, .size = size};
    find_entries(elf);
    find_strings(elf);
    find_symbols(elf);
    return NULL;
}

void elf_close(struct elf *elf)
{
    if (elf->bytes)
        munmap(elf->bytes, elf->size);
    *elf = (struct elf){0};
}

static const char *string_at(const struct elf *elf, size_t offset)
{
    return offset < elf->strings_size ? elf->strings + offset : "";
}

const char *elf_needs(const struct elf *elf, const char *prefix)
{
    for (size_t i = 0; i < elf->entry_count; i++) {
        const char *name = string_at(elf, elf->entries[i].d_un.d_val);
        if (elf->entries[i].d_tag == DT_NEEDED && strncmp(name, prefix, strlen(prefix)) == 0)
            return name;
    }
    return NULL;
}

bool elf_imports(const struct elf *elf, const char *symbol)
{
    for (size_t i = 0; i < elf->symbol_count; i++)
        if (elf->symbols[i].st_shndx == SHN_UNDEF &&
            strcmp(string_at(elf, elf->symbols[i].st_name), symbol) == 0)
            return true;
    return false;
}

bool elf_is_nodelete(const struct elf *elf)
{
    return entry_value(elf, DT_FLAGS_1) & DF_1_NODELETE;
}

/* $ORIGIN */

/* Returns the length of the $ORIGIN or ${ORIGIN} that the text begins with, or 0. */
static size_t origin_length(const char *text)
{
    static const char braced[] = "${ORIGIN}";
    static const char bare[] = "$ORIGIN";
    size_t length = sizeof bare - 1;
    if (strncmp(text, braced, sizeof braced - 1) == 0)
        return sizeof braced - 1;
    if (strncmp(text, bare, length) != 0)
        return 0;
    return isalnum((unsigned char)text[length]) || text[length] == '_' ? 0 : length;
}

/* Appends the new strings, and points the entries at them. `address` is that of the first byte. */
static void expand_entries(struct elf *elf, const char *folder, FILE *out, ElfW(Addr) address)
{
    for (ElfW(Dyn) *entry = elf->entries; entry < elf->entries + elf->entry_count; entry++) {
        const char *text = string_at(elf, entry->d_un.d_val);
        bool is_path =
            entry->d_tag == DT_RPATH || entry->d_tag == DT_RUNPATH || entry->d_tag == DT_NEEDED;
        if (!is_path || !strstr(text, "ORIGIN"))
            continue;
        entry->d_un.d_val = address + (ElfW(Addr))ftell(out) - elf->strings_address;
        while (*text) {
            size_t length = origin_length(text);
            (void)(length > 0 ? fputs(folder, out) : fputc(*text, out));
            text += MAX(length, 1);
        }
        (void)fputc('\0', out);
    }
}

/*
 * A string cannot grow where it is. The new ones go into a further segment at the end of the file,
 * behind a longer copy of the table of segments. The loader adds an entry's offset to the address
 * of the strings, and does not mind where that leads.
 */
struct error *elf_set_origin(struct elf *elf, const char *folder)
{
    ElfW(Ehdr) *header = header_of(elf);
    ElfW(Phdr) *segments = segments_of(elf);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t old_size = header->e_phnum * sizeof *segments;
    ElfW(Phdr) added = {
        .p_type = PT_LOAD, .p_flags = PF_R, .p_offset = roundup(elf->size, page), .p_align = page};
    for (size_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD)
            added.p_vaddr = roundup(segments[i].p_vaddr + segments[i].p_memsz, page);

    char *strings = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&strings, &size);
    if (!out)
        return error_from_code(-ENOMEM);
    expand_entries(elf, folder, out, added.p_vaddr + old_size + sizeof added);
    struct error *error = fclose(out) == 0 ? NULL : error_from_code(-ENOMEM);
    if (!error && size > 0) {
        const struct iovec parts[] = {
            {(void *)segments, old_size}, {&added, sizeof added}, {strings, size}};
        added.p_filesz = added.p_memsz = old_size + sizeof added + size;
        for (ElfW(Phdr) *table = segments; table < segments + header->e_phnum; table++) {
            if (table->p_type == PT_PHDR) {
                table->p_offset = added.p_offset;
                table->p_vaddr = table->p_paddr = added.p_vaddr;
                table->p_filesz = table->p_memsz = old_size + sizeof added;
            }
        }
        ssize_t written = pwritev(elf->file, parts, 3, (off_t)added.p_offset);
        if (written < 0 || (size_t)written < added.p_filesz)
            error = error_from_code(written < 0 ? errno : ENOSPC);
        header->e_phoff = added.p_offset;
        header->e_phnum++;
    }
    free(strings);
    return error;
}

/* Symbols */

void elf_prefer_own_symbols(struct elf *elf)
{
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    for (ElfW(Sym) *symbol = elf->symbols; symbol < elf->symbols + elf->symbol_count; symbol++) {
        const char *name = string_at(elf, symbol->st_name);
        if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
            continue;
        /* GCC marks C++'s inline data so, and the loader keeps one of each for the process. */
        if (ELF64_ST_BIND(symbol->st_info) == STB_GNU_UNIQUE)
            symbol->st_info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol->st_info));
        if (ELF64_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT && dlsym(RTLD_DEFAULT, name) &&
            !dlsym(libc, name))
            symbol->st_other |= STV_PROTECTED;
    }
    dlclose(libc);
}
