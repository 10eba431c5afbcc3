// An echo server that reports how many bytes each client has used.
#pragma once

#include "blocking_stream.hpp"

#include <array>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <span>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace course {

class MeteredServer {
 public:
  // It is quick, but two threads must never be in it at once.
  using Meter = std::function<void(const std::string& name, std::size_t bytes)>;

  explicit MeteredServer(Meter meter) : meter_(std::move(meter)) {}

  ~MeteredServer() {
    for (book::BlockingStream& stream : streams_) stream.shut_down();
    for (std::thread& thread : threads_) thread.join();
  }

  // The accepting thread calls this with each new connection.
  void add(corobook::detail::Descriptor socket) {
    book::BlockingStream& stream = streams_.emplace_back(std::move(socket));
    const std::string name = read_name(stream);
    threads_.emplace_back([this, &stream, name] {
      try {
        echo(stream, name);
      } catch (const std::system_error&) {
        stream.shut_down();
      }
    });
  }

 private:
  static std::string read_name(book::BlockingStream& stream) {
    std::string name;
    std::array<std::byte, 1> letter;
    while (stream.read(letter) == 1 && letter[0] != std::byte{'\n'}) {
      name += static_cast<char>(letter[0]);
    }
    return name;
  }

  void echo(book::BlockingStream& stream, const std::string& name) {
    std::array<std::byte, 4096> buffer;
    while (const std::size_t filled = stream.read(buffer)) {
      const std::lock_guard lock(meter_mutex_);
      stream.write_all(std::span(buffer).first(filled));
      meter_(name, filled);
    }
  }

  Meter meter_;
  std::mutex meter_mutex_;
  std::list<book::BlockingStream> streams_;
  std::vector<std::thread> threads_;
};

}  // namespace course
