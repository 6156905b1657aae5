library_sources += files('code.c', 'frames.c', 'hotspot.c', 'interpreter.c', 'jvm.c', 'methods.c')
