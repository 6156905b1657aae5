/* A libjvm.so that is none. Preloaded, it runs generated code for a moment. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#ifdef ENDLESS_TABLES
static const char *const entry[] = {"nmethod", "_method", (const char *)-8};

const void *gHotSpotVMStructs = entry, *gHotSpotVMTypes = entry;
uint64_t gHotSpotVMStructEntryArrayStride = 0, gHotSpotVMStructEntryFieldNameOffset = 8;
uint64_t gHotSpotVMStructEntryAddressOffset = 16, gHotSpotVMTypeEntrySizeOffset = 16;
#endif

__attribute__((constructor)) static void run_generated_code(void) {
    static const char counts_down[] = "\x48\xff\xcf\x75\xfb\xc3"; /* dec rdi; jnz; ret */
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, counts_down, sizeof(counts_down));
    ((void (*)(uint64_t))code)(1000000000);
}
