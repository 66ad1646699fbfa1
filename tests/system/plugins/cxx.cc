/* Kernels in C++17, with every part that PHL_KERNEL takes. */
#include <phalanstery/plugin.h>

#include <cstdlib>
#include <future>
#include <numeric>
#include <stdexcept>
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

phl_step throws(phl_job *job)
{
    const std::string_view kind(static_cast<const char *>(phl_args(job)), phl_args_size(job));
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

PHL_PLUGIN_WITH_HOOKS("cxx", init, fini,
                      PHL_KERNEL(scale, PHL_SUMMARY("Multiplies"),
                                 PHL_FIELDS(scale_args, scale_fields),
                                 PHL_OPERANDS(scale_operands)),
                      PHL_KERNEL(sum), PHL_KERNEL(quadruple, PHL_STATE(uint64_t)),
                      PHL_KERNEL(throws, PHL_CLEANUP(throw_in_cleanup)));
