// Each connection has at most one message out, and that message is kept until its echo is whole.
// No two messages are alike, so an echo that is stale or goes to the wrong client is caught too.
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include <common/load.hpp>

#include "../src/check.hpp"

namespace common {
namespace {

using std::chrono::nanoseconds;
using std::chrono::steady_clock;

constexpr std::size_t most_connections = 25'000;  // Linux has 28,232 ephemeral ports by default.
constexpr std::size_t largest_message = 16'384;   // It fits a socket's buffer: send won't wait.
constexpr std::size_t most_requests = 30'000'000;
constexpr long longest_run_ms = 60'000;
// A listener's backlog may be as short as 128, and a client that overflows it waits a second.
constexpr std::size_t connect_batch = 100;

nanoseconds percentile(std::vector<nanoseconds>& samples, std::size_t percent) {
  const auto place = samples.begin() + static_cast<std::ptrdiff_t>(samples.size() * percent / 100);
  std::nth_element(samples.begin(), place, samples.end());
  return *place;
}

const Load& within_bounds(const Load& load) {
  if (load.connections == 0 || load.connections > most_connections || load.message_size == 0 ||
      load.message_size > largest_message) {
    throw std::invalid_argument(
        "a load has 1 to 25,000 connections and 1 to 16,384 bytes a message");
  }
  return load;
}

}  // namespace

std::vector<Option> load_options(Load& load) {
  const auto usually = [](auto value) { return " (default " + std::to_string(value) + ")"; };
  return {number_option("connections", "N", "connections to hold open" + usually(load.connections),
                        load.connections, 1, most_connections),
          number_option("busy", "N", "how many of them keep talking (default: all)", load.busy, 1,
                        most_connections),
          number_option("size", "BYTES", "the size of a message" + usually(load.message_size),
                        load.message_size, 1, largest_message),
          number_option("duration", "MS", "how long to measure" + usually(load.duration.count()),
                        load.duration, 1, longest_run_ms)};
}

double LoadResult::requests_per_second() const noexcept {
  return static_cast<double>(requests) / std::chrono::duration<double>(elapsed).count();
}

LoadGenerator::LoadGenerator(std::uint16_t port, const Load& load,
                             std::chrono::milliseconds patience)
    : busy_(load.busy == 0 ? load.connections : std::min(load.busy, load.connections)),
      patience_(patience),
      buffer_(within_bounds(load).message_size + 1, '\0'),  // With room for a byte too many.
      epoll_(check(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")) {
  try {
    connections_.reserve(load.connections);
    while (connections_.size() < load.connections) {
      const std::size_t batch = std::min(connect_batch, load.connections - connections_.size());
      for (std::size_t opened = 0; opened < batch; ++opened)
        open_connection(port, load.message_size);
      exchange(batch, {});
    }
  } catch (...) {
    close(epoll_);
    throw;
  }
}

LoadGenerator::~LoadGenerator() {
  // A reset leaves no port in TIME_WAIT, so one run can follow another at once.
  for (Connection& connection : connections_) connection.client.reset();
  close(epoll_);
}

void LoadGenerator::open_connection(std::uint16_t port, std::size_t message_size) {
  connections_.push_back({Client(port), std::string(message_size, '\0'), message_size});
  epoll_event event{.events = EPOLLIN, .data = {.u64 = connections_.size() - 1}};
  check(epoll_ctl(epoll_, EPOLL_CTL_ADD, connections_.back().client.descriptor(), &event),
        "epoll_ctl");
}

void LoadGenerator::send_request(Connection& connection) {
  std::string& message = connection.message;
  for (std::size_t at = 0; at < message.size(); at += sizeof next_word_) {
    next_word_ += 0x9E3779B97F4A7C15;
    std::memcpy(&message[at], &next_word_, std::min(sizeof next_word_, message.size() - at));
  }
  connection.received = 0;
  connection.sent_at = steady_clock::now();
  connection.client.send(message);
}

// Says whether the echo is now whole.
bool LoadGenerator::receive_echo(Connection& connection) {
  const ssize_t result =
      recv(connection.client.descriptor(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
  if (result < 0 && errno == EAGAIN) return false;
  const auto size = static_cast<std::size_t>(check(result, "the server dropped a connection"));
  if (size == 0) throw std::runtime_error("the server closed a connection");
  const auto due = std::string_view(connection.message).substr(connection.received);
  if (size > due.size()) throw std::runtime_error("the server echoed more than it was sent");
  if (!due.starts_with({buffer_.data(), size})) {
    throw std::runtime_error("the server echoed a wrong byte");
  }
  connection.received += size;
  return size == due.size();
}

// The newest `talkers` connections take part.
LoadResult LoadGenerator::exchange(std::size_t talkers, std::chrono::milliseconds duration) {
  std::vector<nanoseconds> latencies;
  std::array<epoll_event, 256> events{};
  const TimePoint start = steady_clock::now();
  for (Connection& connection : std::span(connections_).last(talkers)) send_request(connection);
  while (talkers > 0) {
    const auto ready = check(TEMP_FAILURE_RETRY(epoll_wait(epoll_, events.data(), events.size(),
                                                           static_cast<int>(patience_.count()))),
                             "epoll_wait");
    if (ready == 0) {
      throw std::runtime_error("the server stalled with " + std::to_string(talkers) +
                               " requests unanswered");
    }
    for (const epoll_event& event : std::span(events).first(ready)) {
      Connection& connection = connections_[event.data.u64];
      if (!receive_echo(connection)) continue;
      const TimePoint now = steady_clock::now();
      latencies.push_back(now - connection.sent_at);
      if (now - start < duration && latencies.size() < most_requests) {
        send_request(connection);
      } else {
        --talkers;
      }
    }
  }
  return {latencies.size(), steady_clock::now() - start, percentile(latencies, 50),
          percentile(latencies, 99)};
}

LoadResult LoadGenerator::run(std::chrono::milliseconds duration) {
  return exchange(busy_, std::min(duration, std::chrono::milliseconds(longest_run_ms)));
}

}  // namespace common
