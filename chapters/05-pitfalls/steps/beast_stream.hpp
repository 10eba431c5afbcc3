// A TcpStream in the shape that Boost.Beast's blocking calls ask for: its SyncReadStream and
// SyncWriteStream. Beast believes that these calls block.
#pragma once

#include <corobook/tcp.hpp>

#include <boost/asio/buffer.hpp>
#include <boost/asio/error.hpp>
#include <boost/beast/core/buffers_prefix.hpp>
#include <boost/system/system_error.hpp>

#include <array>
#include <chrono>

namespace book {

class BeastStream {
 public:
  using ErrorCode = boost::system::error_code;

  explicit BeastStream(corobook::TcpStream& stream) : stream_(stream) {}

  // All calls from now on must be over within `time`, so a trickle of bytes cannot put it off.
  void allow(corobook::Timeout time) { deadline_ = time.deadline(); }

  template <class Buffers>
  std::size_t read_some(const Buffers& buffers, ErrorCode& error) {
    const boost::asio::mutable_buffer room = boost::beast::buffers_front(buffers);
    std::error_code failure;
    const std::size_t count =
        stream_.read({static_cast<std::byte*>(room.data()), room.size()}, failure, deadline_);
    error.assign(failure.value(), boost::system::generic_category());
    if (!failure && count == 0 && room.size() > 0) error = boost::asio::error::eof;
    return count;
  }

  // Beast offers a response in many small pieces. Gathered, they take one system call.
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, ErrorCode& error) {
    std::array<std::byte, 4096> gathered;
    const std::size_t size =
        boost::asio::buffer_copy(boost::asio::buffer(gathered.data(), gathered.size()), buffers);
    std::error_code failure;
    const std::size_t count = stream_.write_all({gathered.data(), size}, failure, deadline_);
    error.assign(failure.value(), boost::system::generic_category());
    return count;
  }

  template <class Buffers>
  std::size_t read_some(const Buffers& buffers) {
    ErrorCode error;
    const std::size_t count = read_some(buffers, error);
    return error ? throw boost::system::system_error(error) : count;
  }

  template <class Buffers>
  std::size_t write_some(const Buffers& buffers) {
    ErrorCode error;
    const std::size_t count = write_some(buffers, error);
    return error ? throw boost::system::system_error(error) : count;
  }

 private:
  corobook::TcpStream& stream_;
  corobook::Timeout deadline_;
};

}  // namespace book
