/// @file
/// The life cycle of a suspended computation, whatever it is made of.
///
/// | From    | To      | When                                          |
/// |---------|---------|-----------------------------------------------|
/// | created | ready   | it is handed to whoever will resume it        |
/// | ready   | running | it is resumed                                 |
/// | running | ready   | it yields: it could go on, but lets others    |
/// | running | waiting | it cannot go on until something happens       |
/// | waiting | ready   | it is woken                                   |
/// | running | done    | it ends, and whoever waits for that is told   |
///
/// Being woken is a change and not a state. A waker never runs the computation, it only makes it
/// ready, so there is one place that resumes and a wake-up cannot start inside another.
#pragma once

#include <cstdint>
#include <string_view>

namespace corobook::detail {

/// Where a computation is in its life.
enum class State : std::uint8_t { created, ready, running, waiting, done };

/// The state as a word, for messages and tables.
std::string_view name_of(State state) noexcept;

/// Whether the table above has a row from `from` to `to`.
constexpr bool may_change(State from, State to) noexcept {
  switch (to) {
    case State::created: return false;
    case State::ready: return from != State::ready && from != State::done;
    case State::running: return from == State::ready;
    case State::waiting:
    case State::done: return from == State::running;
  }
  return false;
}

/// A state that can change only as the table allows.
class LifeCycle {
 public:
  /// The present state.
  [[nodiscard]] State state() const noexcept { return state_; }

  /// Moves to `next`. A change that is not in the table, such as a second wake-up, would corrupt a
  /// queue a moment later, so it aborts the program with a message instead.
  void change_to(State next) noexcept {
    if (!may_change(state_, next)) refuse(state_, next);
    state_ = next;
  }

 private:
  [[noreturn]] static void refuse(State from, State to) noexcept;

  State state_ = State::created;
};

}  // namespace corobook::detail
