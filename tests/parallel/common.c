#include "tests/parallel/common.h"

void load(const char *plugin)
{
    char relative[64];
    char path[PATH_MAX];
    snprintf(relative, sizeof relative, "tests/parallel/.libs/%s.so", plugin);
    assert_ok(phl_plugin_load(conn, test_build_path(path, relative), trust));
}
