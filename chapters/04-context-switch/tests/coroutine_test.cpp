#include "fibers.hpp"

#include <common/child.hpp>
#include <common/counters.hpp>
#include <common/machine.hpp>
#include <corobook/local.hpp>

#include <execinfo.h>
#include <unistd.h>

#include <array>
#include <cfenv>
#include <csignal>
#include <thread>
#include <vector>

using co::Coroutine;
using common::OnExit;
using common::throws_saying;

namespace {

// Private stacks, then one run stack for all, so that every switch between coroutines copies.
void on_both_kinds_of_stack(const std::function<void(const co::CoroutineOptions&)>& body) {
  const std::size_t before = stacks_in_use();
  body({});
  body({.shared_stacks = co::SharedStacks(1)});
  CHECK(stacks_in_use() == before);
}

[[gnu::noinline]] double third() {
  const volatile double one = 1;
  return one / 3;
}

[[gnu::noinline]] int depth_of_backtrace() {
  std::array<void*, 64> frames{};
  return ::backtrace(frames.data(), frames.size());
}

void nest(const co::CoroutineOptions& options, int depth, std::vector<int>& order) {
  Coroutine inner = coroutine(options, [options, depth, &order] {
    if (depth < 200) nest(options, depth + 1, order);
    Coroutine::suspend();
    order.push_back(depth);
  });
  inner.resume();
  inner.resume();
}

}  // namespace

TEST_CASE("a coroutine runs only when resumed, and from where it stopped") {
  on_both_kinds_of_stack([](const auto& options) {
    std::string steps;
    Coroutine counter = coroutine(options, [&] {
      for (const char step : {'a', 'b'}) {
        steps += step;
        Coroutine::suspend();
      }
    });
    for (; !counter.done(); counter.resume()) steps += '.';
    CHECK(steps == ".a.b.");
  });
}

TEST_CASE("the first frame is aligned whatever the stack's size") {
  using Vector = float __attribute__((vector_size(16)));
  for (const std::size_t size : {65'537U, 70'001U, 99'999U, 131'080U}) {
    std::uintptr_t address = 1;
    coroutine({.stack_size = size}, [&] {
      volatile Vector local = {1, 2, 3, 4};  // The store faults if the compiler's belief is wrong.
      const volatile auto where = reinterpret_cast<std::uintptr_t>(&local);
      address = where;
    }).resume();
    CHECK(address % 16 == 0);
  }
}

TEST_CASE("a function that needs a large alignment gets it") {
  struct alignas(256) Wide {
    char byte = 0;
  };
  std::uintptr_t address = 1;
  Coroutine([wide = Wide(), &address] {
    address = reinterpret_cast<std::uintptr_t>(&wide);
  }).resume();
  CHECK(address % 256 == 0);
}

TEST_CASE("each coroutine keeps its rounding mode") {
  const double nearest = third();
  double up = 0;
  double down = 0;
  const auto rounding = [](int mode, double& result) {
    return coroutine([mode, &result] {
      std::fesetround(mode);
      Coroutine::suspend();
      CHECK(std::fegetround() == mode);
      result = third();
    });
  };
  Coroutine first = rounding(FE_UPWARD, up);
  Coroutine second = rounding(FE_DOWNWARD, down);
  for (Coroutine* each : {&first, &second, &first, &second}) {
    each->resume();
    CHECK(std::fegetround() == FE_TONEAREST);
    CHECK(third() == nearest);
  }
  CHECK(up > down);
  CHECK((first.done() && second.done()));  // So the last switch has restored the mode too.
}

TEST_CASE("coroutines that suspend inside catch each rethrow their own exception") {
  on_both_kinds_of_stack([](const auto& options) {
    const auto thrower = [&](const char* text) {
      return coroutine(options, [text] {
        try {
          throw std::runtime_error(text);
        } catch (...) {
          Coroutine::suspend();
          throw;
        }
      });
    };
    Coroutine first = thrower("first");
    Coroutine second = thrower("second");
    first.resume();
    second.resume();
    CHECK_FALSE(std::current_exception());
    CHECK_THROWS_WITH(first.resume(), "first");
    CHECK_THROWS_WITH(second.resume(), "second");
    CHECK(first.done());
  });
}

TEST_CASE("a coroutine reads its own errno") {
  on_both_kinds_of_stack([](const auto& options) {
    int seen = 0;
    Coroutine failing = coroutine(options, [&] {
      ::close(-1);
      Coroutine::suspend();
      seen = errno;
    });
    Coroutine other = coroutine(options, [] { errno = EDOM; });
    errno = ENOENT;
    failing.resume();
    other.resume();
    failing.resume();
    const int ours = errno;
    CHECK(ours == ENOENT);
    CHECK(seen == EBADF);
  });
}

TEST_CASE("resumes nest 200 deep") {
  on_both_kinds_of_stack([](const auto& options) {
    std::vector<int> order;
    nest(options, 1, order);
    REQUIRE(order.size() == 200);
    CHECK(order.front() == 200);
    CHECK(std::is_sorted(order.rbegin(), order.rend()));
  });
}

TEST_CASE("destroying a coroutine releases what it owns exactly once") {
  on_both_kinds_of_stack([](const auto& options) {
    for (const int resumes : {0, 1, 2}) {
      int released = 0;
      const auto captured = std::make_shared<int>();
      {
        Coroutine owner = coroutine(options, [&released, captured] {
          const OnExit resource([&] { ++released; });
          Coroutine::suspend();
        });
        for (int count = 0; count < resumes; ++count) owner.resume();
        coroutine(options, [] {}).resume();  // Takes its place on a shared stack.
      }
      CHECK(released == (resumes > 0 ? 1 : 0));
      CHECK(captured.use_count() == 1);
    }
  });
}

TEST_CASE("a coroutine that is being destroyed cannot suspend its way out") {
  on_both_kinds_of_stack([](const auto& options) {
    int steps = 0;
    coroutine(options, [&] {
      try {
        const OnExit suspends_while_unwinding([&] { Coroutine::suspend(), ++steps; });
        Coroutine::suspend();
      } catch (...) {
        ++steps;
      }
      Coroutine::suspend();
      steps = -1;
    }).resume();
    CHECK(steps == 2);
  });
}

TEST_CASE("a backtrace ends at the coroutine's entry") {
  const int outside = depth_of_backtrace();
  int inside = 0;
  int nested = 0;
  const std::function<void(int&)> measure = [&](int& depth) {
    coroutine([&] {
      depth = depth_of_backtrace();
      if (&depth == &inside) measure(nested);
    }).resume();
  };
  measure(inside);
  CHECK(outside > 0);
  CHECK(inside >= 3);
  CHECK(inside < 24);
  CHECK(nested == inside);
}

TEST_CASE("misuse of a coroutine is named") {
  Coroutine self;
  CHECK(throws_saying<std::logic_error>("empty", [&] { self.resume(); }));
  self = coroutine({.name = "ouroboros"}, [&] { self.resume(); });
  CHECK(throws_saying<std::logic_error>("\"ouroboros\": it is running", [&] { self.resume(); }));
  CHECK(throws_saying<std::logic_error>("finished", [&] { self.resume(); }));
  CHECK(throws_saying<std::logic_error>("outside a Coroutine", Coroutine::suspend));
  CHECK(throws_saying<std::invalid_argument>(
      "1 GiB", [] { coroutine({.stack_size = ~std::size_t{0}}, [] {}); }));

  const auto result = common::run_in_child([&] {
    self = coroutine([&] { self = {}; });
    self.resume();
  });
  CHECK(result.signal == SIGABRT);
  CHECK(result.printed("cannot destroy coroutine"));
}

TEST_CASE("only a coroutine with a private stack may go on in another thread") {
  int resumes = 0;
  const auto body = [&] {
    for (;; Coroutine::suspend()) ++resumes;
  };
  Coroutine mobile = coroutine(body);
  Coroutine bound = coroutine({.shared_stacks = co::SharedStacks(1)}, body);
  mobile.resume();
  std::thread([&] {
    mobile.resume();
    CHECK(throws_saying<std::logic_error>("another thread", [&] { bound.resume(); }));
  }).join();
  mobile.resume();
  CHECK(resumes == 3);
}

TEST_CASE("each coroutine has its own Local, destroyed on it, newest first") {
  static std::string destroyed;
  struct Tagged {
    ~Tagged() { destroyed += tag + (co::current_id() == owner ? " " : " elsewhere "); }
    std::string tag;
    std::uint64_t owner = co::current_id();
  };
  const co::Local<Tagged> older;
  const co::Local<Tagged> newer;
  const auto user = [&](const std::string& name) {
    return coroutine([&, name] {
      older->tag = name + "1";
      newer->tag = name + "2";
      Coroutine::suspend();
      CHECK(older->tag == name + "1");
    });
  };
  Coroutine ending = user("a");
  Coroutine unwound = user("b");
  for (Coroutine* each : {&ending, &unwound, &ending}) each->resume();
  unwound = {};
  CHECK(destroyed == "a2 a1 b2 b1 ");
}

TEST_CASE("a coroutine that uses no Local takes at most one allocation, and switching takes none") {
  if (common::under_sanitizer) return;  // They add their own records.
  const co::Local<int> unused(7);
  Coroutine([] {}).resume();
  const common::AllocationCounter allocations;
  Coroutine switcher([] {
    for (int count = 0; count < 100; ++count) Coroutine::suspend();
  });
  while (!switcher.done()) switcher.resume();
  const std::size_t count = allocations.count();
  CHECK(count <= 1);
  CHECK(*unused == 7);
}
