// What an exercise's check.cpp is written in.
//
// A checker tries its properties in order and stops at the first that breaks. It keeps its progress
// and its latest steps in a mapped file, which the grader reads afterwards. So the steps survive a
// crash or a hang, and nothing that a student's code prints or exits with can count as a pass.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>

namespace course {

struct Property {
  const char* name;  // A sentence that is true of a right answer.
  void (*test)();
};

// The whole of a checker's main. Without arguments, as under a debugger, it prints its findings.
int check(int argc, char** argv, std::initializer_list<Property> properties);

// Notes what is about to happen. A failure shows the latest steps. Any thread.
[[gnu::format(printf, 1, 2)]] void step(const char* format, ...);
// Forgets the steps so far, when a new scenario begins. Its own step stays at the top.
[[gnu::format(printf, 1, 2)]] void scenario(const char* format, ...);
// Ends the run, with the present property broken. Any thread.
[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char* format, ...);
// Fails unless `holds`.
[[gnu::format(printf, 2, 3)]] void require(bool holds, const char* format, ...);

// SplitMix64, so that a seed means the same run with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}
  std::uint64_t next();
  std::size_t below(std::size_t limit) { return next() % limit; }
  bool one_in(std::size_t times) { return below(times) == 0; }

 private:
  std::uint64_t state_;
};

// How many basic blocks `action` runs in code that was compiled with -fsanitize-coverage=trace-pc.
// Past `most` it fails at once, and says that `what` takes too many.
std::uint64_t count_operations(const char* what, std::uint64_t most,
                               const std::function<void()>& action);

// The bytes that malloc and new have handed out on this thread's heap and not yet got back.
std::ptrdiff_t heap_bytes();

// Waits until `condition` holds, or until every other thread sleeps and so it never will.
bool comes_true(const std::function<bool()>& condition);
// Waits until every other thread sleeps.
void settle();

// Runs `body` in a copy of this process, which may fail() too. Gives the signal that ended it, or
// 0.
int signal_from(const std::function<void()>& body);

}  // namespace course
