library_sources += files('cpu.c', 'meters.c', 'thread_time.c', 'waiting.c', 'wakeups.c')
