library_sources += files('decode.c', 'event.c', 'merge.c', 'ring.c')
