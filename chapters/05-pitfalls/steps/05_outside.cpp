// Three ways for a plain thread to get a fiber to do something: one refused, one wasteful, and one
// that the runtime provides.
#include <corobook/corobook.hpp>

#include <atomic>
#include <cstdio>
#include <thread>

namespace {

namespace co = corobook;
using namespace std::chrono_literals;

bool spawn_is_refused() {
  bool refused = false;
  std::thread([&] {
    try {
      co::spawn([] {}).detach();
    } catch (const std::logic_error& error) {
      std::printf("spawn:   %s\n", error.what());
      refused = true;
    }
  }).join();
  return refused;
}

void poll_a_mailbox() {
  std::atomic<int> mailbox{0};
  const std::jthread outsider([&] {
    std::this_thread::sleep_for(100ms);
    mailbox = 21;
  });
  int looks = 1;
  for (; mailbox == 0; ++looks) co::sleep_for(1ms);
  std::printf("mailbox: a fiber looked %d times, and found %d\n", looks, mailbox.load());
}

int submit_through_a_handle() {
  int answer = 0;
  std::jthread outsider;
  co::run([&] {
    co::Semaphore finished;
    outsider = std::jthread([&, handle = co::RuntimeHandle::current()] {
      std::future<int> doubled = handle.submit([] {
        co::sleep_for(1ms);
        return 2 * 21;
      });
      answer = doubled.get();  // This blocks the outsider, and no worker.
      finished.release();
    });
    finished.acquire();
  });
  std::printf("handle:  the thread got %d back\n", answer);
  return answer;
}

}  // namespace

int main() {
  const bool refused = co::run(spawn_is_refused);
  co::run(poll_a_mailbox);
  return submit_through_a_handle() == 42 && refused ? 0 : 1;
}
