/* A program's handles on values. */
#pragma once

#include <phalanstery/cxx/launch.hpp>
#include <phalanstery/cxx/view.hpp>

namespace phl
{
class pool;
template <class T> class tiles;

namespace detail
{
/* It decides whether an assignment may take the other's handle, and whether take() can work. */
enum class value_kind {
    plain,
    named,
    alias,
    part,
};

inline size_t bytes_in(size_t count, size_t each)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, each, &bytes))
        fail(ERANGE, "that many elements have more bytes than a size_t can count");
    return bytes;
}
} // namespace detail

/*
 * One T in the store, or an array as value<T[]>. A pool makes it. Only the functions that say so
 * wait. After its pool has gone it can only be destroyed.
 */
template <class T> class value
{
    using element = std::remove_extent_t<T>;
    using kind = detail::value_kind;
    static constexpr bool is_array = std::is_array_v<T>;
    static_assert(!std::is_const_v<element> && !std::is_bounded_array_v<T>,
                  "phl: a value is a value<T> or a value<T[]>, with no const and no length");
    static_assert(detail::check_storable<element>() || true); /* it has its own errors */

  public:
    value() = default;
    value(pool &owner, phl_value handle, kind how) : pool_(&owner), handle_(handle), kind_(how)
    {
    }

    /* A job copies the contents, in their turn. The copy of an alias is the same alias again. */
    value(const value &other)
        : pool_(other.pool_), kind_(other.kind_ == kind::alias ? kind::alias : kind::plain)
    {
        if (other.handle_.bits)
            detail::check(phl_value_copy(other.handle_, &handle_, nullptr));
    }
    value(value &&other) noexcept
    {
        swap(*this, other);
    }
    ~value()
    {
        phl_value_free(handle_);
    }

    /* An alias, a part, a partitioned value and a named one are overwritten. Others are rebound. */
    value &operator=(const value &other)
    {
        if (!handle_.bits) {
            value copy(other);
            swap(*this, copy);
        } else if (this != &other) {
            detail::check(phl_value_assign(handle_, other.handle(), nullptr));
        }
        return *this;
    }
    /* It may submit a job, and so may throw. */
    /* NOLINTNEXTLINE(performance-noexcept-move-constructor,bugprone-exception-escape) */
    value &operator=(value &&other)
    {
        /* Whoever moves parts or aliases about, as a vector's erase() does, means their handles. */
        if (handle_.bits && is_alias_or_part() && other.is_alias_or_part())
            detail::fail(EINVAL, "moving an alias or a part onto another would overwrite that. To "
                                 "copy its contents, assign from a variable. Otherwise use swap()");
        if (handle_.bits && !(is_plain() && other.is_plain())) {
            *this = other;
        } else {
            value taken(std::move(other));
            swap(*this, taken);
        }
        return *this;
    }

    friend void swap(value &one, value &other) noexcept
    {
        std::swap(one.pool_, other.pool_);
        std::swap(one.handle_, other.handle_);
        std::swap(one.kind_, other.kind_);
        std::swap(one.is_partitioned_, other.is_partitioned_);
    }

    phl_value handle() const
    {
        if (!handle_.bits) [[unlikely]]
            detail::fail(ESTALE, "the value is empty, or has been moved from");
        return handle_;
    }

    /* These wait for their turn. They throw an earlier writer's error, or if it is unconstructed.
     */

    view<const T> read() const
    {
        return {handle(), PHL_READ};
    }
    view<T> write()
    {
        return {handle(), PHL_WRITE};
    }
    size_t size() const requires is_array
    {
        return read().size();
    }

    /* A copy: the object, or a std::vector with the rows of a tile end to end. */
    auto get() const
    {
        const view<const T> contents = read();
        if constexpr (is_array) {
            const phl::tile<const element> rows = contents.tile();
            std::vector<element> all;
            all.reserve(contents.size());
            for (size_t i = 0; i < rows.rows(); i++)
                all.insert(all.end(), rows.row(i).begin(), rows.row(i).end());
            return all;
        } else {
            return *contents;
        }
    }

    /* Waits, and throws only an earlier writer's error. */
    bool has_value() const
    {
        try {
            return (void)read(), true;
        } catch (const error &failure) {
            /* The refusal of this very access has no kernel, and a writer's error does. */
            if (failure.code().value() != ENODATA || *failure.kernel())
                throw;
            return false;
        }
    }

    /* These wait for their turn and overwrite, which also clears an error. */

    template <class... Args> void emplace(Args &&...args) requires(!is_array)
    {
        const element object = detail::make<element>(std::forward<Args>(args)...);
        detail::check(phl_value_set(handle(), std::addressof(object), sizeof object));
    }
    void emplace(std::span<const element> items) requires is_array
    {
        detail::check(phl_value_set(handle(), items.data(), items.size_bytes()));
    }
    void emplace(std::initializer_list<element> items) requires is_array
    {
        emplace(std::span(items));
    }
    void emplace(size_t count) requires is_array
    {
        const size_t bytes = detail::bytes_in(count, sizeof(element));
        detail::lease all(handle(), PHL_OVERWRITE);
        all.resize(bytes);
        const auto rows = detail::view_rows<element>(all.data, all.size, all.rows, all.stride);
        for (size_t i = 0; i < rows.rows(); i++)
            std::uninitialized_value_construct_n(rows.row(i).data(), rows.columns());
    }

    /* A job moves the contents into a new value without a copy, and leaves this unconstructed. */
    value take();

    /* Some of the elements, or one, in the same order of jobs as the whole. */
    value alias(size_t first, size_t count) requires is_array
    {
        return alias_of<T>(first, count);
    }
    value<element> at(size_t index) requires is_array
    {
        return alias_of<element>(index, 1);
    }

    /* Partitions it into parts that jobs use independently. They have these lengths, in order. */
    std::vector<value> split(std::span<const size_t> lengths) requires is_array
    {
        std::vector<phl_range> ranges;
        for (const size_t length : lengths)
            ranges.push_back({ranges.empty() ? 0 : ranges.back().offset + ranges.back().size,
                              detail::bytes_in(length, sizeof(element))});
        return partition(ranges.size(), [&](phl_value *parts) {
            return phl_value_split(handle(), ranges.data(), ranges.size(), parts, nullptr);
        });
    }
    std::vector<value> split(std::initializer_list<size_t> lengths) requires is_array
    {
        return split(std::span(lengths));
    }

    /* Waits for the size, and makes `count` nearly equal parts, or one for each element if fewer.
     */
    std::vector<value> split(size_t count) requires is_array
    {
        if (count == 0)
            detail::fail(EINVAL, "a value cannot be split into no parts");
        const size_t total = size();
        std::vector<size_t> lengths(std::min(count, total));
        for (size_t i = 0; i < lengths.size(); i++)
            lengths[i] = total / lengths.size() + (i < total % lengths.size());
        return lengths.empty() ? std::vector<value>() : split(std::span<const size_t>(lengths));
    }

    /* Partitions a matrix that is stored by rows. The tiles at its far edges may be smaller. */
    tiles<element> tile(size_t rows, size_t columns, size_t tile_rows,
                        size_t tile_columns) requires is_array
    {
        if (!rows || !columns || !tile_rows || !tile_columns)
            detail::fail(EINVAL, "a matrix and its tiles have at least one row and one column");
        const size_t across = (columns - 1) / tile_columns + 1;
        const size_t count = detail::bytes_in((rows - 1) / tile_rows + 1, across);
        const auto make = [&](phl_value *parts) {
            return phl_value_tile(handle(), rows, detail::bytes_in(columns, sizeof(element)),
                                  tile_rows, std::min(tile_columns, columns) * sizeof(element),
                                  parts, count, nullptr);
        };
        return {partition(count, make), across};
    }

    /* Removes the partition. */
    void merge() requires is_array
    {
        detail::check(phl_value_merge(handle(), nullptr));
        is_partitioned_ = false;
    }

    /* Binds the name to this value, once the pending writers have succeeded. */
    void publish(const std::string &name)
    {
        detail::check(phl_publish(handle(), name.c_str(), nullptr));
        kind_ = kind_ == kind::plain ? kind::named : kind_;
    }

  private:
    bool is_alias_or_part() const
    {
        return kind_ == kind::alias || kind_ == kind::part;
    }
    bool is_plain() const
    {
        return kind_ == kind::plain && !is_partitioned_;
    }

    template <class Viewed> value<Viewed> alias_of(size_t first, size_t count)
    {
        phl_value made;
        detail::check(phl_value_alias(handle(), detail::bytes_in(first, sizeof(element)),
                                      detail::bytes_in(count, sizeof(element)), PHL_WRITE, &made));
        return {*pool_, made, kind::alias};
    }

    template <class Make> std::vector<value> partition(size_t count, Make make)
    {
        std::vector<phl_value> handles(count);
        std::vector<value> parts;
        parts.reserve(count);
        detail::check(make(handles.data()));
        is_partitioned_ = true;
        for (const phl_value part : handles)
            parts.emplace_back(*pool_, part, kind::part);
        return parts;
    }

    pool *pool_ = nullptr;
    phl_value handle_{};
    kind kind_ = kind::plain;
    bool is_partitioned_ = false;
};

/* The parts from value::tile(). */
template <class T> class tiles
{
  public:
    tiles(std::vector<value<T[]>> parts, size_t across) : parts_(std::move(parts)), across_(across)
    {
    }

    size_t rows() const
    {
        return parts_.size() / across_;
    }
    size_t columns() const
    {
        return across_;
    }
    value<T[]> &operator()(size_t row, size_t column)
    {
        if (row >= rows() || column >= across_)
            detail::fail(ERANGE, "the matrix has no such tile");
        return parts_[row * across_ + column];
    }

  private:
    std::vector<value<T[]>> parts_;
    size_t across_;
};

template <class T>
struct detail::handle_traits<value<T>> : detail::handle_to<T, false, true, false> {
};
} // namespace phl
