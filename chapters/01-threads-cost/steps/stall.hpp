// A fixed number of serving threads, some clients that say nothing, and one that wants an answer.
#pragma once

#include "echo_handler.hpp"
#include "loopback.hpp"

#include <common/client.hpp>

#include <chrono>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

namespace book {

// Each thread takes a connection, serves it to its end, and takes the next.
class FixedPool {
 public:
  // The threads end when they have served `connections` between them.
  FixedPool(const Loopback& listener, std::size_t threads, std::size_t connections)
      : left_(connections) {
    while (threads_.size() < threads) {
      threads_.emplace_back([this, &listener] {
        while (more_to_come()) {
          BlockingStream stream = listener.accept();
          echo(stream);
        }
      });
    }
  }

 private:
  bool more_to_come() {
    const std::lock_guard lock(mutex_);
    if (left_ == 0) return false;
    --left_;
    return true;
  }

  std::mutex mutex_;
  std::size_t left_;
  std::vector<std::jthread> threads_;
};

struct Stall {
  bool answered_at_once = false;
  bool answered_in_the_end = false;  // After one quiet client had left, if that was needed.
};

inline Stall ask_behind_quiet_clients(std::size_t threads, std::size_t quiet_clients) {
  using namespace std::chrono_literals;
  const Loopback listener;
  const FixedPool pool(listener, threads, quiet_clients + 1);
  std::vector<common::Client> quiet;
  while (quiet.size() < quiet_clients) quiet.emplace_back(listener.port());

  const common::Client asker(listener.port());
  asker.send("hello");
  // No wait proves that an answer will never come, but a busy machine can make one late. So be
  // brief where we predict a stall, and patient where we don't.
  Stall result;
  result.answered_at_once = asker.readable_within(quiet_clients >= threads ? 200ms : 60'000ms);
  if (!result.answered_at_once) quiet.front().close();
  result.answered_in_the_end = asker.receive(5) == "hello";
  return result;
}

}  // namespace book
