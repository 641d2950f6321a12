/* The mutator and the check of spirv-fuzz, for C and C++ harnesses. docs/in-process.md says how to
 * build and link the library.
 *
 * Sizes are in bytes, and modules need no alignment. Threads may share a mutator. A function with a
 * `message` leaves a NUL-terminated text there, cut to `message_size`; `message` may be NULL. */

#ifndef SPIRV_FUZZ_H
#define SPIRV_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct SpirvFuzzMutator SpirvFuzzMutator;

/* `options` is NULL or a JSON object, of which every key is optional:
 *
 *   "without": ["Int8", "OpDot"]  features that no new program has and no change adds
 *   "with": ["storage-image"]     features that every new program has
 *   "size": 150                   about how many instructions of a new program compute something
 *   "stage": "compute"            the stage of new programs
 *   "minor-version": 3            new programs are SPIR-V 1.3
 *   "all-features": true          also make what cannot be run, or what plain Vulkan lacks
 *
 * If the options are wrong, the result is NULL and `message` says why. */
SpirvFuzzMutator *spirv_fuzz_mutator_new(const char *options, char *message, size_t message_size);

void spirv_fuzz_mutator_free(SpirvFuzzMutator *mutator);

/* The body of LLVMFuzzerCustomMutator. It replaces the valid module in the first `size` bytes of
 * `data` by a nearby valid one of at most `max_size` bytes, and returns its size. Any other bytes, or
 * none, give a new program. The result is 0 if no module fits. `data` must have room for both sizes. */
size_t spirv_fuzz_mutate(const SpirvFuzzMutator *mutator, uint8_t *data, size_t size,
                         size_t max_size, uint32_t seed);

/* Whether the bytes pass the built-in verifier. libFuzzer starts with inputs that are no modules. */
bool spirv_fuzz_is_module(const void *data, size_t size);

typedef enum SpirvFuzzVerdict {
  /* The output computes what the input does. */
  SPIRV_FUZZ_PASSED = 0,
  /* It computes something else, is undefined where the input is not, or does not end. */
  SPIRV_FUZZ_WRONG = 1,
  /* It breaks a rule of SPIR-V that the built-in verifier knows. */
  SPIRV_FUZZ_INVALID = 2,
  /* Its results could not be checked. This is neither a pass nor a bug. */
  SPIRV_FUZZ_NO_ANSWER = 3
} SpirvFuzzVerdict;

/* Holds a compiler's output to its input, by interpreting both. */
SpirvFuzzVerdict spirv_fuzz_check(const void *input, size_t input_size, const void *output,
                                  size_t output_size, char *message, size_t message_size);

#ifdef __cplusplus
}
#endif

#endif
