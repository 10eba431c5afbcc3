// A generator that can yield from any depth of calls.
//
// Invariant: the slot is empty, except between a yield and the return of the next() that caused it.
#pragma once

#include <corobook/coroutine.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <utility>

namespace course {

template <class T>
class Generator {
 public:
  using Yield = std::function<void(T)>;

  explicit Generator(std::function<void(const Yield&)> body)
      : coroutine_([slot = slot_, body = std::move(body)] {
          body([&slot](T value) {
            slot->emplace(std::move(value));
            corobook::Coroutine::suspend();
          });
        }) {}

  std::optional<T> next() {
    if (coroutine_.done()) return std::nullopt;
    coroutine_.resume();
    return std::exchange(*slot_, std::nullopt);
  }

 private:
  std::shared_ptr<std::optional<T>> slot_ = std::make_shared<std::optional<T>>();
  corobook::Coroutine coroutine_;
};

}  // namespace course
