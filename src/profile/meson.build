library_sources += files(
  'profile.c',
  'summary.c',
)
