/* Counts the ways to place twelve queens, with a job for each safe square of each row. */
#include <phalanstery/phalanstery.hpp>

#include <iostream>

/* The masks have a bit for each column that is free, and for each that a diagonal attacks. */
phl::task<long> queens(unsigned free, unsigned left, unsigned right) // NOLINT(misc-no-recursion)
{
    phl::group<long> children;
    for (unsigned safe = free & ~(left | right); safe; safe &= safe - 1) {
        const unsigned at = safe & -safe;
        children.spawn<queens>(free & ~at, (left | at) << 1, (right | at) >> 1);
    }
    long count = free == 0;
    for (const long solutions : co_await children)
        count += solutions;
    co_return count;
}

int main(int argc, char **argv)
{
    return phl::run(argc, argv, [](phl::pool &pool) {
        std::cout << pool.submit<queens>((1 << 12) - 1, 0, 0).get() << '\n';
    });
}
