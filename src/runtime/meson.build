library_sources += files('runtimes.c')
subdir('cpython')
library_sources += files('code_map.c', 'jit_name.c', 'map_file.c', 'map_text.c', 'perf_map.c')
