// Pitfalls 1 to 3: running off the end of a stack.
#include "lab.hpp"
#include "large_frame.hpp"

#include <corobook/corobook.hpp>

#include <common/machine.hpp>

#include <alloca.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

namespace book {
namespace {

namespace co = corobook;

constexpr std::size_t kib = 1024;
constexpr std::size_t ledger_size = 64 * kib / sizeof(long);

// Lets the others run, and then looks at a ledger that none of them knows of.
BOOK_PLAIN_FRAME void wait_and_audit(const volatile long* ledger, bool last_words) {
  co::yield();
  std::size_t changed = 0;
  for (std::size_t index = 0; index < ledger_size; ++index) changed += ledger[index] != 100 ? 1 : 0;
  std::printf("%s: %zu of my %zu entries have changed\n", co::current_name().c_str(), changed,
              ledger_size);
  if (changed > 0 && last_words) std::_Exit(1);  // Its return addresses have gone the same way.
}

BOOK_PLAIN_FRAME void keep_ledger(bool last_words) {
  volatile long ledger[ledger_size];
  for (volatile long& entry : ledger) entry = 100;
  wait_and_audit(ledger, last_words);
}

// Calls itself until its frames reach down to `floor`, and gives the depth.
BOOK_PLAIN_FRAME int descend(std::uintptr_t floor) {
  volatile long scratch[64];
  for (volatile long& word : scratch) word = 1;
  if (reinterpret_cast<std::uintptr_t>(scratch) < floor) return 1;
  return descend(floor) + static_cast<int>(scratch[0]);
}

// A frame has padding that is never written, and a sentinel could lie just there. So this descends
// twice, the second time half a frame lower.
BOOK_PLAIN_FRAME int use_stack(std::size_t bytes) {
  const auto floor = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - bytes;
  const int depth = descend(floor);
  asm volatile("" : : "r"(alloca(256)) : "memory");
  return std::max(depth, descend(floor));
}

void dig_beside_a_ledger(const co::RunOptions& options, std::size_t stack_size) {
  co::run(options, [&] {
    auto neighbour = co::spawn({.name = "neighbour"}, [] { keep_ledger(true); });
    auto digger = co::spawn({.name = "digger", .stack_size = stack_size}, [] {
      const int depth = use_stack(co::default_stack_size + common::page_size() + 8 * kib);
      std::printf("digger: back from %d calls deep\n", depth);
    });
    digger.join();
    neighbour.join();
  });
}

// How deeply the brackets at the front of `text` nest. It takes them off.
int parse_list(std::string_view& text, int levels_left) {
  if (levels_left == 0) throw std::length_error("the lists nest too deeply");
  int deepest = 0;
  while (text.starts_with('[')) {
    text.remove_prefix(1);
    deepest = std::max(deepest, 1 + parse_list(text, levels_left - 1));
    if (text.starts_with(']')) text.remove_prefix(1);
  }
  return deepest;
}

void parse_requests(int most_levels) {
  co::run([&] {
    co::spawn({.name = "parser"}, [&] {
      for (const std::string& request : {std::string("[[][[]]]"), std::string(100'000, '[')}) {
        std::printf("a request of %zu bytes\n", request.size());
        try {
          std::string_view text = request;
          std::printf("  nests %d deep\n", parse_list(text, most_levels));
        } catch (const std::length_error& error) {
          std::printf("  is refused: %s\n", error.what());
        }
      }
    }).join();
  });
}

void format_message_on_heap(int length) {
  std::vector<char> message(1 << 20);
  std::fill_n(message.begin(), length, 'x');
}

void format_above_ledgers(void (*format)(int)) {
  co::run([&] {
    std::vector<co::JoinHandle<void>> fibers;
    for (const char* name :
         {"fifth below", "fourth below", "third below", "second below", "next"}) {
      fibers.push_back(co::spawn({.name = name}, [] { keep_ledger(false); }));
    }
    fibers.push_back(co::spawn({.name = "formatter"}, [&] {
      format(64);
      std::puts("formatter: done");
    }));
    for (auto& fiber : fibers) fiber.join();
  });
}

const char* obstacle_to_leaping() {
  if (COROBOOK_HAS_STACK_PROBES == 0) return "this compiler has no stack probes for this CPU.";
  if (common::page_size() != 4 * kib) return "where the leap lands is worked out for 4 KiB pages.";
  return nullptr;
}

}  // namespace

std::vector<Pitfall> overflow_pitfalls() {
  return {
      {.name = "overflow-sentinel",
       .summary = "Recursion runs over into a neighbour's stack",
       .broken = {"too deep a recursion, with no guard and no sentinel.",
                  [] { dig_beside_a_ledger({.guard = false, .sentinel = false}, 0); }},
       .diagnosed = {"the same, with a sentinel.",
                     [] { dig_beside_a_ledger({.guard = false}, 0); }},
       .fixed = {"the same recursion on a stack of 256 KiB.",
                 [] { dig_beside_a_ledger({}, 256 * kib); }}},
      {.name = "overflow-guard",
       .summary = "Recursion as deep as the input likes runs into the guard",
       .broken = {"a recursive parser with no real limit, on a guarded stack.",
                  [] { parse_requests(1'000'000); }},
       .fixed = {"the parser stops at 100 levels.", [] { parse_requests(100); }}},
      {.name = "large-frame",
       .summary = "A local array of 1 MiB leaps the guard",
       .broken = {"guard and sentinel are on, but the function has no stack probes.",
                  [] { format_above_ledgers(format_message_unprobed); }},
       .diagnosed = {"the same function, compiled with -fstack-clash-protection.",
                     [] { format_above_ledgers(format_message); }},
       .fixed = {"the array is on the heap.", [] { format_above_ledgers(format_message_on_heap); }},
       .obstacle = obstacle_to_leaping()},
  };
}

}  // namespace book
