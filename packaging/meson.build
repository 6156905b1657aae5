# What is installed beside the program and the library.
datadir = get_option('datadir')
docdir = datadir / 'doc' / 'scorch'
install_headers('../include/scorch/scorch.h', subdir: 'scorch')
install_data('../LICENSE', install_dir: docdir)
install_subdir('../docs', install_dir: docdir, strip_directory: true)
install_data('daemonset.yaml', install_dir: docdir)
install_data('scorch.service', install_dir: 'lib/systemd/system')

# scorch writes its own man page and completions. A cross build that has no exe_wrapper asks the
# scorch on the PATH.
writer = scorch
if not meson.can_run_host_binaries()
  writer = find_program('scorch', native: true, required: false, version: meson.project_version())
endif
if writer.found()
  foreach kind, path : {
    'man': get_option('mandir') / 'man1/scorch.1',
    'bash': datadir / 'bash-completion/completions/scorch',
    'zsh': datadir / get_option('zsh_completions') / '_scorch',
    'fish': datadir / 'fish/vendor_completions.d/scorch.fish',
  }
    custom_target(kind,
      output: import('fs').name(path),
      command: [writer, '--generate', kind],
      capture: true,
      install: true,
      install_dir: import('fs').parent(path),
    )
  endforeach
else
  warning('no man page or completions: give an exe_wrapper, or put a native scorch on the PATH')
endif
