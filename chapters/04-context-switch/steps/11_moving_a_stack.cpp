// Why a stack cannot grow by moving: nothing says which of its words are pointers.
#include "bare_coroutine.hpp"

#include <common/table.hpp>

#include <array>
#include <cstdint>
#include <cstring>

namespace {

using Coroutine = book::BareCoroutine<book::PlainSwitch>;

struct Locals {
  std::array<char, 16> text{};
  const char* cursor = text.data();                               // A pointer.
  std::uintptr_t key = reinterpret_cast<std::uintptr_t>(cursor);  // A number. It must not change.
};

// Moves every word that looks like a pointer into `old` so that it points into `copy`.
void adjust_by_guessing(const Locals& old, Locals& copy) {
  const auto from = reinterpret_cast<std::uintptr_t>(&old);
  const auto to = reinterpret_cast<std::uintptr_t>(&copy);
  std::array<std::uintptr_t, sizeof(Locals) / sizeof(std::uintptr_t)> words{};
  std::memcpy(words.data(), &copy, sizeof copy);
  for (std::uintptr_t& word : words) {
    if (word >= from && word < from + sizeof old) word += to - from;
  }
  std::memcpy(static_cast<void*>(&copy), words.data(), sizeof copy);
}

}  // namespace

int main() {
  const Locals* outside = nullptr;  // A pointer to the coroutine's variables from elsewhere.
  Coroutine coroutine([&] {
    const Locals locals;
    outside = &locals;
    Coroutine::suspend();
  });
  coroutine.resume();

  const Locals& old = *outside;
  Locals copy = old;
  common::Table table({"the frame", "its pointer", "its number", "a pointer from outside"});
  const auto judge = [&](const char* how) {
    const auto verdict = [](bool right) { return right ? "right" : "wrong"; };
    table.add_row({how, verdict(copy.cursor == copy.text.data()), verdict(copy.key == old.key),
                   verdict(outside == &copy)});
  };
  judge("copied");
  adjust_by_guessing(old, copy);
  judge("copied and adjusted");
  table.print();
  coroutine.resume();
}
