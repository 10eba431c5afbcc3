// First attempts at a mutex, a condition variable and a semaphore, beside the runtime's.
// Name one of the three to see it alone.
#include "naive_waiting.hpp"

#include <common/process.hpp>
#include <common/table.hpp>

#include <cstdio>
#include <string>
#include <vector>

namespace {

using namespace book;
using namespace std::chrono_literals;

// Three fibers each go in three times. Gives the order in which they got in.
template <class Enter, class Leave>
std::string take_turns(Enter enter, Leave leave) {
  std::string order;
  const auto visit = [&](char name) {
    for (int round = 0; round < 3; ++round) {
      enter();
      order += name;
      co::yield();
      leave();
    }
  };
  std::vector<co::JoinHandle<void>> fibers;
  for (const char name : {'A', 'B', 'C'}) fibers.push_back(co::spawn([&, name] { visit(name); }));
  for (auto& fiber : fibers) fiber.join();
  return order;
}

template <class Mutex>
std::string try_mutex(const char* name) {
  Mutex mutex;
  std::string order = take_turns([&] { mutex.lock(); }, [&] { mutex.unlock(); });
  mutex.lock();
  auto waiter = co::spawn([&] { const std::lock_guard lock(mutex); });
  const auto before = common::thread_cpu_time();
  co::sleep_for(100ms);
  const auto used = static_cast<double>((common::thread_cpu_time() - before).count());
  mutex.unlock();
  waiter.join();
  std::printf("%-14s order %s; CPU used by a wait of 100 ms: %s\n", name, order.c_str(),
              common::format_nanoseconds(used).c_str());
  return order;
}

template <class Condition>
bool hears_notification(const char* name) {
  co::Mutex mutex;
  Condition condition;
  std::unique_lock lock(mutex);
  const auto notifier = co::spawn([&] {
    const std::lock_guard changing(mutex);
    condition.notify_one();
  });
  co::yield();  // The notifier now waits for the mutex, so it cannot be too early.
  const bool heard = condition.wait_for(lock, 200ms) == std::cv_status::no_timeout;
  std::printf("%-22s %s\n", name, heard ? "was notified" : "slept until its timeout");
  return heard;
}

template <class Semaphore>
std::string try_semaphore(const char* name) {
  Semaphore semaphore(1);
  std::string order = take_turns([&] { semaphore.acquire(); }, [&] { semaphore.release(); });
  std::printf("%-18s order %s\n", name, order.c_str());
  return order;
}

}  // namespace

int main(int argc, char** argv) {
  const auto wanted = [&](std::string_view part) { return argc < 2 || part == argv[1]; };
  if (!wanted("mutex") && !wanted("condition") && !wanted("semaphore")) {
    std::fprintf(stderr, "'%s' is not mutex, condition or semaphore\n", argv[1]);
    return 2;
  }
  return co::run([&] {
    const std::string fair = "ABCABCABC";
    bool as_taught = true;
    if (wanted("mutex")) {
      as_taught &= try_mutex<YieldingMutex>("YieldingMutex") != fair;
      as_taught &= try_mutex<co::Mutex>("co::Mutex") == fair;
    }
    if (wanted("condition")) {
      as_taught &= !hears_notification<CarelessCondition>("CarelessCondition");
      as_taught &= hears_notification<co::ConditionVariable>("co::ConditionVariable");
    }
    if (wanted("semaphore")) {
      as_taught &= try_semaphore<TextbookSemaphore>("TextbookSemaphore") != fair;
      as_taught &= try_semaphore<co::Semaphore>("co::Semaphore") == fair;
    }
    return as_taught ? 0 : 1;
  });
}
