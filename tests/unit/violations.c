/* What a crash handler is told about the job that its thread is stepping. */
#include "daemon/runtime/job/signature.h"
#include "daemon/runtime/job/violation.h"
#include "daemon/runtime/value/contents.h"
#include "tests/unit/world.h"

#include <string.h>

static char words[128];

static const char *described(const void *address, size_t room)
{
    return violation_describe(address, words, room) ? words : "nothing";
}

#define assert_described(address, text) assert_string_equal(described(address, sizeof words), text)

static phl_step point_at_read(struct job *job)
{
    const char *data = buffer_data(job_buffers(job));
    assert_described(NULL, "nothing");
    assert_described(words, "nothing");
    assert_described(data + 7, "it wrote to buffer 0 (\"in\"), which it may only read");
    assert_string_equal(described(data, 9), "it wrote");
    assert_string_equal(described(data, 0), "nothing");
    return PHL_DONE;
}

static phl_step point_at_last_read(struct job *job)
{
    assert_described(buffer_data(&job_buffers(job)[0]),
                     "it wrote to buffer 0 (\"last\"), which it may only read");
    return PHL_DONE;
}

static phl_step describe_parent(struct job *job)
{
    (void)job;
    assert_described(NULL, "it ran past the end of buffer 0, which has 8 bytes");
    return PHL_DONE;
}

static const struct kernel helper = {.name = "helper", .step = describe_parent};

static phl_step overrun_value(struct job *job)
{
    char *data = buffer_data(job_buffers(job));
    assert_described(data, "nothing");
    data[8] = 0;
    SPAWN(job, helper);
    return describe_parent(job);
}

static phl_step overrun_state(struct job *job)
{
    memset(job_state_block(job), 0, 3);
    assert_described(NULL, "nothing");
    memset(job_state_block(job), 0, 4);
    assert_described(NULL, "it ran past the end of its state block, which has 3 bytes");
    return PHL_DONE;
}

static void a_page_fault_in_a_read_buffer_is_a_write_to_it(void **state)
{
    static const phl_operand operand = {"in", PHL_READ, NULL};
    static const struct kernel kernel = {
        .name = "reader", .step = point_at_read, .def = {.operands = &operand, .operand_count = 1}};
    (void)state;
    struct value *value = new_value();
    struct outcome *job = SUBMIT(kernel, .value = value, .mode = PHL_READ);
    run_oldest_first();
    assert_int_equal(code_of(job), 0);
    assert_described(value->data, "nothing");
}

static void a_buffer_behind_a_repeated_operand_has_its_own_name(void **state)
{
    static const phl_operand operands[] = {{"many", PHL_READ | PHL_REPEATED, NULL},
                                           {"last", PHL_READ, NULL}};
    static struct kernel kernel = {
        .name = "reader", .step = point_at_last_read, .def = {PHL_OPERANDS(operands)}};
    (void)state;
    kernel_prepare(&kernel);
    struct outcome *job = SUBMIT(kernel, .value = new_value(), .mode = PHL_READ);
    run_oldest_first();
    assert_int_equal(code_of(job), 0);
}

static void an_overrun_shows_in_the_job_and_in_its_children(void **state)
{
    static const struct kernel kernel = {.name = "writer", .step = overrun_value};
    (void)state;
    struct outcome *job = SUBMIT(kernel, .value = new_value(), .mode = PHL_WRITE);
    run_oldest_first();
    assert_int_equal(code_of(job), -EFAULT);
}

static void an_overrun_of_the_state_shows(void **state)
{
    static const struct kernel kernel = {
        .name = "stateful", .step = overrun_state, .def.state_size = 3};
    (void)state;
    struct outcome *job = SUBMIT(kernel);
    run_oldest_first();
    assert_int_equal(code_of(job), -EFAULT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_page_fault_in_a_read_buffer_is_a_write_to_it),
        WORLD_TEST(a_buffer_behind_a_repeated_operand_has_its_own_name),
        WORLD_TEST(an_overrun_shows_in_the_job_and_in_its_children),
        WORLD_TEST(an_overrun_of_the_state_shows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
