library_sources += files(
  'address_space.c',
  'cgroup.c',
  'image.c',
  'mapped_file.c',
  'process.c',
  'procfs.c',
)
