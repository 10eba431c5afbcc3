// Short requests beside long jobs, on one loop.
//
// Each long job computes for a slice of time and yields. A request arrives on a socket just as a
// slice begins, which is the worst moment, and the next is sent only when it has been answered.
#pragma once

#include "watched_stream.hpp"

#include <deque>
#include <functional>
#include <optional>

namespace book {

inline constexpr Duration slice = std::chrono::microseconds(100);

class MixedLoad {
 public:
  // `compute` must use up one slice of `clock`'s time.
  MixedLoad(const Clock& clock, const std::function<void()>& compute, long long_jobs,
            Priority their_priority)
      : loop_(clock, poller_) {
    loop_.schedule(jobs_.emplace_back([this](Job& job) { answer(job); }));
    const auto work = [this, compute](Job& job) {
      if (!sent_at_) send_request();
      compute();
      job.yield();
    };
    while (long_jobs-- > 0) loop_.schedule(jobs_.emplace_back(work, their_priority));
  }

  // Runs until a request has been answered, and says how long that one waited.
  Duration next_latency() {
    while (!latency_) loop_.turn();
    return *std::exchange(latency_, std::nullopt);
  }

 private:
  void send_request() {
    pair_.send("?");
    sent_at_ = loop_.clock().now();
  }

  void answer(Job& job) {
    std::array<std::byte, 8> request{};
    if (stream_.try_read(request) && sent_at_) {
      latency_ = loop_.clock().now() - *sent_at_;
      sent_at_.reset();
    }
    job.wait_for(stream_.socket(), Direction::read);
  }

  EpollPoller poller_;
  Loop loop_;
  SocketPair pair_;
  WatchedStream stream_{std::move(pair_.near)};
  std::deque<Job> jobs_;
  std::optional<TimePoint> sent_at_;
  std::optional<Duration> latency_;
};

// Keeps the processor busy for `time`.
inline void compute_for(Duration time) {
  const Clock clock;
  for (const TimePoint end = clock.now() + time; clock.now() < end;) continue;
}

}  // namespace book
