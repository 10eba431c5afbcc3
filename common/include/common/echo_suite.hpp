/// @file
/// The tests that every chapter's echo server has to pass.
#pragma once

#include <string>
#include <vector>

namespace common {

/// A server, and what it promises beyond echoing.
struct EchoServer {
  std::string program;                 ///< Its name in bin/, such as "03-scheduler".
  std::vector<std::string> options{};  ///< More arguments of `serve`.
  bool event_loop = false;             ///< It holds 10,000 connections, and takes `--idle-timeout`.
};

/// Runs the suite, as subcases of the calling doctest case. The real program serves each one.
void check_echo_server(const EchoServer& server);

}  // namespace common
