#include <course/check.hpp>

#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <string_view>

namespace course {
namespace {

using Line = std::array<char, 200>;

// record.py reads this layout.
struct Record {
  std::uint32_t properties;
  std::uint32_t passed;
  std::atomic<std::uint32_t> steps;
  std::atomic<std::uint32_t> failed;
  std::array<char, 4000> failure;
  Line scenario;
  std::array<Line, 16> names;
  std::array<Line, 16> latest_steps;  // A ring.
};

Record* record = nullptr;
bool by_hand = false;

std::uint64_t operations = 0;
std::uint64_t operation_limit = 0;  // Zero while nothing is counted.
const char* counted = "";

Record* map_record(const char* path) {
  const int file = path != nullptr ? ::open(path, O_RDWR | O_CREAT | O_TRUNC, 0600) : -1;
  if (path != nullptr && ::ftruncate(file, sizeof(Record)) != 0) return nullptr;
  void* memory = ::mmap(nullptr, sizeof(Record), PROT_READ | PROT_WRITE,
                        path != nullptr ? MAP_SHARED : MAP_SHARED | MAP_ANONYMOUS, file, 0);
  return memory != MAP_FAILED ? static_cast<Record*>(memory) : nullptr;
}

[[noreturn]] void fail_with(const char* format, std::va_list arguments) {
  while (record->failed.exchange(1) != 0) ::pause();  // Another thread is saying why.
  std::vsnprintf(record->failure.data(), record->failure.size(), format, arguments);
  if (by_hand) std::printf("broken: %s\n", record->failure.data());
  std::fflush(stdout);
  if (by_hand) std::abort();  // A debugger stops here, with the calls that led to it.
  ::_exit(1);
}

// How often each of the other threads has been switched out, or nothing if one of them can run.
std::string sleepers() {
  std::string counts = "asleep";
  DIR* threads = ::opendir("/proc/self/task");
  if (threads == nullptr) fail("this check needs /proc");
  while (const dirent* entry = ::readdir(threads)) {
    if (entry->d_name[0] == '.' || std::to_string(::gettid()) == entry->d_name) continue;
    std::array<char, 8192> text{};
    const std::string path = std::string("/proc/self/task/") + entry->d_name + "/status";
    const int file = ::open(path.c_str(), O_RDONLY);
    const bool read = ::read(file, text.data(), text.size() - 1) > 0;
    ::close(file);
    const std::string_view status = text.data();
    if (!read || status.find("State:\tS") == std::string_view::npos) {
      counts.clear();
      break;
    }
    const std::size_t switches = status.find("voluntary_ctxt_switches");
    counts.append(entry->d_name).append(status.substr(std::min(switches, status.size())));
  }
  ::closedir(threads);
  return counts;
}

}  // namespace

int check(int argc, char** argv, std::initializer_list<Property> properties) {
  by_hand = argc < 2;
  record = map_record(by_hand ? nullptr : argv[1]);
  if (record == nullptr) {
    std::perror("cannot make the checker's record");
    return 2;
  }
  for (const Property& property : properties) {
    std::snprintf(record->names.at(record->properties++).data(), sizeof(Line), "%s", property.name);
  }
  for (const Property& property : properties) {
    if (by_hand) std::printf("checking that %s\n", property.name);
    record->steps = 0;
    record->scenario[0] = '\0';
    try {
      property.test();
    } catch (const std::exception& error) {
      fail("an exception got out: %s", error.what());
    } catch (...) {
      fail("an exception got out that is no std::exception, such as Cancelled");
    }
    ++record->passed;
  }
  return 0;
}

void step(const char* format, ...) {
  Line& line = record->latest_steps[record->steps++ % record->latest_steps.size()];
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(line.data(), line.size(), format, arguments);
  va_end(arguments);
}

void scenario(const char* format, ...) {
  record->steps = 0;
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(record->scenario.data(), record->scenario.size(), format, arguments);
  va_end(arguments);
}

void fail(const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  fail_with(format, arguments);
}

void require(bool holds, const char* format, ...) {
  if (holds) return;
  std::va_list arguments;
  va_start(arguments, format);
  fail_with(format, arguments);
}

std::uint64_t Random::next() {
  std::uint64_t bits = state_ += 0x9e37'79b9'7f4a'7c15;
  for (const auto& [shift, factor] :
       {std::pair{30, 0xbf58'476d'1ce4'e5b9}, std::pair{27, 0x94d0'49bb'1331'11eb}}) {
    bits = (bits ^ (bits >> shift)) * factor;
  }
  return bits ^ (bits >> 31);
}

std::uint64_t count_operations(const char* what, std::uint64_t most,
                               const std::function<void()>& action) {
  counted = what;
  operations = 0;
  operation_limit = most;
  action();
  operation_limit = 0;
  require(operations > 0, "nothing was counted: the exercise lacks -fsanitize-coverage=trace-pc");
  return operations;
}

std::ptrdiff_t heap_bytes() {
  const auto heap = ::mallinfo2();
  return static_cast<std::ptrdiff_t>(heap.uordblks + heap.hblkhd);
}

// Two equal looks at sleeping threads prove that none ran in between, however busy the machine is.
// The pause only keeps a thread that naps and tries again from being taken for one that is stuck.
bool comes_true(const std::function<bool()>& condition) {
  constexpr int looks = 20;
  std::string before;
  for (int same = 0; same < looks;) {
    if (condition()) return true;
    ::usleep(1000);
    std::string now = sleepers();
    same = !now.empty() && now == before ? same + 1 : 0;
    before = std::move(now);
  }
  return condition();
}

void settle() {
  comes_true([] { return false; });
}

int signal_from(const std::function<void()>& body) {
  std::fflush(stdout);
  std::array<int, 2> finished{};
  require(::pipe2(finished.data(), O_NONBLOCK) == 0, "the checker cannot make a pipe");
  const pid_t child = ::fork();
  require(child >= 0, "the checker cannot start a process");
  char mark = 0;
  if (child == 0) {
    try {
      body();
    } catch (const std::exception& error) {
      fail("an exception got out: %s", error.what());
    }
    ::_exit(::write(finished[1], &mark, 1) == 1 ? 0 : 1);
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (record->failed != 0) ::_exit(1);
  require(WIFSIGNALED(status) || ::read(finished[0], &mark, 1) == 1,
          "the program exited before the check had ended");
  for (const int end : finished) ::close(end);
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

}  // namespace course

// The compiler calls this at the start of every basic block.
extern "C" void __sanitizer_cov_trace_pc() {
  using namespace course;
  if (operation_limit == 0 || ++operations <= operation_limit) return;
  operation_limit = 0;
  fail("%s ran more than %llu basic blocks", counted,
       static_cast<unsigned long long>(operations - 1));
}
