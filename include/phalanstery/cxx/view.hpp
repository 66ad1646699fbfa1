/* A program's own access to a value, in place in the store. */
#pragma once

#include <phalanstery/cxx/buffer.hpp>

namespace phl
{
namespace detail
{
/* A client's buffer. An exception that ends a write fails its epoch, as it would in a kernel. */
class lease
{
  public:
    lease(phl_value value, uint32_t mode) : mode_(mode)
    {
        check(phl_acquire(value, mode, &buffer_, &outcome_));
    }
    lease(const lease &) = delete;
    lease &operator=(const lease &) = delete;
    ~lease()
    {
        if (is_in_use && (mode_ & PHL_RIGHT_MASK) != PHL_READ &&
            std::uncaught_exceptions() > exceptions_)
            phl_buffer_fail(buffer_, EIO, "an exception ended the program's write");
        else
            phl_buffer_release(buffer_);
        phl_outcome_free(outcome_);
    }

    /* Both wait for the turn. */
    void map()
    {
        if (const int code = phl_buffer_map(buffer_, PHL_FOREVER, &data, &size))
            throw_for(outcome_, code);
        if (data)
            check(phl_buffer_shape(buffer_, &rows, &stride));
    }
    void resize(size_t bytes)
    {
        if (const int code = phl_buffer_resize(buffer_, bytes, &data))
            throw_for(outcome_, code);
        map();
    }

    void *data = nullptr;
    size_t size = 0, rows = 0, stride = 0;
    bool is_in_use = false;

  private:
    phl_buffer buffer_{};
    phl_outcome outcome_{};
    uint32_t mode_;
    int exceptions_ = std::uncaught_exceptions();
};
} // namespace detail

/* From value::read() or write(). Later jobs that conflict with it wait until it is destroyed. */
template <class T> class view
{
    using element = std::remove_extent_t<T>;
    static constexpr bool is_array = std::is_array_v<T>;

  public:
    view(phl_value value, uint32_t mode) : lease_(value, mode)
    {
        lease_.map();
        if constexpr (is_array)
            (void)tile();
        else
            (void)**this;
        lease_.is_in_use = true;
    }

    /* The object, or a std::span of the array. */
    decltype(auto) operator*() const
    {
        if (lease_.rows > 1)
            detail::check_no_gaps(lease_.size, lease_.rows, lease_.stride);
        if constexpr (is_array)
            return detail::view_many<element>(lease_.data, lease_.size);
        else
            return *detail::view_one<element>(lease_.data, lease_.size);
    }
    element *operator->() const requires(!is_array)
    {
        return std::addressof(**this);
    }

    size_t size() const requires is_array
    {
        return lease_.size / sizeof(element);
    }
    element &operator[](size_t index) const requires is_array
    {
        return (**this)[index];
    }
    element *begin() const requires is_array
    {
        return (**this).data();
    }
    element *end() const requires is_array
    {
        return begin() + size();
    }
    phl::tile<element> tile() const requires is_array
    {
        return detail::view_rows<element>(lease_.data, lease_.size, lease_.rows, lease_.stride);
    }

  private:
    detail::lease lease_;
};
} // namespace phl
