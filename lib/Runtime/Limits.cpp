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
#include <array>
#include <cstdio>
#include <cstdlib>
#include <sched.h>
#include <thread>
#include <unistd.h>
#include <vector>

using namespace dyntensor;

/// Returns nothing if the file cannot be read.
static std::string readFile(const std::string &path) {
  std::FILE *file = std::fopen(path.c_str(), "re");
  if (!file)
    return "";
  std::string text;
  std::array<char, 4096> chunk{};
  while (!std::feof(file) && !std::ferror(file))
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file));
  std::ignore = std::fclose(file);
  return text;
}

static std::vector<std::string> split(const std::string &text, char separator) {
  std::vector<std::string> pieces(1);
  for (char letter : text) {
    if (letter == separator)
      pieces.emplace_back();
    else
      pieces.back() += letter;
  }
  return pieces;
}

static bool isListed(const std::string &name, const std::string &list) {
  return ("," + list + ",").find("," + name + ",") != std::string::npos;
}

/// Returns 0 for anything but a number, such as "max".
static int64_t parseNumber(const std::string &text) {
  return std::strtoll(text.c_str(), nullptr, 10);
}

/// Returns a path of mountinfo with a slash at its end. The file spells a space
/// or a backslash as a backslash and three octal digits.
static std::string decodeFolder(std::string path) {
  for (size_t at = 0; (at = path.find('\\', at)) != std::string::npos; ++at)
    path.replace(at, 4, 1,
                 static_cast<char>(
                     std::strtol(path.substr(at + 1, 3).c_str(), nullptr, 8)));
  return path == "/" ? path : path + "/";
}

namespace {
/// A hierarchy of control groups, of which `folder` shows `group` and all
/// below. Both end in a slash.
struct Mount {
  std::string group;
  std::string folder;
};
} // namespace

/// Returns the mounts that show `group`, in the hierarchy of version 1 that has
/// `controller`, or for none in that of version 2.
static std::vector<Mount> findMounts(const std::string &root,
                                     const std::string &controller,
                                     const std::string &group) {
  std::vector<Mount> mounts;
  // Each line is "id parent device group folder ... - type source options".
  for (const std::string &line :
       split(readFile(root + "/proc/self/mountinfo"), '\n')) {
    if (line.find(controller.empty() ? " - cgroup2 " : " - cgroup ") ==
        std::string::npos)
      continue;
    std::vector<std::string> fields = split(line, ' ');
    if (fields.size() < 5 ||
        (!controller.empty() && !isListed(controller, fields.back())))
      continue;
    Mount mount{decodeFolder(fields[3]), decodeFolder(fields[4])};
    if (group.compare(0, mount.group.size(), mount.group) == 0)
      mounts.push_back(mount);
  }
  // A sandbox may show the usual folder without listing it.
  if (mounts.empty())
    mounts.push_back({"/", "/sys/fs/cgroup/" + controller + "/"});
  return mounts;
}

/// Returns the folders of this process's control groups for `controller`, of
/// either version, and of all groups above them that are mounted.
static std::vector<std::string> getGroups(const std::string &root,
                                          const std::string &controller) {
  std::vector<std::string> folders;
  // Each line is "number:controllers:group", with no controllers in version 2.
  for (const std::string &line :
       split(readFile(root + "/proc/self/cgroup"), '\n')) {
    std::vector<std::string> fields = split(line, ':');
    if (fields.size() < 3 ||
        (!fields[1].empty() && !isListed(controller, fields[1])))
      continue;
    std::string group =
        line.substr(fields[0].size() + fields[1].size() + 2) + "/";
    for (const Mount &mount :
         findMounts(root, fields[1].empty() ? "" : controller, group)) {
      std::string folder = root + mount.folder;
      folders.push_back(folder);
      for (const std::string &name :
           split(group.substr(mount.group.size()), '/'))
        if (!name.empty())
          folders.push_back(folder += name + "/");
    }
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
