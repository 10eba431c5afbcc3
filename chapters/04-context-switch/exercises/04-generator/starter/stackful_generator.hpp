// A generator that can yield from any depth of calls.
#pragma once

#include <corobook/coroutine.hpp>

#include <functional>
#include <optional>

namespace course {

template <class T>
class Generator {
 public:
  // What the body calls to hand out a value. It returns when the next one is asked for.
  using Yield = std::function<void(T)>;

  // Runs none of `body`.
  explicit Generator(std::function<void(const Yield&)> body) {
    // TODO
  }

  // The next value, or nothing if the body has ended. Throws what the body throws.
  std::optional<T> next() {
    // TODO
    return std::nullopt;
  }
};

}  // namespace course
