/* Notes and errors about -e heap. */
#include "note/note.h"

NOTE_KIND(NOTE_HEAP_TOTALS, "{allocated} allocated<, and {in_use} of it still in use at the end>",
          "<{in_use:if}save a .pb.gz, and read it with -e inuse_space to see where>")
NOTE_KIND(NOTE_HEAP_UNSAMPLED, "no allocation was sampled: there is one sample in {interval}",
          "lower -c")
NOTE_KIND(NOTE_HEAP_THINNED,
          "to keep within the budget, samples were thinned to as few as one in {interval}; totals "
          "and shares stay unbiased",
          NULL)
NOTE_KIND(NOTE_HEAP_RECORDS_LOST,
          "records were lost, so the totals may be too low, and freed memory may show as in use",
          "<{by_period:if}raise -c>")
NOTE_KIND(NOTE_HEAP_BLOCKS_UNFOLLOWED,
          "some sampled blocks could not be followed, so what is in use may be too low",
          "<{for_room:if}{by_period:if}raise -c>")
NOTE_KIND(NOTE_HEAP_PROBES_SLOW_TARGET,
          "probes trapped {rate} allocations a second, which slows the target badly",
          "<{follows_frees:if}pass --no-inuse, or >launch a dynamically linked build under scorch")

/* What cannot be known. */
NOTE_KIND(NOTE_HEAP_IN_USE_UNKNOWN,
          "what is in use of {runtime}'s heap cannot be known from outside, so "
          "<{has_native:if}inuse_space has native memory only|there is no inuse_space>",
          NULL)
NOTE_KIND(NOTE_HEAP_RUNTIME_UNSEEN,
          "{runtime}'s objects are not in this graph, but only the native memory of its runtime",
          "-e page-faults shows their growth")
NOTE_KIND(NOTE_HEAP_PYTHON_BY_ARENAS,
          "Python's small objects show at most as the arenas that it maps for them, so short-lived "
          "ones are missing",
          "launch CPython 3.10 to 3.14 under scorch, outside its development mode")
NOTE_KIND(NOTE_HEAP_FILE_UNPROBED,
          "the allocations of {path} are missing, as <{needs_root:if}probes need root|it was "
          "loaded too late for probes>",
          "<{as_root:if}attach with -p once it runs|run scorch with sudo>")
NOTE_KIND(NOTE_HEAP_JVM_WITHOUT_SYMBOLS, "Java's objects are missing, as {path} has no symbols",
          "install the JDK's debug package")
NOTE_KIND(NOTE_HEAP_GO_UNSUPPORTED, "Go's objects are missing, as {path} is not of Go 1.19 to 1.26",
          NULL)
NOTE_KIND(NOTE_HEAP_GO_STOPPED,
          "Go's objects are missing, as the program has turned its own heap sampling off",
          "pass -c 512K, and scorch samples by itself")
NOTE_KIND(NOTE_HEAP_OTHER_NAMES, "{path} calls its allocator as {name}, which is not seen",
          "pass --no-preload")
NOTE_KIND(NOTE_HEAP_PROCESS_UNSEEN,
          "the allocations of {name} are missing, as it <{is_dynamic:if}ran without scorch's "
          "library|has no malloc with a symbol>",
          "<{is_dynamic:if}keep LD_PRELOAD in its environment, or pass --no-preload|install its "
          "debug package, or try -e page-faults>")
NOTE_KIND(NOTE_HEAP_PROCESS_UNREACHED,
          "the allocations of {name} are missing, as the library in it could not reach scorch",
          "pass --no-preload")
NOTE_KIND(NOTE_HEAP_PROCESS_SANDBOXED,
          "{name} set a seccomp filter that forbids the library's system calls: its later "
          "allocations and its children's are missing, and what it freed later shows as in use",
          "pass --no-preload")

NOTE_KIND(ERROR_HEAP_INTERVAL_TOO_LONG, "-e heap takes an interval of at most 4G", "lower -c")
NOTE_KIND(ERROR_HEAP_NEEDS_BPF,
          "-e heap needs BPF for this target: root, Linux 5.15 with BTF, and a build that has it",
          "try -e alloc or -e page-faults")
NOTE_KIND(ERROR_HEAP_OF_PART,
          "-e heap must see every free of a process, so -t and -C do not go with it",
          "use --by thread")
NOTE_KIND(ERROR_SAMPLED_HEAP_OPTIONS, "--no-preload and --no-inuse go with -e heap", NULL)
