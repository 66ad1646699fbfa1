/* ../quicksort.cc with oneTBB. */
#include <oneapi/tbb/parallel_invoke.h>

#include <algorithm>
#include <iostream>
#include <random>
#include <span>

void quicksort(std::span<int> keys) // NOLINT(misc-no-recursion)
{
    if (keys.size() <= 1024)
        return std::sort(keys.begin(), keys.end());
    const int pivot = keys[keys.size() / 2];
    const auto equal = std::partition(keys.begin(), keys.end(), [=](int k) { return k < pivot; });
    const auto above = std::partition(equal, keys.end(), [=](int k) { return k == pivot; });
    tbb::parallel_invoke([&] { quicksort(std::span(keys.begin(), equal)); },
                         [&] { quicksort(std::span(above, keys.end())); });
}

int main()
{
    std::vector<int> keys(10'000'000);
    std::ranges::generate(keys, std::minstd_rand()); // NOLINT(cert-msc*)
    quicksort(keys);
    std::cout << std::ranges::is_sorted(keys) << ' ' << keys[keys.size() / 2] << '\n';
}
