/// @file
/// What every test of the runtime runs inside: several worker counts, and a check for leaks.
#pragma once

#include <common/process.hpp>

#include <doctest/doctest.h>

#include <cstddef>
#include <exception>
#include <functional>
#include <initializer_list>
#include <string>

namespace common {

/// Calls `run` with each number of workers, and checks that it leaves as many stacks in use and as
/// many descriptors open as it found.
inline void at_worker_counts(std::initializer_list<std::size_t> counts,
                             const std::function<std::size_t()>& stacks_in_use,
                             const std::function<void(std::size_t)>& run) {
  for (const std::size_t workers : counts) {
    CAPTURE(workers);
    const std::size_t stacks = stacks_in_use();
    const auto descriptors = descriptor_count();
    run(workers);
    CHECK(stacks_in_use() == stacks);
    CHECK(descriptor_count() == descriptors);
  }
}

/// Whether `action` throws an `Error` whose message contains `words`.
template <class Error>
bool throws_saying(const std::string& words, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string(error.what()).find(words) != std::string::npos) return true;
    MESSAGE("the message was: ", std::string(error.what()));
  }
  return false;
}

/// Calls a function when it is destroyed, to show that a stack was unwound.
class OnExit {
 public:
  explicit OnExit(std::function<void()> action) : action_(std::move(action)) {}
  OnExit(const OnExit&) = delete;
  OnExit& operator=(const OnExit&) = delete;
  ~OnExit() { action_(); }

 private:
  std::function<void()> action_;
};

}  // namespace common
