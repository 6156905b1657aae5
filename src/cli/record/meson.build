cli_sources += files(
  'closing.c',
  'interrupts.c',
  'progress.c',
  'record.c',
  'request.c',
  'session.c',
)
