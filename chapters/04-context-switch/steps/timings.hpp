// Quick measurements for the steps and the demonstration. The benchmarks are more careful.
#pragma once

#include "ping_pong.hpp"

#include <common/machine.hpp>
#include <common/process.hpp>
#include <common/table.hpp>

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <string>

namespace book {

// Times rounds of `each` things. Call it before each round: it says whether to make another.
class RoundTimer {
 public:
  RoundTimer(std::size_t things, std::size_t each) : rounds_(things / each + 1), each_(each) {}

  bool operator()() {
    if (begun_ == 0) start_ = common::thread_cpu_time();
    if (begun_++ < rounds_) return true;
    time_ = common::thread_cpu_time() - start_;
    return false;
  }

  // The processor time of one thing.
  [[nodiscard]] std::string each() const {
    return common::format_nanoseconds(static_cast<double>(time_.count()) /
                                      static_cast<double>(rounds_ * each_));
  }

 private:
  std::size_t rounds_;
  std::size_t each_;
  std::size_t begun_ = 0;
  std::chrono::nanoseconds start_{};
  std::chrono::nanoseconds time_{};
};

inline void print_switch_times() {
  common::Table table({"switch", "time"});
  for_each_switch([&]<class Switch>(const char* name, Switch) {
    PingPong<Switch> players;
    RoundTimer timer(common::scaled(400'000), 1000);
    while (timer()) players.play(1000);
    table.add_row({name, timer.each()});
  });
  table.print();
  if (!ships_assembly)
    std::puts("Skipped: the assembly that this CPU or this build does not have.");
}

}  // namespace book
