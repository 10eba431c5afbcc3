// The switches that two yielding fibers make: by way of the loop, and directly.
#include "yielders.hpp"

#include <corobook/detail/environment.hpp>

#include <cstdio>
#include <string>

namespace {

using namespace corobook::detail;

// Notes where each switch goes.
struct Route : SwitchObserver {
  void on_switch(ControlBlock& /*from*/, ControlBlock& to) noexcept override {
    text += to.id == 0 ? " loop" : to.id == first ? " a" : " b";
  }

  std::uint64_t first = 0;
  std::string text;
};

// Lets the loop's budget grow for some rounds, and then follows three.
auto follow(Route& route) {
  return [&route, round = 0]() mutable {
    if (++round == 1000) {
      route.first = this_thread().current->id;
      this_thread().observe(&route);
    }
    if (round < 1003) return true;
    this_thread().observe(nullptr);
    return false;
  };
}

}  // namespace

int main() {
  Route via_loop;
  book::run_loop_fibers(2, follow(via_loop));
  std::printf("by way of the loop: a%s\n", via_loop.text.c_str());

  Route direct;
  book::run_yielders({}, follow(direct));
  std::printf("directly:           a%s\n", direct.text.c_str());
}
