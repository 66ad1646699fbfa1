/* Which types can live in shared memory, and the tags of their values. */
#pragma once

#include <phalanstery/job.h>

#include <array>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace phl
{
namespace detail
{
template <class...> inline constexpr bool never = false;

template <class... Types> struct list {
};

template <class T>
inline constexpr bool is_address = std::is_pointer_v<T> || std::is_member_function_pointer_v<T>;
template <class T, size_t N> inline constexpr bool is_address<std::span<T, N>> = true;
template <class T, class Traits>
inline constexpr bool is_address<std::basic_string_view<T, Traits>> = true;
template <class T> inline constexpr bool is_address<std::reference_wrapper<T>> = true;
template <class T> inline constexpr bool is_address<std::initializer_list<T>> = true;

template <class T> constexpr bool has_address();

/* These initialise any member of an aggregate, and any member without an address. */
struct any_member {
    template <class T> operator T() const;
};

struct plain_member {
    template <class T>
    requires(!has_address<T>()) operator T() const;

  private:
    /* Were it deleted, Clang would go on to the first member of a struct that has an address. */
    template <class T>
    requires(has_address<T>()) operator T() const;
};

template <size_t, class T> using repeat = T;

template <class T, class Member, size_t... Indices>
constexpr bool has_members(std::index_sequence<Indices...> /*count*/)
{
    return requires
    {
        T{repeat<Indices, Member>{}...};
    };
}

template <class T, size_t Count = 1> constexpr bool has_address_in_members()
{
    constexpr auto count = std::make_index_sequence<Count>{};
    if constexpr (Count > 32 || !has_members<T, any_member>(count))
        return false;
    else
        return !has_members<T, plain_member>(count) || has_address_in_members<T, Count + 1>();
}

/* C++20 shows only the members of an aggregate, and this looks at the first 32 of them. */
template <class T> constexpr bool has_address()
{
    using Plain = std::remove_cv_t<std::remove_all_extents_t<T>>;
    if constexpr (std::is_aggregate_v<Plain>)
        return has_address_in_members<Plain>();
    else
        return is_address<Plain>;
}

/* Returns false after a compile error that says why the type cannot be shared. */
template <class T> constexpr bool check_storable()
{
    if constexpr (!std::is_trivially_copyable_v<T> || std::is_array_v<T>)
        static_assert(never<T>, "phl: this type cannot live in shared memory. It must be trivially "
                                "copyable, such as a number or a struct or std::array of numbers");
    else if constexpr (has_address<T>())
        static_assert(never<T>, "phl: a pointer means nothing in another process, and this type is "
                                "or contains one. Put the data in a phl::value, and take a span");
    else if constexpr (alignof(T) > 64)
        static_assert(never<T>, "phl: values are aligned to 64 bytes, and this type needs more");
    else
        return true;
    return false;
}

/* A std::vector or a std::string is stored as an array. Any other type is stored as it is. */
template <class T> struct stored_as {
    using type = T;
};
template <class T>
requires(!std::is_same_v<T, bool>) struct stored_as<std::vector<T>> {
    using type = T[];
};
template <> struct stored_as<std::string> {
    using type = char[];
};
template <class T> using stored = typename stored_as<T>::type;

template <class T> using element_of = std::remove_cv_t<std::remove_extent_t<T>>;

/* Whether a result fits in its outcome. A larger one goes into a value. */
template <class Result> constexpr bool fits_outcome()
{
    if constexpr (std::is_void_v<Result>)
        return true;
    else
        return !std::is_array_v<stored<Result>> && sizeof(Result) <= PHL_RESULT_MAX;
}

/* Room for an object that is copied in as bytes, and need not have a default constructor. */
template <class T> union bytes_of {
    bytes_of()
    {
    } // NOLINT(modernize-use-equals-default): that one may be deleted
    T object;
};

/* Room for an outcome's result. A loop may have one that nobody asks for. */
template <class Result>
using result_room = bytes_of<std::conditional_t<std::is_void_v<Result> || !fits_outcome<Result>(),
                                                std::array<char, PHL_RESULT_MAX>, Result>>;

/* Clang 14 cannot initialise an aggregate from parentheses. */
template <class T, class... Args> T make(Args &&...args)
{
    if constexpr (std::is_constructible_v<T, Args...>)
        return T(std::forward<Args>(args)...);
    else
        return T{std::forward<Args>(args)...};
}

/* The compiler's words for a template argument, from the __PRETTY_FUNCTION__ of its function. */
inline std::string argument_in(std::string_view function)
{
    const size_t begin = function.find(" = ") + 3;
    std::string name(function.substr(begin, function.size() - begin - 1));
    for (const std::string_view noise : {"{anonymous}::", "(anonymous namespace)::", "&", " "})
        for (size_t at = 0; (at = name.find(noise, at)) != std::string::npos;)
            name.erase(at, noise.size());
    return name.substr(0, 160);
}

template <class T> const char *describe_type()
{
    return __PRETTY_FUNCTION__;
}

template <class T> std::string default_tag()
{
    const std::string bits = std::to_string(8 * sizeof(T));
    if constexpr (std::is_same_v<T, bool>)
        return "bool";
    else if constexpr (std::is_same_v<T, char>)
        return "char";
    else if constexpr (std::is_integral_v<T>)
        return (std::is_signed_v<T> ? "int" : "uint") + bits;
    else if constexpr (std::is_floating_point_v<T>)
        return "float" + bits;
    else
        return argument_in(describe_type<T>());
}
} // namespace detail

/* Specialise this to choose the tag of value<T> and value<T[]>. */
template <class T> inline constexpr const char *type_tag = nullptr;

namespace detail
{
template <class T> const char *tag_of()
{
    static const std::string usual = default_tag<T>();
    return type_tag<T> ? type_tag<T> : usual.c_str();
}
} // namespace detail
} // namespace phl
