// How much of its life a thread that serves one connection spends on a core.
#pragma once

#include "echo_handler.hpp"
#include "loopback.hpp"

#include <common/client.hpp>
#include <common/process.hpp>

#include <chrono>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <thread>

namespace book {

struct ServingTime {
  std::chrono::duration<double, std::nano> busy{};
  std::chrono::duration<double, std::nano> alive{};

  [[nodiscard]] double busy_fraction() const { return busy / alive; }
};

inline ServingTime serve_and_time(BlockingStream stream) {
  const auto start = std::chrono::steady_clock::now();
  const auto busy_before = common::thread_cpu_time();
  echo(stream);
  return {common::thread_cpu_time() - busy_before, std::chrono::steady_clock::now() - start};
}

// The client pauses before each of its 64-byte requests, as a distant or a thinking one would.
inline ServingTime time_one_connection(std::size_t requests, std::chrono::microseconds pause) {
  const Loopback listener;
  common::Client client(listener.port());
  const std::string request(64, 'x');
  ServingTime time;
  std::jthread server([&] { time = serve_and_time(listener.accept()); });
  bool echoed = true;
  for (std::size_t i = 0; i < requests && echoed; ++i) {
    std::this_thread::sleep_for(pause);
    echoed = client.echo(request) == request;
  }
  client.close();
  server.join();
  if (!echoed) throw std::runtime_error("the echo differs from the request");
  return time;
}

}  // namespace book
