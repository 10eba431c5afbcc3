// Data that a thread comes back to every time it runs.
#pragma once

#include <cstddef>
#include <random>
#include <utility>
#include <vector>

namespace book {

// Cache lines linked in one random cycle. Each names the next, as objects that point to one
// another do, so the processor cannot fetch ahead and pays for every miss in full.
class WorkingSet {
 public:
  explicit WorkingSet(std::size_t bytes) : lines_(bytes / sizeof(Line)) {
    std::minstd_rand random(bytes);
    for (std::size_t i = 1; i < lines_.size(); ++i) {  // Puts line i after a random earlier one.
      lines_[i].next = std::exchange(lines_[random() % i].next, i);
    }
  }

  // Updates every line once, and gives their number.
  std::size_t walk() {
    if (lines_.empty()) return 0;
    std::size_t visited = 0;
    std::size_t at = 0;
    do {
      ++lines_[at].visits;
      ++visited;
      at = lines_[at].next;
    } while (at != 0);
    return visited;
  }

 private:
  struct alignas(64) Line {
    std::size_t next = 0;
    std::size_t visits = 0;
  };

  std::vector<Line> lines_;
};

}  // namespace book
