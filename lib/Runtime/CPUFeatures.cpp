//===- CPUFeatures.cpp ----------------------------------------------------===//
//
// Asks the CPU for its features, without loading LLVM.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Machine.h"

#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

using namespace dyntensor;

namespace {
/// A feature whose instructions LLVM may choose by itself.
struct Feature {
  const char *name;
  bool isPresent;
};

struct Bit {
  const char *name;
  unsigned position;
};
} // namespace

static std::vector<Feature> detectFeatures() {
  std::vector<Feature> features;
  [[maybe_unused]] auto add = [&](uint64_t word,
                                  std::initializer_list<Bit> bits) {
    for (Bit bit : bits)
      features.push_back({bit.name, (word >> bit.position & 1) != 0});
  };
#if defined(__x86_64__)
  struct Leaf {
    unsigned a = 0, b = 0, c = 0, d = 0;
  };
  auto read = [](unsigned number, unsigned part) {
    Leaf leaf;
    __get_cpuid_count(number, part, &leaf.a, &leaf.b, &leaf.c, &leaf.d);
    return leaf;
  };
  Leaf basic = read(1, 0);
  Leaf newer = read(7, 0);
  Leaf newest = newer.a > 0 ? read(7, 1) : Leaf();
  Leaf extended = read(0x80000001, 0);

  // Registers are of use only if the operating system saves them.
  unsigned saved = 0;
  if (basic.c & bit_OSXSAVE)
    __asm__("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  auto ifSaved = [&](unsigned mask) {
    return (saved & mask) == mask ? ~0U : 0;
  };
  unsigned ymm = ifSaved(0x6);
  unsigned zmm = ifSaved(0xE6);

  add(basic.c, {{"sse3", 0},
                {"pclmul", 1},
                {"ssse3", 9},
                {"cx16", 13},
                {"sse4.1", 19},
                {"sse4.2", 20},
                {"movbe", 22},
                {"popcnt", 23}});
  add(basic.c & ymm, {{"fma", 12}, {"avx", 28}, {"f16c", 29}});
  add(newer.b, {{"bmi", 3}, {"bmi2", 8}, {"adx", 19}});
  add(newer.b & ymm, {{"avx2", 5}});
  add(newer.b & zmm, {{"avx512f", 16},
                      {"avx512dq", 17},
                      {"avx512ifma", 21},
                      {"avx512cd", 28},
                      {"avx512bw", 30},
                      {"avx512vl", 31}});
  add(newer.c, {{"gfni", 8}});
  add(newer.c & zmm, {{"avx512vbmi", 1},
                      {"avx512vbmi2", 6},
                      {"avx512vnni", 11},
                      {"avx512bitalg", 12},
                      {"avx512vpopcntdq", 14}});
  add(newer.d & zmm, {{"avx512fp16", 23}});
  add(newest.a & ymm, {{"avxvnni", 4}, {"avxifma", 23}});
  add(newest.a & zmm, {{"avx512bf16", 5}});
  add(newest.d & ymm,
      {{"avxvnniint8", 4}, {"avxneconvert", 5}, {"avxvnniint16", 10}});
  add(newest.d & ifSaved(1U << 19), {{"egpr", 21}});
  add((read(0x24, 0).b & zmm & 0xFF) >= 2, {{"avx10.2", 0}});
  add(extended.c, {{"sahf", 0}, {"lzcnt", 5}, {"sse4a", 6}, {"tbm", 21}});
  add(extended.c & ymm, {{"xop", 11}, {"fma4", 16}});
#elif defined(__aarch64__)
  add(getauxval(AT_HWCAP), {{"neon", 1},
                            {"lse", 8},
                            {"fullfp16", 9},
                            {"rdm", 12},
                            {"complxnum", 14},
                            {"sha3", 17},
                            {"dotprod", 20},
                            {"sve", 22},
                            {"fp16fml", 23}});
  add(getauxval(AT_HWCAP2), {{"sve2", 1},
                             {"fptoint", 8},
                             {"i8mm", 13},
                             {"bf16", 14},
                             {"cssc", 34},
                             {"sve2p1", 36},
                             {"mops", 43}});
#endif
  return features;
}

/// Asks only once, since each question traps in a virtual machine.
static const std::vector<Feature> &getFeatures() {
  static const std::vector<Feature> features = detectFeatures();
  return features;
}

std::string dyntensor::getCPUFeatures() {
  std::string text;
  for (Feature feature : getFeatures())
    if (feature.isPresent)
      text.append(text.empty() ? "+" : ",+").append(feature.name);
  return text;
}

std::string dyntensor::getMissingCPUFeatures(std::string_view features) {
  std::string needed = std::string(features) + ",";
  std::string text;
  for (Feature feature : getFeatures())
    if (!feature.isPresent &&
        needed.find(std::string("+") + feature.name + ",") != std::string::npos)
      text.append(text.empty() ? "" : ", ").append(feature.name);
  return text;
}
