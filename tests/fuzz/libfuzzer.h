/* What libFuzzer calls, and the one function that it offers. */
#ifndef TN_TESTS_FUZZ_LIBFUZZER_H
#define TN_TESTS_FUZZ_LIBFUZZER_H

#include <stddef.h>
#include <stdint.h>

#include <tenon/status.h>

TN_API int LLVMFuzzerInitialize(int *argc, char ***argv);
TN_API int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
TN_API size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

#endif
