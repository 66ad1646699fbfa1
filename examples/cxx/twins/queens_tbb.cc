/* ../queens.cc with oneTBB. */
#include <oneapi/tbb/task_group.h>

#include <iostream>

long queens(unsigned free, unsigned left, unsigned right) // NOLINT(misc-no-recursion)
{
    std::atomic<long> count = free == 0;
    tbb::task_group group;
    for (unsigned safe = free & ~(left | right); safe; safe &= safe - 1) {
        const unsigned at = safe & -safe;
        group.run([&, at] { count += queens(free & ~at, (left | at) << 1, (right | at) >> 1); });
    }
    group.wait();
    return count;
}

int main()
{
    std::cout << queens((1 << 12) - 1, 0, 0) << '\n';
}
