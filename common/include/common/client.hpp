/// @file
/// A blocking client for tests and demonstrations. It can only connect to 127.0.0.1.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace common {

/// One connection. A failure, or a minute without progress, throws `std::system_error`.
class Client {
 public:
  explicit Client(std::uint16_t port);
  Client(Client&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Client& operator=(Client&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Client() { close(); }

  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }

  /// Sends all of `bytes`.
  void send(std::string_view bytes) const;
  /// Sends as much as the socket takes without waiting, and says how much that was.
  [[nodiscard]] std::size_t send_some(std::string_view bytes) const;
  /// Receives `size` bytes, or fewer if the stream ends first.
  [[nodiscard]] std::string receive(std::size_t size) const;
  /// Receives until the stream ends.
  [[nodiscard]] std::string receive_all() const;
  /// Sends a short message and receives as many bytes.
  [[nodiscard]] std::string echo(std::string_view message) const;
  /// Whether bytes, the end of the stream or an error arrive within `patience`.
  [[nodiscard]] bool readable_within(std::chrono::milliseconds patience) const;

  /// Tells the server that nothing more will be sent.
  void shutdown_write() const;
  /// Closes abruptly, so that the server sees ECONNRESET.
  void reset() noexcept;
  void close() noexcept;

 private:
  int descriptor_;
};

/// Asks every few milliseconds until `condition` holds. False if it still doesn't after `patience`.
bool eventually(const std::function<bool()>& condition,
                std::chrono::milliseconds patience = std::chrono::minutes(1));

}  // namespace common
