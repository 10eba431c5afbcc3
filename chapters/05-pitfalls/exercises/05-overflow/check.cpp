#include "reverse_lines.hpp"

#include "../schedules.hpp"

#include <algorithm>
#include <stdexcept>

namespace {

using course::require;
using course::step;

enum class Trouble { none, read_throws, write_throws };

struct Reset : std::runtime_error {
  Reset() : std::runtime_error("the client has gone") {}
};

// Like a read that is done by another thread, this one fills the buffer and returns later.
void serve(const std::string& name, int lines, Trouble trouble) {
  std::string input;
  std::string expected;
  for (int line = 0; line < lines; ++line) {
    input += name + std::to_string(line) + "\n";
    expected += name + std::to_string(lines - 1 - line) + "\n";
  }
  std::size_t read = 0;
  std::string output;
  const auto give = [&](std::span<char> buffer) {
    const std::size_t count = input.copy(buffer.data(), std::min(buffer.size(), 1001UL), read);
    read += count;
    corobook::yield();
    if (count == 0 && trouble == Trouble::read_throws) throw Reset();
    return count;
  };
  const auto take = [&](std::string_view bytes) {
    if (trouble == Trouble::write_throws) throw Reset();
    output += bytes;
  };
  step("client %s sends %d lines%s", name.c_str(), lines,
       trouble == Trouble::none          ? ""
       : trouble == Trouble::read_throws ? ", and the last read throws"
                                         : ", and the first write throws");
  try {
    course::reverse_lines({give, take});
    require(trouble == Trouble::none, "the exception did not come out");
    require(output == expected, "client %s did not get its own lines, last first", name.c_str());
  } catch (const Reset&) {
    step("the exception comes out");
  }
}

void run(int clients, int lines, Trouble trouble = Trouble::none) {
  corobook::run({.stack_size = std::size_t{64} << 10}, [&] {
    course::Cast cast;
    for (int client = 0; client < clients; ++client) {
      const std::string name(1, static_cast<char>('A' + client));
      cast.spawn("client " + name, [=] { serve(name, lines, trouble); });
    }
    cast.join();
  });
}

void short_input() {
  for (const int lines : {3, 0}) run(1, lines);
}

void throwing() {
  for (const auto trouble : {Trouble::read_throws, Trouble::write_throws}) run(1, 50'000, trouble);
}

void no_leak() {
  const auto before = course::heap_bytes();
  for (const auto trouble : {Trouble::none, Trouble::read_throws, Trouble::write_throws}) {
    run(1, 20'000, trouble);
    const auto lost = course::heap_bytes() - before;
    require(lost < 100'000, "%td bytes were never freed", lost);
  }
}

}  // namespace

int main(int argc, char** argv) {
  return course::check(argc, argv,
                       {{"a short input fits the stack", short_input},
                        {"a long input fits it too", [] { run(1, 100'000); }},
                        {"so does the way out after an exception", throwing},
                        {"clients that are served at once keep apart", [] { run(3, 500); }},
                        {"nothing is leaked", no_leak}});
}
