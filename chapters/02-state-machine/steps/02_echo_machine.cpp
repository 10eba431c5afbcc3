// Plays the network for one echo machine, and prints its frame after every resume.

#include "echo_machine.hpp"
#include "scripted_stream.hpp"

#include <array>
#include <cstdio>

namespace {

using Machine = book::EchoMachine<book::ScriptedStream&>;

book::Next resume_after(const char* event, Machine& machine) {
  constexpr std::array steps{"reading", "writing", "finished"};
  const book::Next next = machine.resume();
  const book::EchoFrame& frame = machine.frame();
  std::printf("%-26s %-9s %-9s %6zu %5zu  \"%s\"\n", event, name_of(next).data(),
              steps.at(static_cast<std::size_t>(frame.step)), frame.filled, frame.sent,
              machine.stream().outgoing.c_str());
  return next;
}

}  // namespace

int main() {
  book::ScriptedStream stream;
  Machine machine(stream);
  std::printf("%-26s %-9s %-9s %6s %5s  %s\n", "what happened", "answer", "step", "filled", "sent",
              "echoed");
  resume_after("nothing yet", machine);
  stream.incoming = "hello";
  stream.room = 2;
  resume_after("\"hello\" came; room for 2", machine);
  stream.incoming = "!";
  resume_after("\"!\" came; still no room", machine);
  stream.room = 100;
  resume_after("room for 100", machine);
  stream.ended = true;
  const book::Next last = resume_after("end-of-file", machine);
  return last == book::Next::done && stream.outgoing == "hello!" ? 0 : 1;
}
