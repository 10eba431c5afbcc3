// The sanitizers, Valgrind and readelf. That the rest of the tests pass under a sanitizer shows
// that it gives no false report. These show that it can still give a true one.
#include "runs.hpp"

#include <common/machine.hpp>

#include <array>
#include <atomic>
#include <thread>

using namespace runs;

namespace {

common::ChildResult run_under_valgrind(const std::string& test_case) {
  common::CommandLine command = alone(test_case);
  command.insert(command.begin(), {"valgrind", "--quiet", "--error-exitcode=9"});
  return common::run_command(command);
}

bool can_use_valgrind() {
#ifdef __clang__
  constexpr bool readable = false;  // Valgrind 3.19 cannot read Clang's DWARF 5.
#else
  constexpr bool readable = true;
#endif
  const bool can = readable && !common::instrumented() && common::on_path("valgrind");
  if (!can) MESSAGE("skipped: Valgrind is missing, or cannot run this build");
  return can;
}

}  // namespace

TEST_CASE("sound program" * doctest::skip()) {
  run({.workers = 2}, [] {
    const co::SharedStacks stacks(1);
    for (int round = 0; round < 6; ++round) {
      const auto thrower = [] {
        const std::string kept(100, 'k');
        co::Coroutine(Body(co::yield)).resume();
        co::sleep_for(1ms);
        throw std::runtime_error(kept);
      };
      std::array fibers{start({.worker = 1}, thrower), start({.shared_stacks = stacks}, thrower),
                        start({.shared_stacks = stacks}, thrower)};
      for (auto& fiber : fibers) CHECK_THROWS_AS(fiber.join(), std::runtime_error);
    }
  });
}

TEST_CASE("use after free" * doctest::skip()) {
  run({}, [] {
    auto owner = std::make_unique<int>(1);
    const volatile int* volatile dangling = owner.get();
    start([&] { owner.reset(); }).join();
    std::printf("%d\n", *dangling);
  });
}

TEST_CASE("write past a local array" * doctest::skip()) {
  run({}, [] {
    std::array<char, 16> local{};
    char* volatile start_of_it = local.data();
    co::yield();
    start([] {}).join();
    start_of_it[local.size()] = 1;
  });
}

TEST_CASE("data race" * doctest::skip()) {
  run({.workers = 2}, [] {
    volatile int racy = 0;
    std::atomic<int> arrived = 0;  // Relaxed, so it orders nothing.
    const auto meet = [&](int count) {
      arrived.fetch_add(1, std::memory_order_relaxed);
      while (arrived.load(std::memory_order_relaxed) < count) std::this_thread::yield();
    };
    const auto race = [&] {
      meet(2);
      for (int round = 0; round < 1000; ++round) racy = round;
      meet(4);
    };
    auto other = start({.worker = 1}, race);
    race();
  });
}

TEST_CASE("a sanitizer passes a sound program, and finds a planted bug") {
  CHECK(common::run_command(alone("sound program")).succeeded());
  if (common::under_asan) {
    CHECK(common::run_command(alone("use after free")).printed("heap-use-after-free"));
    CHECK(common::run_command(alone("write past a local array")).printed("stack-buffer-overflow"));
    CHECK(common::run_command(alone("sound program"),
                              {.environment = {"ASAN_OPTIONS=detect_stack_use_after_return=1"}})
              .succeeded());
  }
  if (common::under_tsan) {
    CHECK(common::run_command(alone("data race")).printed("ThreadSanitizer: data race"));
  }
}

TEST_CASE("Valgrind passes a sound program, and finds a planted bug") {
  if (!can_use_valgrind()) return;
  const auto sound = run_under_valgrind("sound program");
  INFO(sound.output);
  CHECK(sound.succeeded());
  CHECK_FALSE(sound.printed("client switching stacks"));
  const auto broken = run_under_valgrind("use after free");
  CHECK(broken.exit_code == 9);
  CHECK(broken.printed("Invalid read of size 4"));
}

TEST_CASE("a client's stack is not executable") {
  const std::string program = alone("").at(alone("").size() - 3);
  const auto result = common::run_command({"readelf", "--program-headers", "--wide", program});
  REQUIRE(result.printed("GNU_STACK"));
  const std::string rest = result.output.substr(result.output.find("GNU_STACK"));
  CHECK(rest.substr(0, rest.find('\n')).find(" RW  ") != std::string::npos);
}

#if defined(__x86_64__) && !defined(COROBOOK_UCONTEXT)
TEST_CASE("a program that switches stacks does not claim to keep a shadow stack") {
  // The linker marks a program only if every object is marked. So it is enough that the object
  // which every coroutine starts in is not, even when it is assembled with the option.
  const auto notes_of = [](const std::string& arguments) {
    auto result =
        common::run_command({"sh", "-c",
                             R"(f=$(mktemp) && cc -fcf-protection=full -c -o "$f" )" + arguments +
                                 R"( && readelf --notes "$f"; s=$?; rm "$f"; exit $s)",
                             COROBOOK_START_FILE});
    REQUIRE(result.succeeded());
    return result;
  };
  CHECK(notes_of("-x c /dev/null").printed("SHSTK"));
  CHECK_FALSE(notes_of(R"("$0")").printed("SHSTK"));
}
#endif
