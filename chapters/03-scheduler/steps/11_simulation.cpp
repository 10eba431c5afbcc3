// A simulation finds an ordering bug that the ordinary queue hides, and sleeps a year in no time.
#include "lost_update.hpp"

#include <cstdio>

namespace {

using namespace book;

void show(const std::string& name, const Ledger& ledger) {
  std::printf("%-9s %s%s\n", name.c_str(), ledger.history.c_str(),
              ledger.balance == 20 ? "" : "  <- 10 is lost");
}

void sleep_for_a_year() {
  Workers workers(1, ReadyQueue::default_quota, 1);
  const Clock& clock = workers.loop(0).clock();
  Job sleeper([&](Job& job) {
    job.resumes > 365 ? job.finish() : job.sleep_until(clock.now() + std::chrono::days(1));
  });
  workers.loop(0).schedule(sleeper);
  workers.run();
  const auto days = std::chrono::floor<std::chrono::days>(clock.now().time_since_epoch());
  std::printf("A task slept 365 times. The loop's clock says that %ld days went by.\n",
              static_cast<long>(days.count()));
}

}  // namespace

int main() {
  show("no seed:", pay_in_twice(std::nullopt));
  std::uint64_t seed = 1;
  for (; seed < 100; ++seed) {
    const Ledger ledger = pay_in_twice(seed);
    show("seed " + std::to_string(seed) + ":", ledger);
    if (ledger.balance != 20) break;
  }
  show("again:", pay_in_twice(seed));

  int failures = 0;
  for (seed = 1; seed <= 1000; ++seed) failures += pay_in_twice(seed).balance == 20 ? 0 : 1;
  std::printf("\n%d of the first 1,000 seeds find the bug.\n", failures);
  sleep_for_a_year();
  return failures > 0 ? 0 : 1;
}
