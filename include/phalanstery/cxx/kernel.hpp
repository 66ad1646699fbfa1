/*
 * Makes a kernel of a function: the layout of its jobs, the step that unpacks one and calls the
 * function, and its declaration.
 *
 * One function may become several kernels, by where its callers pass each parameter. The usual one
 * has the function's name, takes its by-value parameters laid out as a C struct, and has an access
 * for each of the others. A child's has its collector (context.hpp) before the arguments, and
 * declares nothing, since the compiler has checked its parent.
 */
#pragma once

#include <phalanstery/cxx/registry.hpp>
#include <phalanstery/cxx/signature.hpp>

namespace phl::detail
{
template <size_t Count> struct layout {
    std::array<size_t, Count> places{}; /* an offset, or the index of an access or a dependency */
    size_t args_size = 0;
    size_t access_count = 0;
    size_t after_count = 0;
};

template <class T> inline constexpr bool is_number = std::is_arithmetic_v<T> && sizeof(T) <= 8;

/* Any type that is no number and no std::array of them counts as bytes. */
template <class T> constexpr uint32_t field_type(const T * /*type*/)
{
    if constexpr (std::is_enum_v<T>)
        return field_type(static_cast<std::underlying_type_t<T> *>(nullptr));
    else if constexpr (!is_number<T>)
        return PHL_ARRAY_OF_(PHL_UINT, 1);
    else
        return std::is_same_v<T, bool>       ? PHL_BOOL
               : std::is_floating_point_v<T> ? PHL_FLOAT
               : std::is_signed_v<T>         ? PHL_INT
                                             : PHL_UINT;
}

template <class T, size_t Length>
requires(is_number<T> &&Length > 0) constexpr uint32_t
    field_type(const std::array<T, Length> * /*type*/)
{
    return PHL_ARRAY_OF_(field_type(static_cast<T *>(nullptr)), sizeof(T));
}

/* What a parameter that is no buffer and no tile makes of the bytes of its access. */
template <class P> P view_as(void *data, size_t size)
{
    using T = typename parameter<P>::element;
    if constexpr (!parameter<P>::is_array) {
        return *view_one<T>(data, size);
    } else {
        const std::span<T> all = view_many<T>(data, size);
        if constexpr (requires { P::extent; })
            if (P::extent != std::dynamic_extent && P::extent != all.size())
                fail(ERANGE, "the value has another length than the kernel's span");
        return P(all.data(), all.data() + all.size());
    }
}

template <class P> P argument_at(const void *args, size_t offset)
{
    return *reinterpret_cast<const typename parameter<P>::element *>(
        static_cast<const std::byte *>(args) + offset);
}

/* A reference needs the result of a dependency to stay somewhere. */
struct alignas(std::max_align_t) result_bytes {
    std::byte bytes[PHL_RESULT_MAX];
};

/* Makes what is passed for a parameter. `results` is an array with room for each dependency. */
template <class P, source Source> P bind(context &in, size_t place, [[maybe_unused]] void *results)
{
    using T = typename parameter<P>::element;
    if constexpr (Source == source::argument) {
        return argument_at<P>(phl_args(in.job), place);
    } else if constexpr (Source == source::dependency) {
        void *bytes = static_cast<result_bytes *>(results) + place;
        const int size = phl_peek_result(in.job, phl_dependency(in.job, place), bytes, sizeof(T));
        if (size != sizeof(T))
            fail(size < 0 ? size : EPROTOTYPE, "a job that this one follows has no result");
        return argument_at<P>(bytes, 0);
    } else if constexpr (parameter<P>::kind == form::buffer) {
        return P(in, in.accesses[place]);
    } else if constexpr (parameter<P>::kind == form::tile) {
        return fetch_tile<std::conditional_t<parameter<P>::writes, T, const T>>(in,
                                                                                in.accesses[place]);
    } else {
        held &buffer = in.accesses[place];
        fetch(in, buffer);
        return view_as<P>(buffer.data, buffer.size);
    }
}

template <class Body, bool IsChild, class Parameters, source... Sources> struct kernel;

template <class Body, bool IsChild, class... Ps, source... Sources>
struct kernel<Body, IsChild, list<Ps...>, Sources...> {
    using result = typename Body::result;
    static constexpr size_t count = sizeof...(Ps);
    static constexpr bool is_child = IsChild;
    static constexpr std::array<source, count> sources = {Sources...};

    /* Any value for the result is the last access. */
    static constexpr layout<count> plan = [] {
        const std::array<size_t, count> sizes = {sizeof(typename parameter<Ps>::element)...};
        const std::array<size_t, count> alignments = {alignof(typename parameter<Ps>::element)...};
        const auto round_up = [](size_t size, size_t unit) {
            return (size + unit - 1) / unit * unit;
        };
        layout<count> made;
        size_t alignment = 1;
        made.args_size = IsChild ? sizeof(void *) : 0;
        for (size_t i = 0; i != count; i++) {
            if (sources[i] == source::argument) {
                made.places[i] = round_up(made.args_size, alignments[i]);
                made.args_size = made.places[i] + sizes[i];
                alignment = std::max(alignment, alignments[i]);
            } else {
                made.places[i] =
                    sources[i] == source::access ? made.access_count++ : made.after_count++;
            }
        }
        made.args_size = round_up(made.args_size, alignment);
        made.access_count += !fits_outcome<result>();
        return made;
    }();

    struct nothing {
    };
    template <class T, size_t Length>
    using array_of = std::conditional_t<Length != 0, std::array<T, Length>, nothing>;

    struct state {
        context in; /* first, for clean_up() */
        [[no_unique_address]] array_of<held, plan.access_count> accesses;
        [[no_unique_address]] array_of<result_bytes, plan.after_count> results;
    };

    static void begin(phl_job *job, state &own)
    {
        own.in.job = job;
        if constexpr (IsChild)
            own.in.collector = *static_cast<context *const *>(phl_args(job));
        if constexpr (plan.access_count > 0) {
            own.in.accesses = own.accesses.data();
            own.in.access_count = plan.access_count;
            for (uint32_t i = 0; i < plan.access_count; i++)
                own.accesses[i] = {nullptr, 0, i, false, false, false};
        }
    }

    template <size_t... Indices>
    static auto call([[maybe_unused]] state &own, std::index_sequence<Indices...> /*indices*/)
    {
        return Body::function(bind<Ps, Sources>(own.in, plan.places[Indices], &own.results)...);
    }

    /* Ends the job with what `produce` returns. */
    template <class Produce> static phl_step finish(state &own, Produce produce)
    {
        if constexpr (std::is_void_v<result>) {
            produce();
            return PHL_DONE;
        } else if constexpr (fits_outcome<result>()) {
            const result produced = produce();
            return phl_return(own.in.job, std::addressof(produced), sizeof produced);
        } else {
            const result produced = produce();
            overwrite<stored<result>>(own.in, own.accesses.back()).emplace(produced);
            return PHL_DONE;
        }
    }

    static phl_step run_function(phl_job *job) noexcept
    {
        state own;
        own.in = {};
        begin(job, own);
        const entered step(own.in);
        phl_step ending = PHL_DONE;
        try {
            ending = finish(own, [&] { return call(own, std::make_index_sequence<count>{}); });
        } catch (...) {
            ending = own.in.fail_with(std::current_exception());
        }
        own.in.end();
        return ending;
    }

    static phl_step resume_and_finish(phl_job *job, state &own)
    {
        context &in = own.in;
        if (!in.outermost) {
            begin(job, own);
            in.running = in.outermost = call(own, std::make_index_sequence<count>{}).release_();
        } else if (phl_canceled(job)) [[unlikely]] {
            return PHL_CANCELED;
        } else if (std::atomic_ref(in.inbox).load(std::memory_order_relaxed)) [[unlikely]] {
            in.collect();
        }
        if (const phl_step wait = resume(in); wait != PHL_DONE)
            return wait;
        auto &ended = static_cast<frame_with<result> &>(*in.outermost);
        if (ended.exception) [[unlikely]]
            return in.fail_with(ended.exception);
        return finish(own, [&] { return ended.take_result(); });
    }

    static phl_step run_coroutine(phl_job *job) noexcept
    {
        state &own = *static_cast<state *>(phl_state(job));
        const entered step(own.in);
        phl_step ending = PHL_DONE;
        try {
            ending = resume_and_finish(job, own);
        } catch (...) {
            ending = own.in.fail_with(std::current_exception());
        }
        if (ending != PHL_WAIT && ending != PHL_YIELD)
            end_coroutine(own.in);
        return ending;
    }

    template <class P> static void declare(registry::entry &entry, size_t index)
    {
        using T = typename parameter<P>::element;
        const char *name = entry.parameter_names[index].c_str();
        if (sources[index] == source::argument)
            entry.fields.push_back(
                {name, plan.places[index], sizeof(T), field_type(static_cast<T *>(nullptr))});
        else if (sources[index] == source::access)
            entry.operands.push_back({name, parameter<P>::mode & PHL_RIGHT_MASK, tag_of<T>()});
    }

    /* Declares the fields and operands. Parameters without a name here are arg0 and so on. */
    static void declare_all(registry &all, size_t index, std::vector<std::string> names = {})
    {
        registry::entry &entry = all.entries[index];
        for (size_t i = names.size(); i != count; i++)
            names.push_back("arg" + std::to_string(i));
        entry.parameter_names = std::move(names);
        entry.fields.clear();
        entry.operands.clear();
        entry.fields.reserve(count + 1); /* a null pointer would declare nothing */
        entry.operands.reserve(count + 1);
        [[maybe_unused]] size_t next = 0;
        (declare<Ps>(entry, next++), ...);
        if constexpr (!fits_outcome<result>())
            entry.operands.push_back(
                {"result", PHL_OVERWRITE, tag_of<element_of<stored<result>>>()});
        phl_kernel_def &def = all.kernels[index];
        def.fields = entry.fields.data();
        def.field_count = entry.fields.size();
        def.args_size = plan.args_size;
        def.operands = entry.operands.data();
        def.operand_count = entry.operands.size();
    }

    static size_t add_to(registry &all)
    {
        const bool is_usual = ((Sources == usual_source<Ps>)&&...);
        const std::string name = Body::name() + (IsChild ? ".child" : is_usual ? "" : ".variant");
        phl_kernel_def def{};
        def.flags = Body::flags | (IsChild ? PHL_CHILD_ONLY : 0);
        size_t index = 0;
        if constexpr (requires { typename Body::loop; }) {
            index = Body::template add_to<kernel>(all, name, def);
        } else if constexpr (Body::is_coroutine) {
            def.step = run_coroutine;
            def.state_size = sizeof(state);
            index = all.add(name, def);
        } else {
            def.step = run_function;
            index = all.add(name, def);
        }
        if constexpr (!IsChild)
            declare_all(all, index);
        return index;
    }
};
} // namespace phl::detail
