library_sources += files(
  'calltree.c',
  'change.c',
  'profile.c',
  'shape.c',
  'summary.c',
  'weight.c',
)
