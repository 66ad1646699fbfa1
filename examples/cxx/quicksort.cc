/* Sorts ten million numbers in place. Each child borrows one side of its parent's range. */
#include <phalanstery/phalanstery.hpp>

#include <algorithm>
#include <iostream>
#include <random>

void quicksort(std::span<int> keys) // NOLINT(misc-no-recursion)
{
    if (keys.size() <= 1024)
        return std::sort(keys.begin(), keys.end());
    const int pivot = keys[keys.size() / 2];
    const auto equal = std::partition(keys.begin(), keys.end(), [=](int k) { return k < pivot; });
    const auto above = std::partition(equal, keys.end(), [=](int k) { return k == pivot; });
    phl::spawn<quicksort>(std::span(keys.begin(), equal));
    phl::spawn<quicksort>(std::span(above, keys.end()));
}

int main(int argc, char **argv)
{
    return phl::run(argc, argv, [](phl::pool &pool) {
        auto keys = pool.value<int[]>(10'000'000);
        std::ranges::generate(keys.write(), std::minstd_rand()); // NOLINT(cert-msc*)
        pool.submit<quicksort>(keys);
        const auto sorted = keys.read();
        std::cout << std::ranges::is_sorted(sorted) << ' ' << sorted[sorted.size() / 2] << '\n';
    });
}
