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
if host_machine.cpu_family() == 'aarch64'
  library_sources += files('aarch64_flow.c')
endif
library_dependencies += dependency('libunwind-generic')
