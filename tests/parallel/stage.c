#include "tests/parallel/stage.h"

void load(const char *plugin)
{
    char relative[64];
    char path[PATH_MAX];
    snprintf(relative, sizeof relative, "tests/parallel/.libs/%s.so", plugin);
    assert_ok(phl_plugin_load(conn, test_build_path(path, relative), trust));
}

phl_kernel kernel(const char *name)
{
    phl_kernel found;
    assert_ok(phl_kernel_find(conn, name, &found));
    return found;
}

phl_value new_bytes(const void *bytes, size_t size)
{
    phl_value value;
    assert_ok(phl_value_from(conn, bytes, size, &value));
    return value;
}

void assert_bytes(phl_value value, const void *expected, size_t size)
{
    void *found = scratch_memory(size + 1);
    assert_ok(phl_value_get(value, found, size));
    assert_int_equal(memcmp(found, expected, size), 0);
}
