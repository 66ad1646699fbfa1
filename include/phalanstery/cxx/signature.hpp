/* What a function's parameters and result mean for its jobs. */
#pragma once

#include <phalanstery/cxx/buffer.hpp>

namespace phl
{
namespace detail
{
enum class form {
    copy, /* of an object, or a std::vector or std::string of an array */
    reference,
    view, /* a std::span or a std::string_view */
    tile,
    buffer,
};

/* `Stored` is the T of the value<T> that fits the parameter. `Mode` is that of its access. */
template <form Form, class Stored, uint32_t Mode> struct parameter_of {
    using element = element_of<Stored>;
    static constexpr form kind = Form;
    static constexpr uint32_t mode = Mode;
    static constexpr bool is_array = std::is_array_v<Stored>;
    static constexpr bool writes = (Mode & PHL_RIGHT_MASK) != PHL_READ;

    /* Whether a plain object for it can travel in the job's arguments. */
    static constexpr bool fits_arguments = (Form == form::copy || Form == form::reference) &&
                                           !is_array && !writes && sizeof(element) <= 4096 &&
                                           alignof(element) <= alignof(std::max_align_t);
};

template <class T> inline constexpr uint32_t right_to = std::is_const_v<T> ? PHL_READ : PHL_WRITE;

template <class P> struct parameter : parameter_of<form::copy, stored<P>, PHL_READ> {
};
template <class T> struct parameter<T &> : parameter_of<form::reference, T, right_to<T>> {
};
template <class T, size_t Length>
struct parameter<std::span<T, Length>> : parameter_of<form::view, T[], right_to<T>> {
};
template <> struct parameter<std::string_view> : parameter_of<form::view, char[], PHL_READ> {
};
template <class T> struct parameter<tile<T>> : parameter_of<form::tile, T[], right_to<T>> {
};
template <class T, uint32_t Mode>
struct parameter<buffer<T, Mode>> : parameter_of<form::buffer, T, Mode> {
};

template <class P> inline constexpr bool overwrites_const = false;
template <class T, uint32_t Mode>
inline constexpr bool overwrites_const<buffer<T, Mode>> = std::is_const_v<T> &&
                                                          (Mode & PHL_RIGHT_MASK) != PHL_READ;

template <class P> constexpr bool check_parameter()
{
    using Plain = std::remove_cvref_t<P>;
    constexpr uint32_t fallbacks = parameter<P>::mode & (PHL_MAYBE | PHL_OR_CANCEL | PHL_RECOVER);
    if constexpr (std::is_rvalue_reference_v<P> ||
                  (std::is_reference_v<P> &&
                   (parameter<Plain>::kind != form::copy || parameter<Plain>::is_array))) {
        static_assert(never<P>, "phl: this kernel cannot take the parameter by reference. Take it "
                                "by value, or take a span, a string_view or a phl::buffer");
        return false;
    } else if constexpr ((fallbacks & (fallbacks - 1)) != 0) {
        static_assert(never<P>, "phl: an access has at most one of maybe, or_cancel and recover");
        return false;
    } else if constexpr (overwrites_const<P>) {
        static_assert(never<P>, "phl: a const type cannot be overwritten");
        return false;
    } else {
        return check_storable<typename parameter<P>::element>();
    }
}

/* Where a job finds what is passed for a parameter. */
enum class source {
    argument,
    access,
    dependency, /* in the result of that outcome */
    invalid,    /* after a compile error */
};

/* Where a C client or the command passes it. */
template <class P>
inline constexpr source usual_source =
    parameter<P>::kind == form::copy &&parameter<P>::fits_arguments ? source::argument
                                                                    : source::access;

template <class Returned> struct returned {
    using result = std::remove_cv_t<Returned>;
    static constexpr bool is_coroutine = false;
};
template <class Result> struct returned<task<Result>> {
    using result = Result;
    static constexpr bool is_coroutine = true;
};

/* A function can refer to a temporary vector, string or span. A coroutine would outlast that. */
template <class P, bool IsCoroutine> struct passed_as {
    using type = P;
};
template <class T>
requires(parameter<T>::kind != form::copy ||
         parameter<T>::is_array) struct passed_as<const T &, false> {
    using type = T;
};

template <class Function> struct signature {
};
template <class R, class... Ps, bool N> struct signature<R (*)(Ps...) noexcept(N)> : returned<R> {
    using parameters = list<typename passed_as<Ps, returned<R>::is_coroutine>::type...>;
};
template <class R, class C, class... Ps, bool N>
struct signature<R (C::*)(Ps...) const noexcept(N)> : signature<R (*)(Ps...)> {
};
template <class Lambda>
requires requires
{
    &Lambda::operator();
}
struct signature<Lambda> : signature<decltype(&Lambda::operator())> {
};

template <class Lambda>
concept has_signature = requires
{
    typename signature<Lambda>::parameters;
};

template <class Lambda> constexpr bool check_lambda()
{
    if constexpr (std::is_pointer_v<Lambda>)
        static_assert(never<Lambda>, "phl: call the function from a lambda. A job can also name a "
                                     "function as a template argument, as in submit<f>(...)");
    else if constexpr (!std::is_class_v<Lambda>)
        static_assert(never<Lambda>, "phl: this argument must be a lambda. A loop takes a value or "
                                     "a span first, and then its lambda");
    else if constexpr (!std::is_empty_v<Lambda> || !std::is_default_constructible_v<Lambda>)
        static_assert(never<Lambda>,
                      "phl: a kernel runs in another process, so it is a function or "
                      "a lambda without captures. Pass what it needs as arguments");
    else
        return true;
    return false;
}

template <auto Function> const char *describe_function()
{
    return __PRETTY_FUNCTION__;
}

/* The code of a kernel, as a type. */
template <auto Function> struct function_body : signature<decltype(Function)> {
    static constexpr auto function = Function;
    static constexpr uint64_t flags = 0;
    static std::string name()
    {
        return argument_in(describe_function<Function>());
    }
};

template <class Lambda> struct lambda_body : signature<Lambda> {
    static constexpr Lambda function{};
    static constexpr uint64_t flags = 0;
    static std::string name()
    {
        return "lambda";
    }
};

template <class Body> struct blocking_body : Body {
    static constexpr uint64_t flags = PHL_BLOCKING;
};

template <class Lambda> struct body_of_object {
    using type = std::conditional_t<check_lambda<Lambda>(), lambda_body<Lambda>, void>;
};
template <class Body> struct body_of_object<blocking_body<Body>> {
    using type = blocking_body<Body>;
};

template <auto Function>
struct body_of_constant : body_of_object<std::remove_cv_t<decltype(Function)>> {
};
template <auto Function>
requires std::is_pointer_v<decltype(Function)>
struct body_of_constant<Function> {
    using type = function_body<Function>;
};

template <class Lambda> using lambda_of = typename body_of_object<std::decay_t<Lambda>>::type;
template <auto Function> using body_of = typename body_of_constant<Function>::type;

template <class... Ps> constexpr bool check_parameters(list<Ps...> /*parameters*/)
{
    return (check_parameter<Ps>() && ...);
}

/* Returns false after a compile error that says why this is no kernel. */
template <class Body> constexpr bool check_body()
{
    if constexpr (std::is_void_v<Body>) {
        return false;
    } else if constexpr (!requires { typename Body::parameters; }) {
        static_assert(never<Body>, "phl: a kernel's accesses follow from the types of its "
                                   "parameters, so a lambda has no auto there and is not mutable");
        return false;
    } else if constexpr (std::is_void_v<typename Body::result>) {
        return check_parameters(typename Body::parameters{});
    } else if constexpr (std::is_reference_v<typename Body::result>) {
        static_assert(never<Body>, "phl: a kernel returns its result by value");
        return false;
    } else {
        return check_parameters(typename Body::parameters{}) &&
               check_storable<element_of<stored<typename Body::result>>>();
    }
}
} // namespace detail

/* submit<blocking<f>>(...) lets f block, on a thread of its own. */
template <auto Function>
inline constexpr detail::blocking_body<detail::body_of<Function>> blocking{};
} // namespace phl
