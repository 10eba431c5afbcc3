/// @file
/// The front that the five chapter programs share: commands, help, errors and stopping.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <common/options.hpp>

namespace common {

/// Turns SIGINT and SIGTERM into a descriptor that a server can wait on like any other.
///
/// It blocks both signals for good, so make it before any thread, which then inherits the mask.
class StopSignal {
 public:
  StopSignal();
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

  /// Non-blocking. It turns readable when a signal arrives, and stays so if nobody reads it.
  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  /// Whether a signal has arrived.
  [[nodiscard]] bool requested() const noexcept;

 private:
  int descriptor_;
};

/// What `serve` was asked for.
struct ServeOptions {
  std::uint16_t port = 7000;
  std::chrono::milliseconds idle_timeout{0};  ///< Zero: connections may idle for ever.
  unsigned workers = 1;
};

/// A word after the program's name, and what it does.
struct Command {
  std::string name;
  std::vector<std::string> operands{};  ///< The names of the words that must follow, such as NAME.
  std::string help{};
  std::vector<Option> options{};
  std::function<int(const std::vector<std::string>& operands)> run{};  ///< Gives the exit status.
};

/// A chapter's program.
struct Program {
  std::string summary;                  ///< One sentence, for `--help`.
  std::function<void()> demonstrate{};  ///< Runs when no command is given.
  /// Listens, calls announce_listening(), and returns once the stop signal has come.
  std::function<void(const ServeOptions&, const StopSignal&)> serve{};
  bool takes_idle_timeout = false;
  bool takes_workers = false;
  std::vector<Option> serve_options{};  ///< More options of `serve`.
  std::vector<Command> commands{};      ///< More commands.
  std::vector<Option> options{};        ///< Options that hold with any command, or none.
};

/// The whole of `main`. Raises the soft descriptor limit, then runs the command that was named.
///
/// Returns 2 after a UsageError and 1 after any other exception, having printed one line.
int run_program(int argc, char** argv, const Program& program);

/// Prints and flushes `listening on 127.0.0.1:PORT`.
void announce_listening(std::uint16_t port);

}  // namespace common
