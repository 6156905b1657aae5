library_sources += files(
  'call_check.c',
  'chain.c',
  'expression.c',
  'join.c',
  'rules.c',
  'stack.c',
  'walk.c',
  host_machine.cpu_family() + '.c',
)
library_dependencies += dependency('libunwind-generic')
