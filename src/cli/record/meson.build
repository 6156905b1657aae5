cli_sources += files(
  'closing.c',
  'event_flags.c',
  'interrupts.c',
  'progress.c',
  'record.c',
  'request.c',
  'session.c',
)
