// Three stages that pass control round a ring, and the same three under one resumer.
#include "bare_coroutine.hpp"

#include <array>
#include <cstdio>
#include <deque>

namespace {

using Switch = book::PlainSwitch;
using Coroutine = book::BareCoroutine<Switch>;

struct Stage {
  char name = 0;
  Stage* next = nullptr;
  book::HeapStack stack{};
  Switch::Context context{};
};

void run_stage(void* value) {
  Stage& self = *static_cast<Stage*>(value);
  for (;;) {
    std::printf(" > %c", self.name);
    Switch::switch_to(self.context, self.next->context, self.next);
  }
}

void symmetric() {
  Stage home;
  std::array<Stage, 3> stages{{{'a'}, {'b'}, {'c'}}};
  for (Stage& stage : stages) {
    stage.next = &stage == &stages.back() ? &home : &stage + 1;
    Switch::prepare(stage.context, stage.stack.low(), stage.stack.top(), run_stage);
  }
  std::printf("symmetric:  main");
  Switch::switch_to(home.context, stages[0].context, stages.data());
  std::puts(" > main");
}

void asymmetric() {
  std::deque<Coroutine> stages;
  for (const char name : {'a', 'b', 'c'}) {
    stages.emplace_back([name] {
      std::printf(" > %c", name);
      Coroutine::suspend();
    });
  }
  std::printf("asymmetric: main");
  for (Coroutine& stage : stages) {
    stage.resume();
    std::printf(" > main");
  }
  std::puts("");
}

}  // namespace

int main() {
  symmetric();
  asymmetric();
}
