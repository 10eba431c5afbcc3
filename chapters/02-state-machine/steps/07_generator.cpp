// A generator runs only as far as its consumer asks, and can be abandoned half-way.

#include "generator.hpp"

#include <cstdio>
#include <utility>

namespace {

struct SaysGoodbye {
  ~SaysGoodbye() { std::printf("    generator: my locals are destroyed\n"); }
};

book::Generator<int> fibonacci() {
  const SaysGoodbye local;
  for (int current = 1, next = 2;; current = std::exchange(next, current + next)) {
    std::printf("    generator: yields %d\n", current);
    co_yield current;
  }
}

}  // namespace

int main() {
  int sum = 0;
  for (const int number : fibonacci()) {
    std::printf("main: got %d\n", number);
    sum += number;
    if (number >= 3) break;
  }
  std::printf("main: the sum is %d\n", sum);
  return sum == 6 ? 0 : 1;
}
