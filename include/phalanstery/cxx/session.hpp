/* A connection, with this program's own executable as the host of its kernels. */
#pragma once

#include <phalanstery/cxx/error.hpp>
#include <phalanstery/cxx/registry.hpp>
#include <phalanstery/host.h>

#include <atomic>
#include <climits>
#include <unistd.h>

namespace phl::detail
{
/* A host has the path of the executable as its argv[0], and so comes to the same name. */
inline std::string plugin_name(const std::string &path)
{
    std::string name = path.substr(path.rfind('/') + 1, 64);
    for (char &next : name)
        if (!(next >= 'a' && next <= 'z') && !(next >= 'A' && next <= 'Z') &&
            !(next >= '0' && next <= '9') && next != '-')
            next = '_';
    return name == "std" || name == "builtin" ? name + "_" : name;
}

inline std::string own_path()
{
    std::string path(PATH_MAX, '\0');
    const ssize_t length = readlink("/proc/self/exe", path.data(), path.size());
    if (length < 0)
        fail(errno, "cannot find this program's executable in /proc/self/exe");
    path.resize(static_cast<size_t>(length));
    return path;
}

class session
{
  public:
    /* In a host this runs the kernels, and does not return. */
    session(int argc, const char *const *argv, const char *socket, uint64_t flags)
        : kernels_(registry::get().kernels.size())
    {
        if (phl_is_host()) {
            name_ = plugin_name(program_invocation_name);
            const phl_plugin_def plugin = registry::get().describe(name_.c_str());
            phl_host_run(&plugin);
        }
        phl_connect_spec spec{};
        spec.size = sizeof spec;
        spec.socket = socket;
        spec.flags = flags;
        phl_connection *made = nullptr;
        check(phl_connect_with(&spec, &made));
        connection_.reset(made);
        if (kernels_.empty())
            return;

        const std::string path = own_path();
        std::vector<const char *> command{path.c_str()};
        for (int i = 1; i < argc; i++)
            command.push_back(argv[i]);
        command.push_back(nullptr);
        name_ = plugin_name(path);
        check(phl_plugin_start(made, command.data(), 0));
    }

    phl_connection *connection() const
    {
        return connection_.get();
    }

    /* From any thread. */
    phl_kernel kernel(size_t index)
    {
        const uint64_t bits =
            index < kernels_.size() ? kernels_[index].load(std::memory_order_relaxed) : 0;
        return bits ? phl_kernel{bits} : find(index);
    }

  private:
    [[gnu::cold, gnu::noinline]] phl_kernel find(size_t index)
    {
        if (index >= kernels_.size())
            fail(ENOENT, "the kernel was loaded after its pool was made, so the host lacks it");
        phl_kernel found;
        const std::string name = name_ + "." + registry::get().kernels[index].name;
        check(phl_kernel_find(connection(), name.c_str(), &found));
        kernels_[index].store(found.bits, std::memory_order_relaxed);
        return found;
    }

    std::unique_ptr<phl_connection, void (*)(phl_connection *)> connection_{nullptr,
                                                                            phl_disconnect};
    std::string name_;
    std::vector<std::atomic<uint64_t>> kernels_;
};
} // namespace phl::detail
