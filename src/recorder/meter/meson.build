library_sources += files('cpu.c', 'meters.c')
