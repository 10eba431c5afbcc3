// One thread stalls on one quiet client, and a pool on as many as it has threads.

#include "stall.hpp"

#include <array>
#include <cstddef>
#include <cstdio>
#include <utility>

int main() {
  constexpr std::array<std::pair<std::size_t, std::size_t>, 4> cases{
      {{1, 0}, {1, 1}, {4, 3}, {4, 4}}};
  std::printf("threads  quiet clients  the next client is answered\n");
  for (const auto& [threads, quiet] : cases) {
    const book::Stall result = book::ask_behind_quiet_clients(threads, quiet);
    if (!result.answered_in_the_end) return 1;
    std::printf("%7zu  %13zu  %s\n", threads, quiet,
                result.answered_at_once ? "at once" : "only when a quiet one leaves");
  }
}
