// Stopping a fiber with a flag and with cancel(), and what run() does with those that are left.
#include <corobook/corobook.hpp>

#include <cstdio>

namespace {

namespace co = corobook;
using namespace std::chrono_literals;

// How many seconds of virtual time it takes to stop a fiber that wakes once a minute.
long seconds_to_stop(bool cancels) {
  return co::run({.simulation_seed = 1}, [&] {
    bool stop = false;
    auto poller = co::spawn([&] {
      while (!stop) co::sleep_for(1min);
    });
    co::sleep_for(1s);
    const auto asked = co::now();
    stop = true;
    if (cancels) poller.cancel();
    static_cast<void>(poller.wait());
    return static_cast<long>((co::now() - asked) / 1s);
  });
}

struct Session {
  ~Session() {
    const co::CancelShield shield;
    co::sleep_for(1ms);  // Says goodbye to the peer, which means waiting.
    std::puts("  session: said goodbye");
    closed = true;
  }
  bool& closed;
};

void serve_stubbornly(bool& closed) {
  const Session session{closed};
  try {
    co::sleep_for(24h);
  } catch (const std::exception&) {
    std::puts("  handler: caught an error");
  } catch (const co::Cancelled&) {
    std::puts("  handler: caught Cancelled, and ignores it");
  }
  co::sleep_for(24h);
  std::puts("  handler: slept well");
}

}  // namespace

int main() {
  const long by_flag = seconds_to_stop(false);
  const long by_cancel = seconds_to_stop(true);
  std::printf("A flag stops the sleeper after %ld s, and cancel() after %ld s.\n\n", by_flag,
              by_cancel);

  bool closed = false;
  std::puts("run() begins");
  co::run([&] {
    co::spawn([&] { serve_stubbornly(closed); }).detach();
    co::yield();
    std::puts("  first fiber: returns");
  });
  std::puts("run() has returned");
  return by_flag > 0 && by_cancel == 0 && closed ? 0 : 1;
}
