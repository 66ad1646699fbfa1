/*
 * The kernels of this program or plugin. Each one that the code can submit or spawn adds itself
 * before main(), so a client and the host that it starts from the same file have the same list.
 */
#pragma once

#include <phalanstery/plugin.h>

#include <deque>
#include <map>
#include <string>
#include <vector>

namespace phl::detail
{
struct registry {
    /* What a phl_kernel_def points to. */
    struct entry {
        std::string name;
        std::vector<std::string> parameter_names;
        std::vector<phl_field> fields;
        std::vector<phl_operand> operands;
    };

    std::deque<entry> entries;
    std::vector<phl_kernel_def> kernels;
    std::map<std::string, unsigned> name_counts;
    phl_plugin_def *exported = nullptr; /* kept up to date, since kernels come in any order */

    static registry &get()
    {
        static registry only;
        return only;
    }

    /* Lambdas and overloads share a name, so later ones get a number. Returns the index. */
    size_t add(const std::string &name, phl_kernel_def def)
    {
        const unsigned count = ++name_counts[name];
        entries.emplace_back().name = count > 1 ? name + "#" + std::to_string(count) : name;
        def.name = entries.back().name.c_str();
        kernels.push_back(def);
        if (exported)
            *exported = describe(exported->name);
        return kernels.size() - 1;
    }

    phl_plugin_def describe(const char *name) const
    {
        phl_plugin_def def{};
        def.abi = PHL_PLUGIN_ABI;
        def.size = sizeof def;
        def.api_size = sizeof(phl_api);
        def.name = name;
        def.kernels = kernels.data();
        def.kernel_size = sizeof(phl_kernel_def);
        def.kernel_count = kernels.size();
        def.field_size = sizeof(phl_field);
        def.operand_size = sizeof(phl_operand);
        return def;
    }
};

template <class Kernel> size_t register_once()
{
    static const size_t index = Kernel::add_to(registry::get());
    return index;
}

template <class Kernel> inline const size_t index_of = register_once<Kernel>();
} // namespace phl::detail
