/*
 * Memory for coroutines' frames. A thread keeps a few that it has freed, since malloc() and free()
 * would be a tenth of a small job's cost.
 */
#pragma once

#include <cstddef>
#include <new>
#include <utility>

namespace phl::detail
{
class spare_frames
{
    /* ASan must see each free, and a thread's destructor would keep a plugin from unloading. */
#if defined(__has_feature)
    static constexpr bool is_sanitized = __has_feature(address_sanitizer);
#elif defined(__SANITIZE_ADDRESS__)
    static constexpr bool is_sanitized = true;
#else
    static constexpr bool is_sanitized = false;
#endif
#if defined(__PIC__) && !defined(__PIE__)
    static constexpr size_t classes = 0;
#else
    static constexpr size_t classes = is_sanitized ? 0 : 16;
#endif
    static constexpr size_t unit = 64;
    static constexpr unsigned most = 32; /* of each class */

    struct link {
        link *next;
    };

    /* It has no room until the thread is sure to empty it when it ends. */
    struct list {
        link *first;
        unsigned room;
    };
    static inline constinit thread_local list lists[16] = {};

    [[gnu::noinline]] static void open_lists()
    {
        static thread_local const struct owner {
            owner()
            {
                for (list &next : lists)
                    next.room = most;
            }
            ~owner()
            {
                for (list &next : lists)
                    for (next.room = 0; next.first;)
                        ::operator delete(std::exchange(next.first, next.first->next));
            }
        } only;
    }

  public:
    static void *allocate(size_t size)
    {
        const size_t index = (size - 1) / unit;
        if constexpr (classes > 0) {
            if (index < classes && lists[index].first) [[likely]] {
                lists[index].room++;
                return std::exchange(lists[index].first, lists[index].first->next);
            }
            open_lists();
        }
        return ::operator new((index + 1) * unit);
    }

    static void free(void *frame, [[maybe_unused]] size_t size) noexcept
    {
        if constexpr (classes > 0) {
            const size_t index = (size - 1) / unit;
            if (index < classes && lists[index].room > 0) [[likely]] {
                lists[index].room--;
                lists[index].first = ::new (frame) link{lists[index].first};
                return;
            }
        }
        ::operator delete(frame);
    }
};
} // namespace phl::detail
