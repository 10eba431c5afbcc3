// What one turn of a poll() loop costs when one descriptor is ready and the rest are quiet.

#include "quiet_descriptors.hpp"

#include <chrono>
#include <cstdio>

int main() {
  constexpr int turns = 200;
  std::printf("%11s %7s %13s\n", "descriptors", "ready", "us per poll");
  for (const std::size_t count : {10, 100, 1'000, 10'000}) {
    if (!book::QuietDescriptors::fit(count)) {
      std::printf("%11zu   not tried: past the descriptor limit (ulimit -n)\n", count);
      continue;
    }
    book::QuietDescriptors descriptors(count);
    int ready = 0;
    const auto start = std::chrono::steady_clock::now();
    for (int turn = 0; turn < turns; ++turn) ready = descriptors.poll();
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    std::printf("%11zu %7d %13.1f\n", count, ready, time.count() / turns);
    if (ready != 1) return 1;
  }
}
