cli_sources = files(
  'collapse.c',
  'draw_flags.c',
  'flags.c',
  'main.c',
  'outputs.c',
  'render.c',
  'shape_flags.c',
)
subdir('record')

scorch = executable('scorch', cli_sources, dependencies: core_dependency, install: true)
