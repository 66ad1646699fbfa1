/* Builds typed kernels into a plugin, for C clients and the command. */
#pragma once

#include <phalanstery/cxx/kernel.hpp>

namespace phl
{
namespace detail
{
template <class Body, class... Ps> auto usual_kernel(list<Ps...> /*parameters*/)
{
    return kernel<Body, false, list<Ps...>, usual_source<Ps>...>{};
}
} // namespace detail

/* One entry of PHL_TYPED_PLUGIN. It takes the names of all parameters, or of none. */
template <auto Function> class kernel
{
    using Body = detail::body_of<Function>;

  public:
    template <class... Names> explicit kernel(const Names &...names)
    {
        if constexpr (detail::check_body<Body>()) {
            using Kernel = decltype(detail::usual_kernel<Body>(typename Body::parameters{}));
            static_assert(sizeof...(Names) == 0 || sizeof...(Names) == Kernel::count,
                          "phl: give a name for each parameter of the kernel, or for none");
            index_ = detail::register_once<Kernel>();
            Kernel::declare_all(detail::registry::get(), index_, {std::string(names)...});
        }
    }

    /* Both take text that lasts. A lambda or a template needs a name. */
    kernel &name(const char *text)
    {
        return detail::registry::get().kernels[index_].name = text, *this;
    }
    kernel &summary(const char *text)
    {
        return detail::registry::get().kernels[index_].summary = text, *this;
    }

  private:
    size_t index_ = 0;
};

namespace detail
{
template <class... Kernels>
bool export_plugin(phl_plugin_def &plugin, const char *name, const Kernels &.../*kernels*/)
{
    plugin = registry::get().describe(name);
    registry::get().exported = &plugin;
    return true;
}
} // namespace detail
} // namespace phl

/* At file scope: PHL_TYPED_PLUGIN("demo", phl::kernel<scale>("x", "factor"), phl::kernel<sum>());
 */
#define PHL_TYPED_PLUGIN(...)                                                                      \
    extern "C" {                                                                                   \
    __attribute__((visibility("default"))) phl_plugin_def phl_plugin;                              \
    }                                                                                              \
    [[maybe_unused]] static const bool phl_exported_ =                                             \
        phl::detail::export_plugin(phl_plugin, __VA_ARGS__)
