library_sources += files('runtimes.c')
subdir('cpython')
