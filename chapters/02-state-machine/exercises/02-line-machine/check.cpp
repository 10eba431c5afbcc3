#include "line_machine.hpp"

#include "../network.hpp"

namespace {

using course::converse;
using course::LineMachine;
using course::Network;
using course::require;

Network sending(const std::string& input) {
  Network network;
  network.input = input;
  for (std::size_t start = 0; start < input.size();) {
    const std::size_t end = std::min(input.find('\n', start), input.size());
    const std::string line = input.substr(start, end - start);
    network.expected += line.size() > 256 ? "too long" : std::string(line.rbegin(), line.rend());
    network.expected += '\n';
    start = end + 1;
  }
  return network;
}

void whole_lines() {
  for (const char* input : {"abc\n", "", "one\n\ntwo\r\nthree\n"}) {
    course::scenario("a client sends whole lines and closes");
    converse<LineMachine>(sending(input));
  }
}

void pieces() {
  Network network = sending("hello\nworld\n");
  network.longest_read = 3;
  network.longest_write = 2;
  converse<LineMachine>(network);
}

void promptness() {
  Network network = sending("ab\ncd\nef\n");
  network.arrived = 7;
  LineMachine<Network&> machine(network);
  course::resume_while_busy(machine, network);
  require(network.written == 6, "it waits for input while a whole line is unanswered");
}

void last_line() {
  Network network = sending("one\ntwo");
  network.block_one_in = 2;
  converse<LineMachine>(network);
}

void long_lines() {
  for (const std::size_t length : {256, 257, 10'000}) {
    course::scenario("two lines of %zu bytes, around a short one", length);
    const std::string line = "<" + std::string(length - 2, 'x') + ">";
    converse<LineMachine>(sending(line + "\nok\n" + line));
  }
}

void bounded() {
  require(sizeof(LineMachine<Network&>) <= 8192, "the machine takes %zu bytes",
          sizeof(LineMachine<Network&>));
  for (const char byte : {'x', '\n'}) {
    course::scenario("100,000 %s, and the client reads nothing",
                     byte == 'x' ? "bytes with no newline" : "empty lines");
    Network network = sending(std::string(100'000, byte));
    network.arrived = network.input.size();
    network.room = 0;
    const auto before = course::heap_bytes();
    LineMachine<Network&> machine(network);
    course::resume_while_busy(machine, network);
    const auto taken = course::heap_bytes() - before;
    require(taken < 1024, "the machine holds %td bytes of the heap", taken);
  }
}

void reset_and_turns() {
  Network network = sending(std::string(200, '\n'));
  network.longest_write = 1;
  network.room = 100;
  network.reset_when_full = true;
  converse<LineMachine>(network);
}

Network random_client(std::uint64_t seed) {
  course::Random random(seed);
  std::string input;
  for (int line = 0; line < 6; ++line) {
    std::size_t length = random.one_in(4) ? 254 + random.below(6) : random.below(12);
    for (; length > 0; --length) input += static_cast<char>(random.below(256));
    if (!random.one_in(6)) input += '\n';
  }
  Network network = sending(input);
  network.random = random;
  network.longest_read = random.one_in(2) ? 700 : 20;
  network.longest_write = random.one_in(2) ? 700 : 20;
  network.block_one_in = 2 + random.below(20);
  return network;
}

void any_network() {
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    course::scenario("two connections, with seed %llu", static_cast<unsigned long long>(seed));
    converse<LineMachine>(random_client(seed), random_client(~seed));
  }
}

}  // namespace

int main(int argc, char** argv) {
  return course::check(argc, argv,
                       {{"each line is answered backwards", whole_lines},
                        {"lines may arrive in any pieces", pieces},
                        {"a line is answered without waiting for more", promptness},
                        {"a last line needs no newline", last_line},
                        {"a long line is refused once, and the next is served", long_lines},
                        {"no client makes it use more memory", bounded},
                        {"it keeps to its turn, and a reset ends it", reset_and_turns},
                        {"machines side by side survive any network", any_network}});
}
