#include "runs.hpp"

#include <numeric>
#include <thread>
#include <vector>

using namespace runs;
using Box = std::unique_ptr<int>;

namespace {

Box box(int value) { return std::make_unique<int>(value); }
int unbox(const std::optional<Box>& received) { return received ? **received : -1; }

}  // namespace

TEST_CASE("a channel keeps order, at any capacity and on any stacks") {
  on_any_workers([] {
    for (const std::size_t capacity : {0U, 1U, 7U}) {
      for (const bool shared : {false, true}) {
        co::Channel<Box> channel(capacity);
        std::vector<int> received;
        auto sender = start({.shared_stacks = shared, .worker = co::worker_count() - 1}, [&] {
          for (int value = 0; value < 200; ++value) channel.send(box(value));
          channel.close();
        });
        start({.shared_stacks = shared}, [&] {
          while (const auto value = channel.receive()) received.push_back(unbox(value));
        }).join();
        sender.join();
        std::vector<int> expected(200);
        std::iota(expected.begin(), expected.end(), 0);
        CHECK((received == expected));
      }
    }
  });
}

TEST_CASE("waiters on one run stack hand values to each other") {
  on_one_worker([] {
    const co::SharedStacks stacks(1);
    co::Channel<Box> channel(0);
    int total = 0;
    auto receiver = start({.shared_stacks = stacks}, [&] {
      while (const auto value = channel.receive()) total += unbox(value);
    });
    start({.shared_stacks = stacks}, [&] {
      for (int value = 1; value <= 10; ++value) channel.send(box(value));
      channel.close();
    }).join();
    receiver.join();
    CHECK(total == 55);
  });
}

TEST_CASE("a channel is bounded, and drains after close") {
  on_one_worker([] {
    co::Channel<Box> channel(2);
    CHECK(channel.send(box(1)));
    CHECK(channel.try_send(box(2)));
    CHECK_FALSE(channel.try_send(box(3)));
    auto admitted = start([&] { CHECK(channel.send(box(4))); });
    auto refused = start([&] { CHECK_FALSE(channel.send(box(5))); });
    CHECK_FALSE(admitted.wait(1ms));
    CHECK(unbox(channel.receive()) == 1);
    channel.close();
    admitted.join();
    refused.join();
    CHECK_FALSE(channel.send(box(6)));
    for (const int expected : {2, 4, -1, -1}) CHECK(unbox(channel.receive()) == expected);
  });
}

TEST_CASE("a call that times out or is cancelled has sent or received nothing") {
  on_one_worker([] {
    co::Channel<Box> channel(0);
    Box kept = box(1);
    CHECK_FALSE(channel.send_for(std::move(kept), 1ms));
    CHECK(kept != nullptr);  // NOLINT(bugprone-use-after-move): that is the promise.
    CHECK(unbox(channel.receive_for(1ms)) == -1);

    auto sender = start([&] { channel.send(box(2)); });
    co::yield();
    sender.cancel();
    CHECK(unbox(channel.try_receive()) == -1);
    auto receiver = start([&] { channel.receive(); });
    co::yield();
    receiver.cancel();
    CHECK_FALSE(channel.try_send(box(3)));
    CHECK_THROWS_AS(sender.join(), co::Cancelled);
    CHECK_THROWS_AS(receiver.join(), co::Cancelled);
  });
}

TEST_CASE("a value that was handed over beats a later cancellation") {
  on_one_worker([] {
    co::Channel<Box> channel(0);
    auto receiver = start([&] { CHECK(unbox(channel.receive()) == 1); });
    co::yield();
    CHECK(channel.send(box(1)));
    receiver.cancel();
    receiver.join();
  });
}

TEST_CASE("a plain thread may feed and close a channel") {
  on_any_workers([] {
    co::Channel<Box> channel(2);
    const std::jthread outsider([&, handle = co::RuntimeHandle::current()] {
      for (int value = 1; value <= 100; ++value) {
        while (!channel.try_send(box(value))) std::this_thread::yield();
      }
      channel.close();
    });
    int total = 0;
    while (const auto value = channel.receive()) total += unbox(value);
    CHECK(total == 5050);
  });
}
