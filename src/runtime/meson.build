library_sources += files('runtimes.c')
