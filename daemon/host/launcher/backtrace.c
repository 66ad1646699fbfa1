/*
 * phalanstery-backtrace IMAGE-FD ORIGINAL: names the frames of the crash record on standard
 * input. Its first line is the innermost location in the plugin, or empty. It is a program of
 * its own, so that only a crash pays for loading libdw, and so that bad debug information costs
 * only the backtrace.
 */
#include "daemon/host/protocol/start.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SECONDS_MAX = 5,
    FUNCTION_NAME_MAX = 1024,
};

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): of the C++ ABI */
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

static int image;
static const char *original;

struct location {
    const char *function, *file; /* either may be NULL */
    int line;
};

typedef bool location_visitor(struct location location, Dwfl_Module *module, Dwarf_Addr address);

/* The plugin's copy may have no name. Separate debug information lies beside the original. */
static int find_elf(Dwfl_Module *module, void **is_plugin, const char *name, Dwarf_Addr base,
                    char **file, Elf **elf)
{
    if (!*is_plugin)
        return dwfl_linux_proc_find_elf(module, is_plugin, name, base, file, elf);
    *file = strdup(original);
    return dup(image);
}

static const char *name_of(Dwarf_Die *scope)
{
    Dwarf_Attribute attribute;
    const char *linked =
        dwarf_formstring(dwarf_attr_integrate(scope, DW_AT_linkage_name, &attribute));
    return linked && strncmp(linked, "_Z", 2) == 0 ? linked : dwarf_diename(scope);
}

static struct location call_site(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Files *files;
    Dwarf_Word file = 0;
    Dwarf_Word line = 0;
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
    bool has_file = dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
                    dwarf_getsrcfiles(unit, &files, NULL) == 0;
    return (struct location){NULL, has_file ? dwarf_filesrc(files, file, NULL, NULL) : NULL,
                             (int)line};
}

/* Clang writes no index of addresses, without which libdw finds no unit. */
static Dwarf_Die *unit_at(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            return unit;
    return NULL;
}

/* Finds the scopes and inlined calls around the address, innermost first. Returns how many. */
static int scopes_at(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die **scopes)
{
    Dwarf_Die *lexical = NULL;
    int count =
        dwarf_getscopes(unit, address, &lexical) > 0 ? dwarf_getscopes_die(lexical, scopes) : 0;
    free(lexical);
    return count;
}

/* Visits the functions inlined at the address and then the frame's own, until `visit` is false. */
static void visit_locations(Dwfl_Module *module, Dwarf_Addr address, location_visitor *visit)
{
    Dwarf_Addr bias = 0;
    Dwarf_Die *scopes = NULL;
    Dwarf_Die *unit = module ? unit_at(module, address, &bias) : NULL;
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    struct location location = {NULL, line ? dwarf_linesrc(line, NULL, NULL) : NULL, 0};
    if (line)
        dwarf_lineno(line, &location.line);
    int count = unit ? scopes_at(unit, address - bias, &scopes) : 0;
    bool goes_on = true;
    for (int i = 0; goes_on && i < count && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        location.function = name_of(&scopes[i]);
        goes_on = visit(location, module, address);
        location = call_site(unit, &scopes[i]);
    }
    location.function = module ? dwfl_module_addrname(module, address) : NULL;
    if (goes_on)
        visit(location, module, address);
    free(scopes);
}

static void print_location(struct location location, Dwfl_Module *module, Dwarf_Addr address)
{
    bool is_mangled = location.function && strncmp(location.function, "_Z", 2) == 0;
    char *plain = is_mangled ? __cxa_demangle(location.function, NULL, NULL, NULL) : NULL;
    printf("%.*s", FUNCTION_NAME_MAX, plain ? plain : location.function ? location.function : "??");
    free(plain);

    void **is_plugin = NULL;
    Dwarf_Addr start = 0;
    const char *name =
        module ? dwfl_module_info(module, &is_plugin, &start, NULL, NULL, NULL, NULL, NULL) : "";
    if (location.file)
        printf(" at %s:%d", location.file, location.line);
    else
        printf(" (%s+0x%" PRIx64 ")", is_plugin && *is_plugin ? original : name, address - start);
}

static bool print_innermost(struct location location, Dwfl_Module *module, Dwarf_Addr address)
{
    const char *slash = location.file ? strrchr(location.file, '/') : NULL;
    location.file = slash ? slash + 1 : location.file;
    print_location(location, module, address);
    return false;
}

static bool print_frame(struct location location, Dwfl_Module *module, Dwarf_Addr address)
{
    static unsigned number;
    printf("#%-2u ", number++);
    print_location(location, module, address);
    putchar('\n');
    return true;
}

static void print_backtrace(Dwfl *process, const struct crash_record *record)
{
    void **is_plugin;
    size_t count = 0;
    size_t first = 0;
    while (count < CRASH_FRAMES && record->frames[count])
        count++;
    Dwfl_Module *plugin = dwfl_addrmodule(process, record->plugin);
    if (plugin && image >= 0) {
        dwfl_module_info(plugin, &is_plugin, NULL, NULL, NULL, NULL, NULL, NULL);
        *is_plugin = plugin;
    }
    while (plugin && first < count && dwfl_addrmodule(process, record->frames[first]) != plugin)
        first++;
    if (first < count)
        visit_locations(dwfl_addrmodule(process, record->frames[first]), record->frames[first],
                        print_innermost);
    putchar('\n');
    for (size_t i = 0; i < count; i++)
        visit_locations(dwfl_addrmodule(process, record->frames[i]), record->frames[i],
                        print_frame);
}

int main(int argc, char **argv)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    struct crash_record record;
    if (argc != 3 || fseek(stdin, 0, SEEK_SET) < 0 || fread(&record, sizeof record, 1, stdin) != 1)
        return EXIT_FAILURE;
    image = (int)strtol(argv[1], NULL, 10);
    original = argv[2];
    alarm(SECONDS_MAX);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    Dwfl *process = dwfl_begin(&callbacks);
    if (!process)
        return EXIT_FAILURE;
    dwfl_linux_proc_maps_report(process, stdin);
    dwfl_report_end(process, NULL, NULL);
    print_backtrace(process, &record);
    dwfl_end(process);
    return EXIT_SUCCESS;
}
