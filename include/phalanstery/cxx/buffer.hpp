/* A kernel's side of values: typed buffers, with the modifiers of their accesses, and tiles. */
#pragma once

#include <phalanstery/cxx/task.hpp>

#include <algorithm>
#include <memory>

namespace phl
{
/* Rows that may have gaps between them. An array that is no tile has one row. */
template <class T> class tile
{
  public:
    tile(T *data, size_t rows, size_t columns, size_t stride)
        : data_(data), rows_(rows), columns_(columns), stride_(stride)
    {
    }

    T *data() const
    {
        return data_;
    }
    size_t rows() const
    {
        return rows_;
    }
    size_t columns() const
    {
        return columns_;
    }
    size_t stride() const
    {
        return stride_;
    } /* in elements */
    std::span<T> row(size_t index) const
    {
        return {data_ + index * stride_, columns_};
    }
    T &operator()(size_t row, size_t column) const
    {
        return data_[row * stride_ + column];
    }

  private:
    T *data_;
    size_t rows_, columns_, stride_;
};

namespace detail
{
template <class T> bool is_aligned(const void *data)
{
    return reinterpret_cast<uintptr_t>(data) % alignof(T) == 0;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_to_view(const void *data, size_t size,
                                                                size_t each, bool is_array)
{
    if (!data)
        fail(ENODATA, "the value is unconstructed, or its buffer is denied, lent or released");
    if (is_array ? size % each == 0 : size == each)
        fail(EINVAL, "the value's bytes are not aligned as their type demands");
    throw error(EPROTOTYPE, "the value has " + std::to_string(size) + " bytes, and " +
                                (is_array ? "each element " : "its type ") + std::to_string(each));
}

/* Checks that the bytes are one T, or an array of them. */
template <class T> T *view_one(void *data, size_t size)
{
    if (!data || size != sizeof(T) || !is_aligned<T>(data)) [[unlikely]]
        fail_to_view(data, size, sizeof(T), false);
    return static_cast<T *>(data);
}

template <class T> std::span<T> view_many(void *data, size_t size)
{
    if (!data || size % sizeof(T) != 0 || !is_aligned<T>(data)) [[unlikely]]
        fail_to_view(data, size, sizeof(T), true);
    return {static_cast<T *>(data), size / sizeof(T)};
}

template <class T> tile<T> view_rows(void *data, size_t size, size_t rows, size_t stride)
{
    const std::span<T> first = view_many<T>(data, rows > 1 ? size / rows : size);
    if (rows > 1 && stride % sizeof(T) != 0)
        fail(EPROTOTYPE, "the rows of the tile are not a whole number of elements apart");
    return {first.data(), rows, first.size(), stride / sizeof(T)};
}

inline void check_no_gaps(size_t size, size_t rows, size_t stride)
{
    if (rows * stride != size)
        fail(EINVAL, "the value is a tile with gaps between its rows, so take it as a phl::tile");
}

/* Asks where a buffer's bytes are, which must lie side by side. */
inline void fetch(context &in, held &buffer)
{
    phl_shape shape;
    void *data = phl_data_and_shape(in.job, buffer.index, &shape);
    if (shape.rows > 1) [[unlikely]]
        check_no_gaps(shape.size, shape.rows, shape.stride);
    in.locate(buffer, data, shape.size);
}

/* From its first byte to its last, with the gaps. */
template <class T> size_t bytes_across(const tile<T> &rows)
{
    return ((rows.rows() - 1) * rows.stride() + rows.columns()) * sizeof(T);
}

template <class T> tile<T> fetch_tile(context &in, held &buffer)
{
    phl_shape shape;
    void *data = phl_data_and_shape(in.job, buffer.index, &shape);
    const tile<T> found = view_rows<T>(data, shape.size, shape.rows, shape.stride);
    in.locate(buffer, data, bytes_across(found),
              found.rows() > 1 && found.stride() != found.columns());
    return found;
}

[[noreturn, gnu::cold]] inline void fail_to(const char *verb, int code)
{
    const char *why = code == -EBADF        ? "it is lent, lazy, denied or released"
                      : code == -EPERM      ? "its size is fixed, or it has not been written yet"
                      : code == -ENOSPC     ? "the store is full"
                      : code == -ENODATA    ? "the value is unconstructed"
                      : code == -EPROTOTYPE ? "the values have different types"
                                            : nullptr;
    throw error(code, std::string("cannot ") + verb +
                          " the buffer: " + (why ? why : std::generic_category().message(-code)));
}

/* Returns the index of the buffer of a new, unconstructed value. */
inline uint32_t create_buffer(context &in)
{
    const int index = phl_create(in.job);
    if (index < 0)
        fail_to("create", index);
    return static_cast<uint32_t>(index);
}

/* The part of a buffer that does not depend on its type. It releases one that the job has created.
 */
class untyped_buffer
{
  public:
    untyped_buffer(context &in, held &buffer) : in_(&in), held_(&buffer)
    {
    }
    explicit untyped_buffer(context &in) : in_(&in), created_(new held{})
    {
        created_->index = create_buffer(in);
        held_ = created_.get();
    }
    untyped_buffer(untyped_buffer &&other) noexcept
        : in_(other.in_), held_(std::exchange(other.held_, nullptr)),
          created_(std::move(other.created_))
    {
    }
    untyped_buffer &operator=(untyped_buffer &&other) noexcept
    {
        std::swap(in_, other.in_);
        std::swap(held_, other.held_);
        std::swap(created_, other.created_);
        return *this;
    }
    ~untyped_buffer()
    {
        if (created_)
            release();
    }

    /* False if it is unconstructed, denied, unclaimed, released, or lent as a whole. */
    bool has_value() const
    {
        return held_ && !held_->is_lent && (held_->data || phl_rows(in_->job, held_->index) > 0);
    }
    explicit operator bool() const
    {
        return has_value();
    }

    /* Whether a co_await of a lazy or lent buffer would find that its turn has come. */
    bool ready() const
    {
        return phl_poll_buffer(in_->job, record_().index) > 0;
    }

    /* Ends the access now, or after the children that have borrowed it. */
    void release() noexcept
    {
        if (!held_)
            return;
        in_->locate(*held_, nullptr, 0);
        phl_release(in_->job, held_->index);
    }

    held &record_() const
    {
        if (!held_)
            fail(EBADF, "the buffer has been moved from");
        return *held_;
    }

    struct awaiter {
        context &in;
        held &buffer;
        static bool await_ready()
        {
            return false;
        }
        void await_suspend(std::coroutine_handle<> /*caller*/) const
        {
            /* A failed epoch ends the job without another step. */
            if (const int code = phl_set_cleanup(in.job, clean_up))
                fail_to("await", code);
            in.step = phl_await_buffer(in.job, buffer.index);
        }
        void await_resume() const
        {
            /* Spans of it are still good, unless a child has resized it. */
            if (buffer.data && !buffer.has_gaps)
                fetch(in, buffer);
            buffer.is_lent = false;
        }
    };
    awaiter awaiter_() const
    {
        return {*in_, record_()};
    }

  protected:
    const held &located() const
    {
        held &buffer = record_();
        if (!buffer.data || buffer.is_lent || buffer.has_gaps) [[unlikely]] {
            if (buffer.is_lent)
                fail(EBADF, "the buffer is lent to a child, so co_await it first");
            fetch(*in_, buffer);
        }
        return buffer;
    }

    template <class T> tile<T> located_tile() const
    {
        return fetch_tile<T>(*in_, record_());
    }

    /* In a host, a resize takes a message to the daemon even if it changes nothing. */
    void resize_to(size_t count, size_t each)
    {
        held &buffer = record_();
        size_t size = 0;
        if (__builtin_mul_overflow(count, each, &size))
            size = SIZE_MAX;
        if (size == 0 || phl_size(in_->job, buffer.index) != size)
            if (const int code = phl_resize(in_->job, buffer.index, size))
                fail_to("resize", code);
        fetch(*in_, buffer);
    }

    void take_from(untyped_buffer &from)
    {
        if (const int code = phl_take(in_->job, from.record_().index, record_().index))
            fail_to("take", code);
        in_->locate(*from.held_, nullptr, 0);
        fetch(*in_, *held_);
    }

  private:
    context *in_;
    held *held_ = nullptr;
    std::unique_ptr<held> created_;
};
} // namespace detail

/*
 * An access to a value<T> or a value<T[]> that may be unconstructed, and that a kernel can resize,
 * take, release and await. It reads if T is const. Using data that it does not have throws.
 */
template <class T, uint32_t Mode = std::is_const_v<std::remove_extent_t<T>> ? PHL_READ : PHL_WRITE>
class buffer : public detail::untyped_buffer
{
    using element = std::remove_extent_t<T>;
    static constexpr bool is_array = std::is_array_v<T>;
    static constexpr bool writes = (Mode & PHL_RIGHT_MASK) != PHL_READ;

  public:
    using untyped_buffer::untyped_buffer;

    /* The object, or a std::span of the array. */
    decltype(auto) operator*() const
    {
        const detail::held &found = located();
        if constexpr (is_array)
            return detail::view_many<element>(found.data, found.size);
        else
            return *detail::view_one<element>(found.data, found.size);
    }
    element *operator->() const requires(!is_array)
    {
        return std::addressof(**this);
    }

    size_t size() const requires is_array
    {
        return (**this).size();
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
        return located_tile<element>();
    }

    template <class... Args> element &emplace(Args &&...args) requires(writes && !is_array)
    {
        const element object = detail::make<element>(std::forward<Args>(args)...);
        resize_to(1, sizeof object);
        std::memcpy(static_cast<void *>(std::addressof(**this)), std::addressof(object),
                    sizeof object);
        return **this;
    }

    /* Keeps the elements of a write, and adds zeros. What an overwrite finds is unspecified. */
    std::span<element> resize(size_t count) requires(writes &&is_array)
    {
        resize_to(count, sizeof(element));
        return **this;
    }
    std::span<element> emplace(size_t count) requires(writes &&is_array)
    {
        const std::span<element> all = resize(count);
        std::uninitialized_value_construct(all.begin(), all.end());
        return all;
    }
    /* The items must not lie in this buffer, which may move. */
    std::span<element> emplace(std::span<const element> items) requires(writes &&is_array)
    {
        const std::span<element> all = resize(items.size());
        std::uninitialized_copy(items.begin(), items.end(), all.begin());
        return all;
    }

    /* Moves the contents of another buffer here without a copy, and leaves that unconstructed. */
    template <uint32_t Other> void take(buffer<T, Other> &from) requires writes
    {
        take_from(from);
    }
};

namespace detail
{
template <class T, uint32_t Added, uint32_t Removed = 0>
struct with_mode : with_mode<buffer<T>, Added, Removed> {
};
template <class T, uint32_t Mode, uint32_t Added, uint32_t Removed>
struct with_mode<buffer<T, Mode>, Added, Removed> {
    using type = buffer<T, (Mode & ~Removed) | Added>;
};
} // namespace detail

/* Each takes a type as buffer does, or one of the others: lazy<maybe<const double[]>>. */
template <class T>
using overwrite = typename detail::with_mode<T, PHL_OVERWRITE, PHL_RIGHT_MASK>::type;
template <class T> using maybe = typename detail::with_mode<T, PHL_MAYBE>::type;
template <class T> using or_cancel = typename detail::with_mode<T, PHL_OR_CANCEL>::type;
template <class T> using recover = typename detail::with_mode<T, PHL_RECOVER>::type;
template <class T> using lazy = typename detail::with_mode<T, PHL_LAZY>::type;

/* In a kernel: a new value that lasts as long as the buffer. Any arguments go to emplace(). */
template <class T, class... Args> buffer<T> create(Args &&...args)
{
    detail::check_storable<detail::element_of<T>>();
    buffer<T> made(detail::this_context());
    if constexpr (sizeof...(Args) > 0)
        made.emplace(std::forward<Args>(args)...);
    return made;
}
} // namespace phl
