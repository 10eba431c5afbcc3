#include <corobook/detail/timing_wheel.hpp>
#include <course/check.hpp>

#include <algorithm>
#include <cinttypes>
#include <map>
#include <utility>
#include <vector>

namespace {

using corobook::detail::Tick;
using corobook::detail::Timer;
using corobook::detail::TimingWheel;
using course::count_operations;
using course::require;
using course::step;

// Does everything to the wheel and to a sorted map, and compares.
class Modelled {
 public:
  void arm(int timer, Tick deadline) {
    if (timers_[timer].linked()) cancel(timer);
    step("arm(timer %d, %" PRIu64 ")", timer, deadline);
    wheel_.arm(timers_[timer], deadline);
    model_.emplace(std::max(deadline, now_), timer);
    compare();
  }

  void cancel(int timer) {
    step("cancel(timer %d)", timer);
    wheel_.cancel(timers_[timer]);
    std::erase_if(model_, [&](const auto& entry) { return entry.second == timer; });
    require(!timers_[timer].linked(), "the timer is still linked");
    compare();
  }

  void advance_to(Tick now) {
    for (now_ = now;; model_.erase(model_.begin())) {
      const Timer* popped = nullptr;
      step("pop_expired(%" PRIu64 ")", now);
      count_operations("pop_expired", 200'000, [&] { popped = wheel_.pop_expired(now); });
      const bool due = !model_.empty() && model_.begin()->first <= now;
      if (popped == nullptr && !due) break;
      const int timer = popped != nullptr ? static_cast<int>(popped - timers_.data()) : -1;
      if (popped != nullptr) step("  gives timer %d", timer);
      require(due, "no timer is due yet");
      require(timer == model_.begin()->second, "it should give timer %d, which is due at %" PRIu64,
              model_.begin()->second, model_.begin()->first);
      require(!popped->linked(), "the timer is still linked");
    }
    compare();
    require(model_.empty() || *wheel_.next_deadline() > now,
            "nothing is due, but next_deadline() is not in the future: the loop would spin");
  }

  [[nodiscard]] Tick now() const { return now_; }
  [[nodiscard]] Tick next_work() const { return wheel_.next_deadline().value_or(now_); }

 private:
  void compare() {
    const auto next = wheel_.next_deadline();
    require(wheel_.empty() == model_.empty() && next.has_value() != model_.empty(),
            "%zu timers are armed, and empty() or next_deadline() disagrees", model_.size());
    if (next && *next > model_.begin()->first) {
      course::fail("next_deadline() gives %" PRIu64 ", so the loop would sleep through %" PRIu64,
                   *next, model_.begin()->first);
    }
    if (++calls_ > 20 && calls_ % 50 != 0) return;  // It looks at every slot, which is slow.
    require(wheel_.consistent(), "consistent() is false: a slot, a bit or size_ is wrong");
  }

  std::vector<Timer> timers_ = std::vector<Timer>(24);
  TimingWheel wheel_;
  std::multimap<Tick, int> model_;
  Tick now_ = 0;
  int calls_ = 0;
};

void near_timers() {
  Modelled wheel;
  for (int timer = 0; timer < 4; ++timer) wheel.arm(timer, timer % 2 == 0 ? 9 : 5);
  for (const Tick now : {4, 5, 20}) wheel.advance_to(now);
  wheel.arm(0, 3);
  wheel.advance_to(20);
}

void cancelling() {
  Modelled wheel;
  for (int timer = 0; timer < 3; ++timer) wheel.arm(timer, timer == 0 ? 5 : 40);
  for (const int timer : {0, 0, 1}) wheel.cancel(timer);
  wheel.advance_to(50);
}

void far_timers() {
  Modelled wheel;
  int timer = 0;
  for (const Tick deadline : {64, 63, 4100, 4096, 100}) wheel.arm(timer++, deadline);
  for (const Tick now : {63, 64, 99, 100, 4095, 4099, 4100}) wheel.advance_to(now);
}

void long_jumps() {
  Modelled wheel;
  wheel.arm(0, 1'000'000'000'000);
  wheel.arm(1, ~Tick{0});
  for (const Tick now : {Tick{999'999'999'999}, ~Tick{1}, ~Tick{0}}) wheel.advance_to(now);
}

void random_use() {
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    course::scenario("random use, with seed %" PRIu64, seed);
    course::Random random(seed);
    Modelled wheel;
    const auto later = [&](std::size_t most_bits) {
      const Tick span = random.next() >> (63 - random.below(most_bits));
      return wheel.now() + std::min(span, ~wheel.now());
    };
    for (int round = 0; round < 300; ++round) {
      const int timer = static_cast<int>(random.below(24));
      switch (random.below(8)) {
        case 0: wheel.cancel(timer); break;
        case 1: wheel.advance_to(later(seed + 4)); break;
        case 2: wheel.advance_to(std::max(wheel.now(), wheel.next_work())); break;
        case 3: wheel.arm(timer, wheel.now() / 2); break;
        default: wheel.arm(timer, later(random.one_in(2) ? 8 : 64));
      }
    }
  }
}

void constant_time() {
  std::uint64_t most = 100'000;
  for (const std::size_t count : {20, 20'000}) {
    course::scenario("%zu timers are armed, all in one slot", count);
    std::vector<Timer> timers(count);
    TimingWheel wheel;
    for (std::size_t at = 0; at < count; ++at) {
      count_operations("arm", most, [&] { wheel.arm(timers[at], 270'000 + at * 7919 % count); });
    }
    step("cancel one, arm it again, then next_deadline() and pop_expired(1)");
    most = 2 * count_operations("that, at twice its cost among 20 timers,", most, [&] {
             wheel.cancel(timers[count / 2]);
             wheel.arm(timers[count / 2], 280'000);
             require(wheel.next_deadline() && wheel.pop_expired(1) == nullptr, "none is due");
           });
  }
}

}  // namespace

int main(int argc, char** argv) {
  return course::check(argc, argv,
                       {{"near timers fire in order, and never early", near_timers},
                        {"a cancelled timer is gone", cancelling},
                        {"far timers move down, and fire on their tick", far_timers},
                        {"a long sleep costs no more than a short one", long_jumps},
                        {"it agrees with a sorted map under random use", random_use},
                        {"no operation costs more among many timers", constant_time}});
}
