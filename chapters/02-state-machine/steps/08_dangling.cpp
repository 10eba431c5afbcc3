// References that dangle because a coroutine outlives the expression that called it.
//
// To read a destroyed object is undefined, and often seems to work. So the objects here sign a
// register while they live, and the coroutines look an address up there without reading from it.

#include "generator.hpp"

#include <cstdio>
#include <set>

namespace {

using book::Generator;

std::set<const void*>& living() {
  static std::set<const void*> addresses;
  return addresses;
}

struct Name {
  Name() { living().insert(this); }
  Name(const Name& /*other*/) : Name() {}
  Name& operator=(const Name&) = delete;
  ~Name() { living().erase(this); }
};

bool is_alive(const Name* name) { return living().contains(name); }

Generator<bool> by_reference(const Name& name) { co_yield is_alive(&name); }

// NOLINTNEXTLINE(performance-unnecessary-value-param): the copy is the cure.
Generator<bool> by_value(Name name) { co_yield is_alive(&name); }

bool report(const char* how, Generator<bool>& generator) {
  const bool alive = *generator.begin();
  std::printf("%-42s %s\n", how, alive ? "alive" : "DESTROYED");
  return alive;
}

}  // namespace

int main() {
  const Name named;
  auto first = by_reference(named);
  auto second = by_reference(Name());
  auto third = by_value(Name());
  auto fourth = [name = Name()]() -> Generator<bool> { co_yield is_alive(&name); }();

  std::printf("when the body first runs, its name is\n");
  const bool safe_1 = report("  a reference to a variable of main's", first);
  const bool safe_2 = report("  a reference to a temporary", second);
  const bool safe_3 = report("  a parameter taken by value", third);
  const bool safe_4 = report("  a lambda's capture, by value", fourth);
  return safe_1 && !safe_2 && safe_3 && !safe_4 ? 0 : 1;
}
