#include <corobook/detail/life_cycle.hpp>

#include <corobook/detail/error.hpp>

#include <string>

namespace corobook::detail {

std::string_view name_of(State state) noexcept {
  switch (state) {
    case State::created: return "created";
    case State::ready: return "ready";
    case State::running: return "running";
    case State::waiting: return "waiting";
    case State::done: return "done";
  }
  return "corrupt";
}

void LifeCycle::refuse(State from, State to) noexcept {
  fatal("a computation that is " + std::string(name_of(from)) + " cannot become " +
        std::string(name_of(to)));
}

}  // namespace corobook::detail
