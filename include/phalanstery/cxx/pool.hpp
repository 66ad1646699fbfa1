/* What a program makes its values and submits its jobs with. */
#pragma once

#include <phalanstery/cxx/future.hpp>
#include <phalanstery/cxx/loop.hpp>
#include <phalanstery/cxx/session.hpp>
#include <phalanstery/inspect.h>

#include <cstdio>
#include <cstdlib>

namespace phl
{
namespace detail
{
/* What a new value begins with. */
struct contents {
    bool is_constructed = false;
    const void *data = nullptr; /* or null for zeros */
    size_t size = 0;
};

/* With a name that is taken, this opens that value. */
template <class T> phl_value new_value(phl_connection *connection, const char *name, contents first)
{
    phl_value_spec spec{};
    spec.size = sizeof spec;
    spec.name = name;
    spec.type = tag_of<element_of<T>>();
    spec.data = first.data;
    spec.data_size = first.size;
    spec.flags = first.is_constructed ? PHL_CONSTRUCTED : 0;
    phl_value made;
    check(phl_value_create(connection, &spec, &made));
    return made;
}

/* See launch.hpp. It makes up to `Count` temporary values. */
template <size_t Count> class client_side
{
  public:
    static constexpr bool is_child = false;

    explicit client_side(session &of) : session_(of)
    {
    }
    client_side(const client_side &) = delete;
    ~client_side()
    {
        temporaries_.free_with([](uint64_t bits) { phl_value_free({bits}); });
    }

    template <class P, class A> phl_value access(A &&argument)
    {
        using T = typename parameter<P>::element;
        if constexpr (!handle_traits<std::remove_cvref_t<A>>::is_handle) {
            if constexpr (parameter<P>::is_array) {
                return copy<T>(elements_in<P>(argument));
            } else {
                const T &object = argument;
                return copy<T>({std::addressof(object), 1});
            }
        } else if constexpr (handle_traits<std::remove_cvref_t<A>>::is_writable) {
            return argument.handle();
        } else {
            return argument.value().handle();
        }
    }

    template <class Kernel> void start(phl_job_spec &spec, phl_outcome *outcome)
    {
        spec.kernel = session_.kernel(index_of<Kernel>);
        check(phl_submit(session_.connection(), &spec, outcome));
    }

  private:
    template <class T> phl_value copy(std::span<const T> items)
    {
        const phl_value made =
            new_value<T>(session_.connection(), nullptr, {true, items.data(), items.size_bytes()});
        return {temporaries_.add(made.bits)};
    }

    session &session_;
    temporaries<Count> temporaries_;
};

/* Releases the source first if that has no contents, so that only the target gets the error. */
template <class T> void take(buffer<T> from, overwrite<T> to)
{
    try {
        to.take(from);
    } catch (const error &) {
        from.release();
        throw;
    }
}
} // namespace detail

/* A session with the daemon. Any thread may use it. Its end cancels the jobs that are unfinished.
 */
class pool
{
  public:
    /*
     * The kernels run in a second process of this executable, with the same arguments. That runs
     * main() up to here, and no further. `socket` and `flags` are as for phl_connect_with().
     */
    pool(int argc, const char *const *argv, const char *socket = nullptr, uint64_t flags = 0)
        : session_(argc, argv, socket, flags)
    {
    }
    pool(const pool &) = delete;
    pool &operator=(const pool &) = delete;

    phl_connection *connection() const
    {
        return session_.connection();
    }

    /* New values: an unconstructed one, a copy, or `count` elements whose bytes are zero. */

    template <class T> phl::value<T> value()
    {
        return make<T>(nullptr, {});
    }
    template <class T>
    phl::value<T> value(const std::remove_extent_t<T> &object) requires(!std::is_array_v<T>)
    {
        return make<T>(nullptr, {true, std::addressof(object), sizeof object});
    }
    template <class T>
    phl::value<T> value(std::span<const std::remove_extent_t<T>> items) requires std::is_array_v<T>
    {
        return make<T>(nullptr, {true, items.data(), items.size_bytes()});
    }
    template <class T>
    phl::value<T>
    value(std::initializer_list<std::remove_extent_t<T>> items) requires std::is_array_v<T>
    {
        return value<T>(std::span(items));
    }
    template <class T> phl::value<T> value(size_t count) requires std::is_array_v<T>
    {
        return make<T>(nullptr,
                       {true, nullptr, detail::bytes_in(count, sizeof(std::remove_extent_t<T>))});
    }

    /* The value with that name. If there is none, it is made with a copy, or unconstructed. */

    template <class T> phl::value<T> named(const std::string &name)
    {
        return make<T>(name.c_str(), {});
    }
    template <class T>
    phl::value<T> named(const std::string &name,
                        const std::remove_extent_t<T> &object) requires(!std::is_array_v<T>)
    {
        return make<T>(name.c_str(), {true, std::addressof(object), sizeof object});
    }
    template <class T>
    phl::value<T> named(const std::string &name,
                        std::span<const std::remove_extent_t<T>> items) requires std::is_array_v<T>
    {
        return make<T>(name.c_str(), {true, items.data(), items.size_bytes()});
    }

    /* Throws if there is no such name, or its value has another type. */
    template <class T> phl::value<T> open(const std::string &name, uint64_t *version = nullptr)
    {
        for (;;) {
            phl_value handle;
            uint64_t opened = 0;
            detail::check(phl_value_open(connection(), name.c_str(), &handle, &opened));
            phl::value<T> found(*this, handle, detail::value_kind::named);
            if (version)
                *version = opened;
            if (check_type(name, opened, detail::tag_of<detail::element_of<T>>()))
                return found;
        }
    }

    void unlink(const std::string &name)
    {
        detail::check(phl_value_unlink(connection(), name.c_str()));
    }

    /* Gives the name's version, once that is above `seen`. */
    future<uint64_t> watch(const std::string &name, uint64_t seen = PHL_NEXT)
    {
        phl_outcome outcome;
        detail::check(phl_watch(connection(), name.c_str(), seen, &outcome));
        return future<uint64_t>(outcome);
    }

    /* Submits a job without waiting, and returns a future<Result>. */
    template <auto Function, class... Args> auto submit(Args &&...args)
    {
        return submit_body<detail::body_of<Function>>(std::forward<Args>(args)...);
    }
    template <class Lambda, class... Args> auto submit(Lambda /*function*/, Args &&...args)
    {
        return submit_body<detail::lambda_of<Lambda>>(std::forward<Args>(args)...);
    }

    /* The same without a future, which is cheaper. */
    template <auto Function, class... Args> void post(Args &&...args)
    {
        post_body<detail::body_of<Function>>(std::forward<Args>(args)...);
    }
    template <class Lambda, class... Args> void post(Lambda /*function*/, Args &&...args)
    {
        post_body<detail::lambda_of<Lambda>>(std::forward<Args>(args)...);
    }

    /* Each loop is one job. Its function takes ([index,] element, args...). */

    template <class Data, class Lambda, class... Args>
    future<> parallel_for(Data &&data, Lambda /*function*/, Args &&...args)
    {
        if constexpr (detail::check_lambda<Lambda>())
            return submit_body<detail::for_body<Lambda, Data, Args...>>(
                std::forward<Data>(data), std::forward<Args>(args)...);
        return {};
    }

    template <class Input, class Lambda, class... Args>
    auto map(Input &&input, Lambda /*function*/, Args &&...args)
    {
        if constexpr (detail::check_lambda<Lambda>()) {
            auto output = value<detail::mapped<Lambda, Input, Args...>[]>();
            post_body<detail::map_body<Lambda, Input, Args...>>(std::forward<Input>(input), output,
                                                                std::forward<Args>(args)...);
            return output;
        }
    }

    /* Adds up term(element). `first` comes before them. `add` must be associative. */
    template <class Input, class Sum, class Add = std::plus<>, class Lambda = std::identity,
              class... Args>
    phl::value<Sum> reduce(Input &&input, Sum first, Add /*add*/ = {}, Lambda /*term*/ = {},
                           Args &&...args)
    {
        auto sum = value<Sum>();
        if constexpr (detail::check_lambda<Add>() && detail::check_lambda<Lambda>())
            post_body<detail::reduce_body<Add, Lambda, Sum, Input, Args...>>(
                std::forward<Input>(input), sum, std::move(first), std::forward<Args>(args)...);
        return sum;
    }

    /* Waits for all jobs, and throws the first error that the program has not seen. */
    void finish()
    {
        phl_error *found = nullptr;
        if (detail::check(phl_finish(connection(), PHL_FOREVER, &found)) == PHL_ERROR)
            detail::throw_and_free(found);
    }

  private:
    template <class T> phl::value<T> make(const char *name, detail::contents first)
    {
        return {*this, detail::new_value<T>(connection(), name, first),
                name ? detail::value_kind::named : detail::value_kind::plain};
    }

    /* Returns false if the name has been bound again since it had that version. */
    bool check_type(const std::string &name, uint64_t version, const std::string &tag) const
    {
        phl_value_info *info = nullptr;
        detail::check(phl_value_info_get(connection(), name.c_str(), &info));
        const std::unique_ptr<phl_value_info, void (*)(phl_value_info *)> owner(
            info, phl_value_info_free);
        const std::string type = info->type;
        if (type.substr(0, type.find(PHL_SHAPE_MARK)) != tag)
            throw error(EPROTOTYPE, "the value \"" + name + "\" has the type \"" + info->type +
                                        "\", and not \"" + tag + "\"");
        return info->version == version;
    }

    template <class Body, class... As> auto start(phl_outcome *outcome, As &&...arguments)
    {
        using Result = typename Body::result;
        typename future<Result>::holder_ result;
        detail::launch_spec how{outcome};
        if constexpr (!detail::fits_outcome<Result>()) {
            result = value<detail::stored<Result>>();
            how.result = result.handle();
        }
        detail::launch<Body, detail::client_side>(session_, how, std::forward<As>(arguments)...);
        return result;
    }

    template <class Body, class... As> auto submit_body(As &&...arguments)
    {
        if constexpr (detail::check_call<Body, false>(detail::list<As...>{})) {
            phl_outcome outcome;
            auto result = start<Body>(&outcome, std::forward<As>(arguments)...);
            return future<typename Body::result>(outcome, std::move(result));
        } else {
            return future<>();
        }
    }

    template <class Body, class... As> void post_body(As &&...arguments)
    {
        if constexpr (detail::check_call<Body, false>(detail::list<As...>{}))
            start<Body>(nullptr, std::forward<As>(arguments)...);
    }

    detail::session session_;
};

template <class T> value<T> value<T>::take()
{
    (void)handle();
    if (is_alias_or_part() || is_partitioned_)
        detail::fail(EPERM, "an alias, a part or a partitioned value cannot be taken");
    value<T> taken = pool_->value<T>();
    pool_->post<detail::take<T>>(*this, taken);
    return taken;
}

/*
 * The whole of main(). Calls `body` with a pool, and waits for its jobs. Returns what `body` does,
 * or 0. For an exception, or an error that the program has not seen, it says so and returns 1.
 */
template <class Body> int run(int argc, const char *const *argv, Body &&body)
{
    try {
        pool own(argc, argv);
        int status = EXIT_SUCCESS;
        if constexpr (std::is_void_v<std::invoke_result_t<Body, pool &>>)
            std::forward<Body>(body)(own);
        else
            status = std::forward<Body>(body)(own);
        own.finish();
        return status;
    } catch (const std::exception &failure) {
        const auto *known = dynamic_cast<const error *>(&failure);
        const char *kernel = known ? known->kernel() : "";
        std::fprintf(stderr, "%s: %s%s%s\n", program_invocation_short_name, kernel,
                     *kernel ? ": " : "", failure.what());
        return EXIT_FAILURE;
    }
}
} // namespace phl
