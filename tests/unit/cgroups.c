/* Quotas, read from a folder that stands for /proc/self and for the cgroup mounts. */
#include "daemon/workers/cgroup.h"
#include "tests/system/daemon.h"
#include "tests/unit/unit.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER_TEST(name) cmocka_unit_test_setup_teardown(name, enter_folder, remove_folder)

static char folder[32];

static int enter_folder(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/phalanstery-test-XXXXXX");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_folder(void **state)
{
    (void)state;
    return chdir("/") || test_folder_remove(folder);
}

static void put(const char *path, const char *text)
{
    char parent[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        mkdir(parent, 0700);
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    assert_int_equal(fclose(file), 0);
}

static void add_mount(const char *root, const char *target, const char *type, const char *options)
{
    static int id = 30;
    FILE *file = fopen("mountinfo", "ae");
    assert_non_null(file);
    fprintf(file, "%d 24 0:27 %s %s/%s rw,nosuid shared:9 - %s cgroup rw,%s\n", id++, root, folder,
            target, type, options);
    assert_int_equal(fclose(file), 0);
}

static unsigned quota_with(const char *path, const char *text)
{
    put(path, text);
    return cpu_quota(folder);
}

static void without_cgroups_there_is_no_quota(void **state)
{
    (void)state;
    assert_int_equal(cpu_quota(folder), 0);
    put("cgroup", "0::/app");
    assert_int_equal(quota_with("mountinfo", "20 1 8:1 / / rw - ext4 /dev/sda1 rw"), 0);
}

static void a_quota_is_rounded_up_and_never_below_one(void **state)
{
    (void)state;
    add_mount("/", "v2", "cgroup2", "nsdelegate");
    put("cgroup", "0::/");
    assert_int_equal(quota_with("v2/cpu.max", "200000 100000"), 2);
    assert_int_equal(quota_with("v2/cpu.max", "250000 100000"), 3);
    assert_int_equal(quota_with("v2/cpu.max", "200000 50000"), 4);
    assert_int_equal(quota_with("v2/cpu.max", "1000 1000000"), 1);
}

static void no_limit_and_nonsense_are_no_quota(void **state)
{
    (void)state;
    const char *texts[] = {"max 100000", "", "100000", "100000 0", "-5 100000", "two cores"};
    add_mount("/", "v2", "cgroup2", "nsdelegate");
    put("cgroup", "0::/");
    for (size_t i = 0; i < LENGTH(texts); i++)
        assert_int_equal(quota_with("v2/cpu.max", texts[i]), 0);
}

static void the_tightest_ancestor_decides(void **state)
{
    (void)state;
    add_mount("/", "v2", "cgroup2", "nsdelegate");
    put("cgroup", "0::/slice/a:b/app");
    put("cpu.max", "100000 100000");
    put("v2/slice/other/cpu.max", "100000 100000");
    assert_int_equal(quota_with("v2/slice/a:b/app/cpu.max", "600000 100000"), 6);
    assert_int_equal(quota_with("v2/slice/a:b/cpu.max", "max 100000"), 6);
    assert_int_equal(quota_with("v2/slice/cpu.max", "300000 100000"), 3);
    assert_int_equal(quota_with("v2/cpu.max", "800000 100000"), 3);
}

static void version_1_has_its_quota_under_the_cpu_controller(void **state)
{
    (void)state;
    add_mount("/", "unified", "cgroup2", "nsdelegate");
    add_mount("/", "cpuset", "cgroup", "cpuset");
    add_mount("/", "cpu,cpuacct", "cgroup", "cpu,cpuacct");
    put("cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/app\n1:name=systemd:/other\n0::/app");
    put("cpuset/app/cpu.cfs_period_us", "100000");
    put("cpuset/app/cpu.cfs_quota_us", "100000");
    put("cpu,cpuacct/other/cpu.cfs_period_us", "100000");
    put("cpu,cpuacct/other/cpu.cfs_quota_us", "100000");
    put("cpu,cpuacct/app/cpu.cfs_period_us", "100000");
    assert_int_equal(quota_with("cpu,cpuacct/app/cpu.cfs_quota_us", "-1"), 0);
    assert_int_equal(quota_with("cpu,cpuacct/app/cpu.cfs_quota_us", "150000"), 2);
}

static void a_container_may_mount_only_its_own_group(void **state)
{
    (void)state;
    add_mount("/docker/abc", "a\\040b", "cgroup2", "nsdelegate");
    put("a b/cpu.max", "400000 100000");
    put("a b/inner/cpu.max", "200000 100000");
    assert_int_equal(quota_with("cgroup", "0::/docker/abc"), 4);
    assert_int_equal(quota_with("cgroup", "0::/docker/abc/inner"), 2);
    assert_int_equal(quota_with("cgroup", "0::/docker/abcdef"), 0);
}

static uint64_t memory_with(const char *path, const char *text)
{
    put(path, text);
    return memory_quota(folder);
}

static void the_tightest_memory_limit_of_version_2_decides(void **state)
{
    (void)state;
    add_mount("/", "v2", "cgroup2", "nsdelegate");
    put("cgroup", "0::/slice/app");
    assert_int_equal(memory_with("v2/slice/app/memory.max", "max"), 0);
    assert_int_equal(memory_with("v2/slice/other/memory.max", "4096"), 0);
    assert_int_equal(memory_with("v2/slice/app/memory.max", "17179869184"), UINT64_C(1) << 34);
    assert_int_equal(memory_with("v2/slice/memory.max", "1073741824"), 1 << 30);
    assert_int_equal(memory_with("v2/slice/app/memory.high", "536870912"), 1 << 29);
}

static void version_1_tells_the_memory_limit_of_hidden_ancestors(void **state)
{
    (void)state;
    add_mount("/docker/abc", "memory", "cgroup", "memory");
    put("cgroup", "4:memory:/docker/abc/app\n0::/");
    put("memory/app/memory.limit_in_bytes", "9223372036854771712");
    assert_int_equal(memory_with("memory/memory.limit_in_bytes", "1073741824"), 1 << 30);
    assert_int_equal(memory_with("memory/memory.stat",
                                 "cache 4096\nhierarchical_memory_limit 536870912\ntotal_rss 1"),
                     1 << 29);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(without_cgroups_there_is_no_quota),
        FOLDER_TEST(a_quota_is_rounded_up_and_never_below_one),
        FOLDER_TEST(no_limit_and_nonsense_are_no_quota),
        FOLDER_TEST(the_tightest_ancestor_decides),
        FOLDER_TEST(version_1_has_its_quota_under_the_cpu_controller),
        FOLDER_TEST(a_container_may_mount_only_its_own_group),
        FOLDER_TEST(the_tightest_memory_limit_of_version_2_decides),
        FOLDER_TEST(version_1_tells_the_memory_limit_of_hidden_ancestors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
