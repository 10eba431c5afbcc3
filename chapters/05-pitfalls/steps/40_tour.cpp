// The examples of docs/library.md.
#include <corobook/corobook.hpp>

#include <array>
#include <cstdio>
#include <thread>

namespace {

namespace co = corobook;
using namespace std::chrono_literals;

void results_and_cancellation() {
  auto answer = co::spawn([] { return 6 * 7; });
  std::printf("the answer is %d\n", answer.join());

  auto slow = co::spawn({.name = "slow"}, [] { co::sleep_for(1h); });
  if (!slow.wait(10ms)) std::puts("gave up waiting");
}  // The handle cancels the fiber and waits for it to unwind.

void pipeline() {
  co::Channel<int> squares(4);
  const auto producer = co::spawn([&] {
    for (int number = 1; number <= 10; ++number) squares.send(number * number);
    squares.close();
  });
  int total = 0;
  while (const auto square = squares.receive()) total += *square;
  std::printf("the squares add up to %d\n", total);
}

void read_with_timeout(co::TcpStream& stream) {
  std::array<std::byte, 1024> buffer{};
  std::error_code error;
  stream.read(buffer, error, 10ms);
  if (error == std::errc::timed_out) std::puts("the peer is quiet");
}

void ask_from_a_thread() {
  const auto runtime = co::RuntimeHandle::current();
  std::thread outsider([runtime] {
    const std::size_t workers = runtime.submit([] { return co::worker_count(); }).get();
    std::printf("a fiber says that there are %zu workers\n", workers);
  });
  co::offload([&] { outsider.join(); });  // Joining blocks, so it is done off the worker.
}

void generator() {
  int value = 0;
  co::Coroutine powers([&] {
    for (value = 1;; value *= 2) co::Coroutine::suspend();
  });
  while (value < 1000) powers.resume();
  std::printf("the first power of two past 1000 is %d\n", value);
}

}  // namespace

int main() {
  co::run({.workers = 2}, [] {
    results_and_cancellation();
    pipeline();
    const auto listener = co::TcpListener::bind("127.0.0.1", 0);
    auto stream = co::TcpStream::connect("127.0.0.1", listener.port());
    read_with_timeout(stream);
    ask_from_a_thread();
  });
  generator();
}
