//===- Limits.cpp ---------------------------------------------------------===//
//
// Reads the limits that the system sets this process.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Machine.h"
#include "DynTensor/Runtime/ThreadPool.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sched.h>
#include <thread>
#include <unistd.h>
#include <vector>

using namespace dyntensor;

/// Returns the start of a file, or nothing if it cannot be read.
static std::string readFile(const std::string &path) {
  std::FILE *file = std::fopen(path.c_str(), "re");
  if (!file)
    return "";
  std::string text(8192, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  std::ignore = std::fclose(file);
  return text;
}

/// Returns 0 for anything but a number, such as "max".
static int64_t parseNumber(const std::string &text) {
  return std::strtoll(text.c_str(), nullptr, 10);
}

/// Returns the folders of this process's control groups for `controller`, of
/// either version, and of all groups above them.
static std::vector<std::string> getGroups(const std::string &root,
                                          const std::string &controller) {
  std::vector<std::string> folders;
  std::string text = readFile(root + "/proc/self/cgroup");
  // Each line is "number:controllers:path".
  for (size_t begin = 0, end = 0;
       (end = text.find('\n', begin)) != std::string::npos; begin = end + 1) {
    size_t first = text.find(':', begin) + 1;
    size_t second = text.find(':', first);
    if (second > end)
      continue;
    std::string names = "," + text.substr(first, second - first) + ",";
    std::string mount = root + "/sys/fs/cgroup";
    if (names.find("," + controller + ",") != std::string::npos)
      mount += "/" + controller;
    else if (first != second)
      continue;
    std::string path = text.substr(second + 1, end - second - 1) + "/";
    for (size_t slash = 0;
         (slash = path.find('/', slash)) != std::string::npos;)
      folders.push_back(mount + path.substr(0, ++slash));
  }
  return folders;
}

int64_t dyntensor::getDefaultThreadCount(const std::string &root) {
  cpu_set_t allowed;
  int64_t count = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : std::thread::hardware_concurrency();
  for (const std::string &group : getGroups(root, "cpu")) {
    std::string limit = readFile(group + "cpu.max");
    if (limit.empty())
      limit = readFile(group + "cpu.cfs_quota_us") + " " +
              readFile(group + "cpu.cfs_period_us");
    int64_t quota = parseNumber(limit);
    int64_t period = parseNumber(limit.substr(limit.find(' ') + 1));
    if (quota > 0 && period > 0)
      count = std::min(count, (quota + period - 1) / period);
  }
  return std::clamp<int64_t>(count, 1, kMaxThreads);
}

int64_t dyntensor::getDefaultMemoryLimit(const std::string &root) {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const std::string &group : getGroups(root, "memory"))
    for (const char *name : {"memory.max", "memory.limit_in_bytes"})
      if (int64_t limit = parseNumber(readFile(group + name)); limit > 0)
        bytes = std::min(bytes, limit);
  return bytes;
}
