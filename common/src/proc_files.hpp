/// @file
/// Reading /proc and /sys, where a file may be absent or vanish at any moment.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/types.h>
#include <unistd.h>

#include <array>
#include <string>
#include <vector>

namespace common {

/// The path of a file of process `pid`, or of this process if that is 0.
inline std::string proc_path(pid_t pid, const std::string& name) {
  return "/proc/" + (pid == 0 ? "self" : std::to_string(pid)) + "/" + name;
}

/// The file's contents, or nothing if it can't be read.
inline std::string read_proc_file(const std::string& path) {
  std::string text;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return text;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(file, buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<std::size_t>(size));
  }
  close(file);
  return text;
}

/// The entries of a folder whose names are numbers, such as a process's threads.
inline std::vector<int> numbered_entries(const std::string& path) {
  std::vector<int> numbers;
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return numbers;
  while (const dirent* entry = readdir(folder)) {
    if (entry->d_name[0] != '.') numbers.push_back(std::stoi(entry->d_name));
  }
  closedir(folder);
  return numbers;
}

}  // namespace common
