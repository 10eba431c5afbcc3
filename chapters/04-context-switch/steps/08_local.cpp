// Two requests on one thread. Each notes whom it is serving, suspends, and looks at its note.
#include <corobook/coroutine.hpp>
#include <corobook/local.hpp>

#include <cstdio>
#include <string>

namespace {

thread_local std::string user_of_thread;
corobook::Local<std::string> user_of_coroutine;

void handle_request(const char* user) {
  user_of_thread = user;
  *user_of_coroutine = user;
  corobook::Coroutine::suspend();
  std::printf("serving %-5s  thread_local says %-5s  Local says %s\n", user, user_of_thread.c_str(),
              user_of_coroutine->c_str());
}

}  // namespace

int main() {
  corobook::Coroutine first([] { handle_request("guest"); });
  corobook::Coroutine second([] { handle_request("admin"); });
  for (int round = 0; round < 2; ++round) {
    first.resume();
    second.resume();
  }
}
