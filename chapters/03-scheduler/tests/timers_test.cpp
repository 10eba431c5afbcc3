// The heap, the simple wheel and the runtime's wheel pass the same tests.
#include "steps/simple_wheel.hpp"
#include "steps/timer_heap.hpp"

#include <common/machine.hpp>

#include <doctest/doctest.h>

#include <map>
#include <random>
#include <type_traits>
#include <vector>

using book::SimpleWheel;
using book::Tick;
using book::TimerHeap;
using corobook::detail::TimingWheel;

TYPE_TO_STRING(TimerHeap);
TYPE_TO_STRING(SimpleWheel);
TYPE_TO_STRING(TimingWheel);

namespace {

template <class Timers>
using TimerOf = std::remove_pointer_t<decltype(Timers().pop_expired(0))>;

// Does everything to the timers and to a std::multimap, and compares.
template <class Timers>
class Comparison {
 public:
  explicit Comparison(std::uint64_t seed) : random_(seed) {}

  void act() {
    auto& timer = pool_[random_() % pool_.size()];
    const auto choice = random_() % 8;
    if (choice == 0) return advance();
    timers_.cancel(timer);
    std::erase_if(model_, [&](const auto& entry) { return entry.second == &timer; });
    if (choice == 1) return;
    const Tick deadline = now_ + span();
    timers_.arm(timer, deadline);
    model_.emplace(deadline, &timer);
  }

 private:
  // Mostly short, but of every magnitude up to 2^47, so that the high levels are used too.
  Tick span() { return random_() % (Tick{1} << random_() % (random_() % 4 == 0 ? 48 : 10)); }

  void advance() {
    REQUIRE(timers_.consistent());
    REQUIRE(timers_.empty() == model_.empty());
    if (!model_.empty()) REQUIRE(timers_.next_deadline().value() <= model_.begin()->first);
    now_ += span();
    while (auto* timer = timers_.pop_expired(now_)) expect_next(timer);
    if (!model_.empty()) {
      REQUIRE(model_.begin()->first > now_);
      REQUIRE(timers_.next_deadline().value() > now_);  // Or a loop would spin.
    }
  }

  void expect_next(TimerOf<Timers>* timer) {
    REQUIRE(!model_.empty());
    auto entry = model_.begin();
    const Tick due = entry->first;
    REQUIRE(due <= now_);
    if constexpr (std::is_same_v<Timers, TimerHeap>) {  // A heap keeps no order among equals.
      while (entry != model_.end() && entry->second != timer) ++entry;
      REQUIRE((entry != model_.end()));
    }
    REQUIRE(entry->first == due);
    REQUIRE(entry->second == timer);
    model_.erase(entry);
  }

  std::mt19937_64 random_;
  Timers timers_;
  std::vector<TimerOf<Timers>> pool_ = std::vector<TimerOf<Timers>>(100);
  std::multimap<Tick, TimerOf<Timers>*> model_;
  Tick now_ = 0;
};

}  // namespace

TEST_CASE_TEMPLATE("timers match a multimap", Timers, TimerHeap, SimpleWheel, TimingWheel) {
  const std::uint64_t first_seed = common::test_seed();
  for (std::uint64_t seed = first_seed; seed < first_seed + 10; ++seed) {
    CAPTURE(seed);
    Comparison<Timers> comparison(seed);
    for (int action = 0; action < 3000; ++action) comparison.act();
  }
}

TEST_CASE_TEMPLATE("timers at the edges", Timers, TimerHeap, SimpleWheel, TimingWheel) {
  Timers timers;
  TimerOf<Timers> timer;
  CHECK(!timers.next_deadline());

  SUBCASE("a timer fires at its deadline and not a tick before") {
    for (const Tick deadline : {Tick{1}, Tick{63}, Tick{64}, Tick{256}, Tick{4095}, Tick{4096},
                                Tick{1} << 36, Tick{1} << 63, ~Tick{0}}) {
      CAPTURE(deadline);
      timers.arm(timer, deadline);
      CHECK(timers.pop_expired(deadline - 1) == nullptr);
      CHECK(timers.pop_expired(deadline) == &timer);
    }
  }
  SUBCASE("a deadline of zero or in the past is due at once") {
    CHECK(timers.pop_expired(1000) == nullptr);
    for (const Tick deadline : {0, 999, 1000}) {
      timers.arm(timer, deadline);
      CHECK(timers.next_deadline().value() <= 1000);
      CHECK(timers.pop_expired(1000) == &timer);
    }
  }
  SUBCASE("cancelling twice is harmless") {
    timers.arm(timer, 5);
    timers.cancel(timer);
    timers.cancel(timer);
    CHECK(timers.pop_expired(10) == nullptr);
  }
  SUBCASE("a time that steps back fires nothing") {
    timers.arm(timer, 2000);
    CHECK(timers.pop_expired(1000) == nullptr);
    CHECK(timers.pop_expired(10) == nullptr);
    CHECK(timers.pop_expired(2000) == &timer);
  }
  CHECK(timers.empty());
  CHECK(timers.consistent());
}

TEST_CASE("following next_deadline reaches the farthest timer in one stop a level") {
  TimingWheel wheel;
  corobook::detail::Timer timer;
  wheel.arm(timer, ~Tick{0});
  int stops = 1;
  while (wheel.pop_expired(wheel.next_deadline().value()) == nullptr) ++stops;
  CHECK(stops == 11);
}
