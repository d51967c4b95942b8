/* Stands in for libFuzzer: runs the target once on each file that is named. */
#include "base/file.h"
#include "libfuzzer.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room)
{
    return size;
}

int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    tn_arena *arena = tn_arena_new(NULL);
    tn_status status = TN_OK;
    for (int i = 1; i < argc && status == TN_OK; i++) {
        tn_bytes input;
        fprintf(stderr, "%s\n", argv[i]);
        status = tn_map_file(arena, argv[i], &input);
        if (status == TN_OK)
            LLVMFuzzerTestOneInput(input.data, input.size);
    }
    tn_arena_free(arena);
    return status != TN_OK;
}
