/* The exception for whatever the C API reports. */
#pragma once

#include <phalanstery/client.h>

#include <cerrno>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>

namespace phl
{
/* A failed call, or a job's error or cancel. code() is an errno, and ECANCELED for a cancel. */
class error : public std::system_error
{
  public:
    error(int code, const std::string &message, phl_id origin = 0, const char *kernel = "")
        : std::system_error(code < 0 ? -code : code, std::generic_category()), message_(message),
          kernel_(kernel), origin_(origin)
    {
    }

    const char *what() const noexcept override
    {
        return message_.what();
    }

    /* The job or outcome where it began, or 0; and that job's kernel, or "". */
    phl_id origin() const noexcept
    {
        return origin_;
    }
    const char *kernel() const noexcept
    {
        return kernel_.what();
    }

  private:
    std::runtime_error message_, kernel_; /* strings that are copied without throwing */
    phl_id origin_;
};

namespace detail
{
[[noreturn, gnu::cold, gnu::noinline]] inline void fail(int code, const char *message)
{
    throw error(code, message);
}

/* For the calls of a client. */
inline int check(int result)
{
    if (result < 0) [[unlikely]]
        fail(result, phl_last_error());
    return result;
}

[[noreturn]] inline void throw_and_free(phl_error *found)
{
    const std::unique_ptr<phl_error, void (*)(phl_error *)> owner(found, phl_error_free);
    throw error(found->code, found->message, found->origin, found->kernel);
}

/* A call has just returned `code`. Throws the outcome's error if it has one, and else the call's.
 */
[[noreturn, gnu::cold]] inline void throw_for(phl_outcome outcome, int code)
{
    const std::string message = phl_last_error();
    phl_error *found = nullptr;
    if (phl_outcome_error(outcome, &found) == 0)
        throw_and_free(found);
    throw error(code, message);
}
} // namespace detail
} // namespace phl
