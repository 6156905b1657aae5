version_script = meson.current_source_dir() / 'libscorch.map'
libscorch = shared_library('scorch', 'api.c', 'profile.c', 'recording.c',
  include_directories: public_includes,
  dependencies: core_dependency,
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,--version-script=' + version_script,
  link_depends: version_script,
  version: meson.project_version(),
  install: true,
)

import('pkgconfig').generate(
  name: 'scorch',
  description: 'Record, read and write sampled profiles',
  libraries: ['-L${libdir}', '-lscorch'],
)
