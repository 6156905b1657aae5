library_dependencies += dependency('zlib')
library_sources += files(
  'folded_read.c',
  'folded_write.c',
  'input.c',
  'load.c',
  'save.c',
)
subdir('picture')
