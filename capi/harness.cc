// A libFuzzer harness that finds wrong code. To use it, put your compiler in the place of `compile`.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "spirv_fuzz.h"

using Words = std::vector<uint32_t>;

// This stands for a compiler. Its bug is to make every right shift a logical one.
static Words compile(Words module) {
  const uint32_t header_words = 5, logical_shift = 194, arithmetic_shift = 195;
  for (size_t at = header_words; at < module.size(); at += module[at] >> 16) {
    if ((module[at] & 0xffff) == arithmetic_shift) module[at] += logical_shift - arithmetic_shift;
  }
  return module;
}

static SpirvFuzzMutator *new_mutator() {
  char message[500];
  SpirvFuzzMutator *mutator =
      spirv_fuzz_mutator_new(std::getenv("MUTATOR_OPTIONS"), message, sizeof message);
  if (!mutator) {
    std::fprintf(stderr, "%s\n", message);
    std::_Exit(2);
  }
  return mutator;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size,
                                          unsigned seed) {
  static SpirvFuzzMutator *mutator = new_mutator();
  // Only a new program brings new features, so every other call starts from nothing.
  return spirv_fuzz_mutate(mutator, data, seed % 2 ? size : 0, max_size, seed);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!spirv_fuzz_is_module(data, size)) return 0;
  Words input(size / 4);
  std::memcpy(input.data(), data, size);
  Words output = compile(input);

  char message[500];
  SpirvFuzzVerdict verdict =
      spirv_fuzz_check(data, size, output.data(), 4 * output.size(), message, sizeof message);
  if (verdict == SPIRV_FUZZ_WRONG || verdict == SPIRV_FUZZ_INVALID) {
    std::fprintf(stderr, "%s\n", message);
    std::abort();
  }
  return 0;
}
