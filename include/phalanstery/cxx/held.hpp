/* Where a job's buffers are, which tells what range of which buffer a span is. */
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace phl::detail
{
/* A buffer of the job. It keeps its address while it is lent. */
struct held {
    std::byte *data;
    size_t size; /* from its first byte to its last */
    uint32_t index;
    bool has_gaps;       /* which may hold the bytes of other buffers */
    bool is_lent;        /* whole, and not by ranges */
    bool may_have_moved; /* so another buffer may have its address by now */

    bool contains(const void *first, size_t bytes) const
    {
        const size_t offset =
            reinterpret_cast<uintptr_t>(first) - reinterpret_cast<uintptr_t>(data);
        return data && offset <= size && bytes <= size - offset;
    }
};

/* The buffers with data that a search of the job's accesses does not find. */
struct further_buffers {
    std::map<const void *, held *> created;
    std::vector<held *> moved; /* in the order in which they were lent */

    held *find(const void *first, size_t bytes) const
    {
        auto after = created.upper_bound(first);
        if (after != created.begin() && (--after)->second->contains(first, bytes))
            return after->second;
        const auto found = std::find_if(moved.rbegin(), moved.rend(), [&](const held *old) {
            return old->contains(first, bytes);
        });
        return found == moved.rend() ? nullptr : *found;
    }

    [[gnu::noinline]] void add(held &buffer)
    {
        created[buffer.data] = &buffer;
    }

    [[gnu::noinline]] void remove(held &buffer)
    {
        if (buffer.may_have_moved)
            moved.erase(std::find(moved.rbegin(), moved.rend(), &buffer).base() - 1);
        else if (const auto found = created.find(buffer.data);
                 found != created.end() && found->second == &buffer)
            created.erase(found);
    }
};
} // namespace phl::detail
