#include <common/client.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "check.hpp"

namespace common {
namespace {

int connect_to_loopback(std::uint16_t port) {
  const int descriptor = check(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0),
                               "cannot open a client's socket (see ulimit -n)");
  const int on = 1;
  const timeval patience{.tv_sec = 60, .tv_usec = 0};
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const auto* target = reinterpret_cast<const sockaddr*>(&address);
  if (TEMP_FAILURE_RETRY(connect(descriptor, target, sizeof address)) == 0) return descriptor;
  const int error = errno;
  close(descriptor);
  throw std::system_error(error, std::generic_category(),
                          "cannot connect to 127.0.0.1:" + std::to_string(port));
}

// A blocking socket reports its timeout as EAGAIN, whose message would mislead.
std::size_t transferred(ssize_t result, const char* doing) {
  if (result < 0 && errno == EAGAIN) errno = ETIMEDOUT;
  return static_cast<std::size_t>(check(result, doing));
}

}  // namespace

Client::Client(std::uint16_t port) : descriptor_(connect_to_loopback(port)) {}

void Client::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto sent =
        TEMP_FAILURE_RETRY(::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    bytes.remove_prefix(transferred(sent, "a client cannot send"));
  }
}

std::size_t Client::send_some(std::string_view bytes) const {
  const auto sent = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  return sent < 0 && errno == EAGAIN ? 0 : transferred(sent, "a client cannot send");
}

std::string Client::receive(std::size_t size) const {
  std::string bytes(size, '\0');
  std::size_t filled = 0;
  while (filled < size) {
    const auto got = TEMP_FAILURE_RETRY(recv(descriptor_, &bytes[filled], size - filled, 0));
    if (got == 0) break;
    filled += transferred(got, "a client cannot receive");
  }
  bytes.resize(filled);
  return bytes;
}

std::string Client::receive_all() const {
  std::string all;
  for (std::string part; !(part = receive(65536)).empty();) all += part;
  return all;
}

std::string Client::echo(std::string_view message) const {
  send(message);
  return receive(message.size());
}

bool Client::readable_within(std::chrono::milliseconds patience) const {
  pollfd watched{descriptor_, POLLIN, 0};
  return TEMP_FAILURE_RETRY(poll(&watched, 1, static_cast<int>(patience.count()))) > 0;
}

void Client::shutdown_write() const { check(shutdown(descriptor_, SHUT_WR), "shutdown"); }

void Client::reset() noexcept {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(descriptor_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  close();
}

void Client::close() noexcept {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

bool eventually(const std::function<bool()>& condition, std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace common
