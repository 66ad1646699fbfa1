/* Kernels in C++17, with every part that PHL_KERNEL takes. */
#include <phalanstery/plugin.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <map>
#include <numeric>
#include <stdexcept>
#include <string>
#include <string_view>

namespace
{
struct scale_args {
    double factor;
};

const phl_field scale_fields[] = {PHL_FIELD(scale_args, factor, PHL_FLOAT)};
const phl_operand scale_operands[] = {{"samples", PHL_WRITE, nullptr}};

phl_step scale(phl_job *job)
{
    auto *x = static_cast<double *>(phl_data(job, 0));
    for (size_t i = 0; i < phl_size(job, 0) / sizeof *x; i++)
        x[i] *= static_cast<const scale_args *>(phl_args(job))->factor;
    return PHL_DONE;
}

phl_step sum(phl_job *job)
{
    const auto *x = static_cast<const double *>(phl_data(job, 0));
    if (int error = phl_resize(job, 1, sizeof *x))
        throw std::system_error(-error, std::generic_category());
    *static_cast<double *>(phl_data(job, 1)) =
        std::accumulate(x, x + phl_size(job, 0) / sizeof *x, 0.0);
    return PHL_DONE;
}

/* Scales by two in each of two children, and returns how many steps it took. */
phl_step quadruple(phl_job *job)
{
    uint64_t &steps = *static_cast<uint64_t *>(phl_state(job));
    if (steps++ == 2)
        return phl_return(job, &steps, sizeof steps);
    const scale_args args{2};
    phl_outcome child;
    phl_spawn(
        job,
        PHL_JOB(phl_kernel_named(job, "scale"), PHL_ARGS(args), PHL_ACCESS(phl_write(phl_held(0)))),
        &child);
    return phl_await(job, child);
}

std::string_view text_of(phl_job *job)
{
    return {static_cast<const char *>(phl_args(job)), phl_args_size(job)};
}

phl_step throws(phl_job *job)
{
    const std::string_view kind = text_of(job);
    if (kind == "runtime")
        throw std::runtime_error("100% thrown");
    if (kind == "memory")
        throw std::bad_alloc();
    if (kind == "errno")
        throw std::system_error(ENOLINK, std::system_category(), "a call");
    if (kind == "future")
        throw std::system_error(std::make_error_code(std::future_errc::no_state));
    if (kind == "number")
        throw 42;
    return PHL_DONE;
}

void throw_in_cleanup(phl_job * /*job*/)
{
    throw std::logic_error("untidy");
}

/* A letter for each event in the lives of states. The tests run one such job at a time. */
std::string events;

phl_step take_events(phl_job *job)
{
    const std::string taken = std::move(events);
    events.clear();
    return phl_return(job, taken.data(), taken.size());
}

struct tracked {
    std::map<int, std::string> steps;

    tracked()
    {
        events += 'C';
    }

    ~tracked()
    {
        events += 'D';
    }
};

struct alignas(4096) aligned : tracked {
    unsigned char bytes[8192];
};

struct unconstructible : tracked {
    unconstructible()
    {
        throw std::system_error(EDOM, std::generic_category());
    }
};

struct indestructible : tracked {
    ~indestructible() noexcept(false) // NOLINT(bugprone-exception-escape)
    {
        throw std::system_error(ERANGE, std::generic_category());
    }
};

/* Takes two steps, and then ends as its arguments say. */
template <class State> phl_step live(phl_job *job)
{
    auto *state = static_cast<State *>(phl_state(job));
    const std::string_view ending = text_of(job);
    if (reinterpret_cast<uintptr_t>(phl_state(job)) % alignof(State) != 0)
        return phl_fail(job, EINVAL, "its state is not aligned");
    state->steps[static_cast<int>(state->steps.size())].assign(100, 'x');
    events += std::to_string(state->steps.size());
    if (state->steps.size() == 1 && ending == "wait") {
        phl_outcome never;
        phl_timer_new(job, PHL_MS(3600000), &never);
        phl_log(job, "waiting");
        return phl_await(job, never);
    }
    if (state->steps.size() == 1)
        return PHL_YIELD;
    if (ending == "spawn")
        phl_spawn(job, PHL_JOB(phl_kernel_named(job, "late_child")), nullptr);
    if (ending == "overrun")
        std::fill_n(reinterpret_cast<char *>(state + 1), 8, 'x');
    if (ending == "terminate")
        *reinterpret_cast<char *>(state + 1) = '\0';
    if (ending == "throw")
        throw std::runtime_error("thrown");
    if (ending == "fail")
        return phl_fail(job, EDOM, "failed");
    return ending == "quit" ? PHL_CANCELED : PHL_DONE;
}

phl_step late_child(phl_job * /*job*/)
{
    events += 'k';
    return PHL_DONE;
}

void note_cleanup(phl_job *job)
{
    events += static_cast<tracked *>(phl_state(job))->steps.size() == 2 ? 'h' : '?';
}

constexpr auto plain = live<tracked>, hook_first = live<tracked>, hook_last = live<tracked>,
               hook_throws = live<tracked>, over_aligned = live<aligned>,
               never_made = live<unconstructible>, never_unmade = live<indestructible>;

struct seven {
    uint64_t number = 7;
};

phl_step array(phl_job *job)
{
    return phl_return(job, static_cast<seven *>(phl_state(job)) + 2, sizeof(seven));
}

phl_step map(phl_job *job)
{
    const uint64_t number = ++(*static_cast<std::map<int, uint64_t> *>(phl_state(job)))[5];
    return number < 3 ? PHL_YIELD : phl_return(job, &number, sizeof number);
}

/* All the values of a step have one type, or these would not compile. */
phl_step count_to_two(phl_job *job)
{
    const auto check = [job] {
        if (phl_args_size(job) == 0)
            return PHL_DONE;
        return phl_fail(job, E2BIG, "it takes no arguments");
    };
    const phl_step step = ++*static_cast<int *>(phl_state(job)) == 2 ? PHL_DONE : PHL_YIELD;
    return step == PHL_DONE ? check() : step;
}

int init()
{
    if (std::getenv("PHL_TEST_INIT_THROWS"))
        throw std::runtime_error("from init");
    return 0;
}

void fini()
{
    throw std::runtime_error("must not reach the daemon");
}
} // namespace

PHL_PLUGIN_WITH_HOOKS(
    "cxx", init, fini,
    PHL_KERNEL(scale, PHL_SUMMARY("Multiplies"), PHL_FIELDS(scale_args, scale_fields),
               PHL_OPERANDS(scale_operands)),
    PHL_KERNEL(sum), PHL_KERNEL(quadruple, PHL_STATE(uint64_t)),
    PHL_KERNEL(throws, PHL_CLEANUP(throw_in_cleanup)), PHL_KERNEL(take_events),
    PHL_KERNEL(late_child), PHL_KERNEL(plain, PHL_STATE(tracked)),
    PHL_KERNEL(hook_first, PHL_CLEANUP(note_cleanup), PHL_STATE(tracked)),
    PHL_KERNEL(hook_last, PHL_STATE(tracked), PHL_CLEANUP(note_cleanup), PHL_FLAGS(PHL_BLOCKING)),
    PHL_KERNEL(hook_throws, PHL_STATE(tracked), PHL_CLEANUP(throw_in_cleanup)),
    PHL_KERNEL(over_aligned, PHL_STATE(aligned), PHL_CLEANUP(note_cleanup)),
    PHL_KERNEL(never_made, PHL_STATE(unconstructible), PHL_CLEANUP(note_cleanup)),
    PHL_KERNEL(never_unmade, PHL_STATE(indestructible)), PHL_KERNEL(array, PHL_STATE(seven[3])),
    PHL_KERNEL(count_to_two, PHL_STATE(int)), PHL_KERNEL(map, PHL_STATE(std::map<int, uint64_t>)));
