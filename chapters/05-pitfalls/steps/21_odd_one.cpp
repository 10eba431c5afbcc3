// Six fibers that should all behave alike, and two that do not. With a path, it writes a trace.
#include <corobook/corobook.hpp>

#include <cstdio>
#include <string>
#include <vector>

namespace co = corobook;
using namespace std::chrono_literals;

namespace {

void compute_for(std::chrono::microseconds length) {
  const auto end = std::chrono::steady_clock::now() + length;
  while (std::chrono::steady_clock::now() < end) {
  }
}

void handle(int client, co::Semaphore& finished) {
  for (int request = 0; request < 5; ++request) {
    compute_for(client == 4 ? 4ms : 20us);
    for (int tries = 0; client == 2 && tries < 20'000; ++tries) co::yield();
    co::sleep_for(1ms);
  }
  finished.release();
  co::sleep_for(1h);
}

void serve() {
  co::Semaphore finished;
  std::vector<co::JoinHandle<void>> clients;
  for (int client = 0; client < 6; ++client) {
    const std::string name = "client " + std::to_string(client);
    clients.push_back(co::spawn({.name = name}, [&, client] { handle(client, finished); }));
  }
  for (std::size_t left = clients.size(); left > 0; --left) finished.acquire();
  std::puts(co::state_table().c_str());
}

}  // namespace

int main(int argc, char** argv) {
  try {
    co::run({.measure = true, .log_every = 100, .trace_file = argc > 1 ? argv[1] : ""}, serve);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
