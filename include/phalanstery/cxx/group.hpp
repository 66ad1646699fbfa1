/* Children that are awaited together. That takes one wait, and for a few of them no allocation. */
#pragma once

#include <phalanstery/cxx/spawn.hpp>

namespace phl
{
namespace detail
{
/* Room for plain objects, of which the first few need no allocation. */
template <class T> class small_buffer
{
  public:
    small_buffer() = default;
    small_buffer(const small_buffer &) = delete;
    small_buffer &operator=(const small_buffer &) = delete;
    ~small_buffer()
    {
        free();
    }

    T *data() const
    {
        return data_;
    }

    /* Keeps the first `kept`. */
    void reserve(size_t count, size_t kept)
    {
        if (count > capacity_) [[unlikely]]
            grow(std::max(count, 2 * capacity_), kept);
    }

  private:
    static constexpr size_t few = 16;

    void free()
    {
        if (capacity_ > few) [[unlikely]]
            std::allocator<T>().deallocate(data_, capacity_);
    }

    [[gnu::noinline]] void grow(size_t capacity, size_t kept)
    {
        T *more = std::allocator<T>().allocate(capacity);
        std::uninitialized_copy_n(data_, kept, more);
        free();
        data_ = more;
        capacity_ = capacity;
    }

    bytes_of<std::array<T, few>> own_;
    T *data_ = own_.object.data();
    size_t capacity_ = few;
};

inline task<> await_each(std::span<const phl_outcome> outcomes)
{
    for (const phl_outcome outcome : outcomes)
        if (phl_poll_outcome(this_job(), outcome) != PHL_DONE)
            co_await stopped(outcome);
}
} // namespace detail

/*
 * co_await waits until all its children have stopped, and empties it. That gives a std::span of
 * their results, which lasts until the next co_await, or throws for the first that has failed.
 */
template <class Result = void> class group
{
    static_assert(detail::fits_outcome<Result>(),
                  "phl: a group's results have at most 32 bytes. Use phl::all() for larger ones");
    static constexpr bool is_void = std::is_void_v<Result>;
    using Kept = std::conditional_t<is_void, char, Result>;

  public:
    group() : in_(detail::this_context())
    {
    }
    ~group()
    {
        free_handles();
    }

    template <auto Function, class... Args> void spawn(Args &&...args)
    {
        add<detail::body_of<Function>>(std::forward<Args>(args)...);
    }
    template <class Lambda, class... Args> void spawn(Lambda /*function*/, Args &&...args)
    {
        add<detail::lambda_of<Lambda>>(std::forward<Args>(args)...);
    }

    struct awaiter {
        group &all;
        bool await_ready() const
        {
            return all.count_ == 0;
        }
        void await_suspend(std::coroutine_handle<> caller) const
        {
            all.wait(caller);
        }
        auto await_resume() const
        {
            return all.collect();
        }
    };
    awaiter awaiter_()
    {
        return {*this};
    }

  private:
    template <class Body, class... As> void add(As &&...arguments)
    {
        if constexpr (detail::check_call<Body, true>(detail::list<As...>{})) {
            static_assert(std::is_same_v<typename Body::result, Result>,
                          "phl: the child's result has another type than those of its group");
            outcomes_.reserve(count_ + 1, count_);
            outcomes_.data()[count_] =
                detail::spawn_checked<Body>(in_, {}, std::forward<As>(arguments)...);
            count_++;
            in_.made++;
        }
    }

    void wait(std::coroutine_handle<> caller)
    {
        if (in_.made - in_.awaited == count_) [[likely]] {
            in_.step = phl_join(in_.job);
        } else {
            waiting_.emplace(detail::await_each({outcomes_.data(), count_}));
            waiting_->await_suspend(caller);
        }
    }

    auto collect()
    {
        const size_t count = count_;
        if (waiting_) [[unlikely]]
            std::exchange(waiting_, std::nullopt)->await_resume();
        if constexpr (!is_void)
            results_.reserve(count, 0);
        for (size_t i = 0; i < count; i++)
            if (phl_peek_result(in_.job, outcomes_.data()[i], results_.data() + (is_void ? 0 : i),
                                is_void ? 0 : sizeof(Kept)) < 0) [[unlikely]]
                throw_for(i);
        in_.awaited += count;
        free_handles();
        if constexpr (!is_void)
            return std::span<const Result>(results_.data(), count);
    }

    /* The first error, or else the first cancel, stands for the others. */
    [[noreturn, gnu::cold, gnu::noinline]] void throw_for(size_t first)
    {
        const size_t count = std::exchange(count_, 0);
        size_t worst = first;
        while (worst < count && phl_peek(in_.job, outcomes_.data()[worst]) != PHL_ERROR)
            worst++;
        const std::exception_ptr exception =
            in_.exception_of(outcomes_.data()[worst < count ? worst : first]);
        in_.awaited += count;
        for (size_t i = 0; i < count; i++)
            in_.forget(outcomes_.data()[i]);
        std::rethrow_exception(exception);
    }

    void free_handles()
    {
        for (size_t i = 0; in_.frees_handles() && i < count_; i++)
            phl_free_handle(in_.job, outcomes_.data()[i]);
        count_ = 0;
    }

    detail::context &in_;
    size_t count_ = 0;
    std::optional<task<>> waiting_; /* if the job has other children, which a join would wait for */
    detail::small_buffer<phl_outcome> outcomes_;
    detail::small_buffer<Kept> results_;
};
} // namespace phl
