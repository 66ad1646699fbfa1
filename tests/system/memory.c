/* The pages that a store really holds, and who does the work on large values. */
#include "daemon/runtime/slab/slab.h"
#include "tests/system/remote.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MIB = 1 << 20,
    SLACK = MIB / 2,
    GUARD_INSTALL = 102,
};

/* What Linux says of the store's file. */
static size_t resident_bytes(void)
{
    char text[64];
    struct stat file = {0};
    snprintf(text, sizeof text, "/proc/%d/fd", (int)server.pid);
    DIR *folder = opendir(text);
    assert_non_null(folder);
    for (const struct dirent *entry; !file.st_size && (entry = readdir(folder));) {
        memset(text, 0, sizeof text);
        if (readlinkat(dirfd(folder), entry->d_name, text, sizeof text - 1) > 0 &&
            strstr(text, "phalanstery-store"))
            assert_ok(fstatat(dirfd(folder), entry->d_name, &file, 0));
    }
    closedir(folder);
    assert_true(file.st_size > 0);
    return (size_t)file.st_blocks * 512;
}

static int note_user(const phl_user_info *info, void *user)
{
    *(phl_user_info *)user = *info;
    return 0;
}

static phl_user_info own_user(void)
{
    phl_user_info user = {0};
    assert_ok(phl_users_list(conn, note_user, &user));
    return user;
}

TEST_WITH(partly_empty_pages_count_against_the_limit, "--limit=store=4M")
{
    enum {
        LIMIT = 4 * MIB,
        MOST = LIMIT / 1024
    };
    phl_value *values = scratch_memory((MOST + 1) * sizeof *values);
    size_t kept_bytes = 0;
    for (size_t size = 1024; size <= 4096; size += size / 4) {
        size_t count = 0;
        int error;
        while ((error = phl_value_from(conn, NULL, size, &values[count])) == 0)
            assert_in_range(++count, 1, MOST);
        assert_code(error, -ENOSPC);
        assert_in_range(resident_bytes(), LIMIT - SLACK, LIMIT + SLACK);
        for (size_t i = 0; i < count; i++) {
            if (i % 4)
                assert_ok(phl_value_free(values[i]));
            else
                kept_bytes += size;
        }
    }
    assert_in_range(kept_bytes, 1, LIMIT / 2);
    await_condition(status()->store_bytes + SLACK >= resident_bytes());
    assert_in_range(status()->store_bytes, LIMIT / 4 * 3, LIMIT);
    assert_int_equal(own_user().store_resident, resident_bytes());
}

TEST_WITH(a_large_value_is_charged_about_its_size, "--limit=store=38M")
{
    const size_t size = 37 * MIB + 1;
    for (int round = 0; round < 3; round++) {
        phl_value x = new_zeros(size);
        assert_in_range(status()->store_bytes, size, size + size / 100);
        assert_in_range(resident_bytes(), size, size + size / 100);
        assert_ok(phl_value_free(x));
        assert_int_equal(status()->store_bytes, 0);
    }
    await_condition(own_user().store_resident <= SLACK);
}

/* There is no room for a copy. */
TEST_WITH(a_large_value_changes_its_size_a_little_where_it_is, "--limit=store=19M")
{
    phl_value x = new_zeros(17 * MIB);
    char *data;
    char *later;
    phl_buffer buffer = hold(x, PHL_WRITE, (void **)&data);
    memset(data, 'x', 17 * MIB);
    assert_ok(phl_buffer_resize(buffer, 16 * MIB + 1, (void **)&later));
    assert_in_range(status()->store_bytes, 16 * MIB, 16 * MIB + SLACK);
    assert_code(phl_buffer_resize(buffer, 20 * MIB, (void **)&later), -ENOSPC);
    assert_ok(phl_buffer_release(buffer));

    phl_job *job = PUPPET(WRITES(x));
    assert_ok(phl_resize(job, 0, 19 * MIB));
    assert_code(phl_resize(job, 0, 20 * MIB), -ENOSPC);
    assert_ok(phl_resize(job, 0, 18 * MIB));
    end_done(job);
    char *expected = memset(scratch_memory(18 * MIB), 'x', 16 * MIB + 1);
    assert_bytes(x, expected, 18 * MIB);
    assert_int_equal(status()->store_bytes, 18 * MIB);
}

TEST_WITH(pages_that_a_client_touches_between_the_values_are_given_back, "--limit=store=8M")
{
    char *data;
    phl_value x = new_text("x");
    phl_buffer buffer = hold(x, PHL_WRITE, (void **)&data);
    memset(data + MIB, 'y', 16 * MIB);
    assert_ok(phl_buffer_release(buffer));
    await_condition(own_user().store_resident <= SLACK);
    assert_in_range(resident_bytes(), 1, SLACK);
    assert_text(x, "x");
}

TEST_WITH(values_stop_below_the_total_limit_and_jobs_still_run, "--limit=total=32M")
{
    phl_value value;
    size_t count = 0;
    int error;
    while ((error = phl_value_from(conn, NULL, MIB, &value)) == 0)
        assert_in_range(++count, 1, 30);
    assert_code(error, -ENOSPC);
    assert_contains(phl_last_error(), "\"total\"");
    assert_in_range(limit_named("total").used, 28 * MIB, 32 * MIB);
    assert_done(RUN(nop, READS(value)));
}

TEST_WITH(jobs_count_against_the_total_limit, "--limit=total=16M")
{
    if (!SLAB_RECYCLES)
        skip(); /* jobs then come from malloc() */
    reconnect(SIZE_MAX);
    phl_outcome gate = new_gate();
    phl_outcome job = RUN(nop, PHL_AFTER(gate));
    for (int round = 0; state_of(job) == PHL_PENDING; round++) {
        assert_in_range(round, 0, 200);
        for (int i = 0; i < 1000; i++)
            assert_ok(phl_submit(conn, PHL_JOB(kernels.nop, PHL_AFTER(gate)), NULL));
        job = RUN(nop, PHL_AFTER(gate));
    }
    assert_fails(job, -ENOBUFS);
    assert_contains(error_of(job)->message, "\"total\"");
}

/* Large values */

/* In nanoseconds. The event loop is the main thread. */
static uint64_t time_of_event_loop(void)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/schedstat", (int)server.pid);
    FILE *file = fopen(text, "re");
    if (!file)
        skip();
    assert_non_null(fgets(text, sizeof text, file));
    fclose(file);
    return strtoull(text, NULL, 10);
}

TEST(the_event_loop_does_none_of_the_work_on_a_large_value)
{
    const size_t size = 48 * (size_t)MIB;
    clockid_t whole;
    assert_ok(clock_getcpuclockid(server.pid, &whole));
    uint64_t loop_before = time_of_event_loop();
    uint64_t whole_before = time_on(whole);
    void *data;
    phl_value x = new_zeros(size);
    phl_buffer buffer = hold(x, PHL_WRITE, NULL);
    assert_ok(phl_buffer_resize(buffer, 2 * size, &data));
    assert_ok(phl_buffer_release(buffer));
    assert_ok(phl_value_free(x));
    assert_ok(phl_flush(conn));
    uint64_t loop = time_of_event_loop() - loop_before;
    assert_in_range(loop, 0, (time_on(whole) - whole_before) / 4);
}

static void *grow(void *buffer)
{
    void *data;
    (void)phl_buffer_resize(*(phl_buffer *)buffer, 32 * (size_t)MIB, &data);
    return NULL;
}

static bool is_growing(phl_connection *connection)
{
    phl_status *now;
    assert_ok(phl_status_get(connection, &now));
    bool has_begun = now->store_bytes >= 32 * (size_t)MIB;
    phl_status_free(now);
    return has_begun;
}

TEST(a_release_beside_a_resize_takes_effect_after_it)
{
    pthread_t thread;
    phl_value x = new_text("x");
    phl_buffer buffer = hold(x, PHL_WRITE, NULL);
    phl_connection *other = connect_again(0);
    assert_ok(pthread_create(&thread, NULL, grow, &buffer));
    while (!is_growing(other))
        continue;
    phl_disconnect(other);
    assert_ok(phl_buffer_release(buffer));
    assert_bytes(x, memset(scratch_memory(32 * (size_t)MIB), 'x', 1), 32 * (size_t)MIB);
    assert_ok(pthread_join(thread, NULL));
}

TEST(the_daemon_may_stop_while_a_buffer_grows)
{
    pthread_t thread;
    phl_buffer buffer = hold(new_text("x"), PHL_WRITE, NULL);
    phl_connection *other = connect_again(0);
    assert_ok(pthread_create(&thread, NULL, grow, &buffer));
    while (!is_growing(other))
        continue;
    phl_disconnect(other);
    stop_daemon(0);
    assert_ok(pthread_join(thread, NULL));
}

static void make_a_large_value(void)
{
    new_zeros(128 * (size_t)MIB);
    freeze();
}

/* The harness checks that nothing is left. */
TEST(a_client_may_die_while_its_value_is_made)
{
    pid_t client = start_client(make_a_large_value);
    while (!is_growing(conn))
        continue;
    kill_process(client);
}

/* mlockall() */

static size_t own_resident_bytes(void)
{
    char text[64];
    FILE *file = fopen("/proc/self/statm", "re");
    assert_non_null(file);
    assert_non_null(fgets(text, sizeof text, file));
    fclose(file);
    return strtoul(strchr(text, ' '), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static void use_both_mappings(void)
{
    phl_value x = new_text("x");
    assert_ok(phl_value_set(x, "y", 1));
    assert_text(x, "y");
}

/* With the limit that an ordinary user has. */
static void lock_future_and_connect(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {0};
    struct rlimit limit;
    assert_ok(getrlimit(RLIMIT_MEMLOCK, &limit));
    limit.rlim_cur = limit.rlim_max < 8 * MIB ? limit.rlim_max : 8 * MIB;
    assert_ok(setrlimit(RLIMIT_MEMLOCK, &limit));
    assert_ok((int)syscall(SYS_capset, &header, none));
    assert_ok(mlockall(MCL_FUTURE));
    conn = connect_again(0);
    use_both_mappings();
}

TEST_WITH(a_client_that_locks_its_future_mappings_connects, "--limit=store=16M")
{
    assert_ok(test_process_wait(start_process(lock_future_and_connect)));
    assert_in_range(resident_bytes(), 0, SLACK);
}

static bool system_has_guard_pages(void)
{
    void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    bool has = madvise(page, 1, GUARD_INSTALL) == 0;
    munmap(page, 1);
    return has;
}

static void connect_and_lock(void)
{
    use_both_mappings();
    size_t before = own_resident_bytes();
    notes[0] = mlockall(MCL_CURRENT) == 0;
    assert_in_range(own_resident_bytes(), 0, before + 32 * (size_t)MIB);
    assert_in_range(resident_bytes(), 0, SLACK);
    use_both_mappings();
}

TEST_WITH(locking_the_current_mappings_fills_none_of_them, "--limit=store=16M")
{
    if (!system_has_guard_pages())
        skip();
    assert_ok(test_process_wait(start_client(connect_and_lock)));
    if (!notes[0])
        skip(); /* that takes CAP_IPC_LOCK */
}
