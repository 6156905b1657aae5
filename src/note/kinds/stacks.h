/* Notes about stacks that do not reach their root. */
#include "note/kinds/remedies.h"
#include "note/note.h"

/* {binary} has the outermost frame that was found. */
NOTE_KIND(NOTE_CUT_BY_LBR,
          "{binary} has callers beyond the processor's 16 or 32 branch records" SHARE,
          "leave out --call-graph")
NOTE_KIND(NOTE_CUT_BY_FRAME_POINTERS, "{binary} is where the frame pointers end" SHARE,
          "leave out --call-graph")
NOTE_KIND(NOTE_CUT_WITHOUT_FILE, "{binary} cannot be unwound without its file" SHARE,
          UNLESS_ROOT("run scorch with sudo", "record while the file is still there"))
NOTE_KIND(NOTE_CUT_UNREADABLE, "{binary} had no readable stack, as during an exec or an exit" SHARE,
          "nothing can bring those callers back")
NOTE_KIND(NOTE_CUT_ON_GO_SYSTEM_STACK,
          "{binary} ran on Go's system stack, with no link back to the goroutine" SHARE,
          UNLESS_ROOT("run scorch with sudo",
                      "Linux 5.15 with BTF lets scorch copy both stacks, as its budget allows"))
NOTE_KIND(
    NOTE_CUT_AT_SIGNAL_STACK,
    "{binary} was interrupted by a handler on a stack of its own, which alone was copied" SHARE,
    "build it with frame pointers<{as_root:if}|, or run scorch with sudo>")
NOTE_KIND(NOTE_CUT_AT_UNKNOWN_CODE, "{binary} leads to a return address in no known code" SHARE,
          CAUSE_UNKNOWN "; a coroutine's stack can end so, and so can one with wrong CFI")
NOTE_KIND(NOTE_CUT_UNCONFIRMED, "{binary} was being replaced or unwound, or its VM had ended" SHARE,
          "those callers cannot be known")
NOTE_KIND(NOTE_CUT_IN_VIRTUAL_THREAD,
          "{binary} runs in virtual threads, whose outer frames are on the heap" SHARE,
          "<{as_root:if}scorch copies those on x86-64, from JDK 21 and Linux 5.15, but not under "
          "ZGC or Shenandoah|run scorch with sudo>")
NOTE_KIND(NOTE_CUT_IN_UNREAD_RUNTIME,
          "stacks end in the JIT code of a runtime that scorch cannot read" SHARE, NULL)
NOTE_KIND(
    NOTE_CUT_IN_JIT_CODE, "{binary} has no frame pointers, which cuts stacks" SHARE,
    "<{partly_named:if}have its runtime keep them|if a JIT compiler wrote it, have that keep them>")
NOTE_KIND(NOTE_CUT_WITHOUT_CFI,
          "{binary} has code with neither CFI nor frame pointers, which cuts stacks" SHARE,
          "<{built_without_cfi:if}install its debug package, or build it with "
          "-fasynchronous-unwind-tables|its other code has CFI, so no debug package is likely to "
          "help; assembly needs .cfi directives>")

#define TOO_DEEP                                                                                   \
    "{binary} has stacks beyond the copied memory, whose callers could not be established" SHARE
NOTE_KIND(NOTE_DEEP_WITHOUT_JOINS, TOO_DEEP, "leave out --no-join")
NOTE_KIND(NOTE_DEEP_WITH_CHOSEN_DUMP, TOO_DEEP, "leave out --call-graph")
NOTE_KIND(NOTE_DEEP_UNPRIVILEGED, TOO_DEEP,
          UNLESS_ROOT("run scorch with sudo, which copies",
                      "CAP_BPF lets scorch copy") " up to 1 MiB")
NOTE_KIND(NOTE_DEEP_ON_OLD_KERNEL, TOO_DEEP, "Linux 5.15 with BTF lets scorch copy up to 1 MiB")
NOTE_KIND(NOTE_DEEP_AT_THIS_EVENT, TOO_DEEP, "no more is copied for this kind of event")
NOTE_KIND(NOTE_DEEP_AT_HIGH_RATE, TOO_DEEP,
          "nothing past 1 MiB is copied<{by_frequency:if}; below that, a lower -F may "
          "help|{by_period:if}; below that, a higher -c may help|, and less when events come fast>")
