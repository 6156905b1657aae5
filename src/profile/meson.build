library_sources += files(
  'calltree.c',
  'change.c',
  'culprits.c',
  'functions.c',
  'merge.c',
  'profile.c',
  'shape.c',
  'summary.c',
  'time_range.c',
  'weight.c',
)
