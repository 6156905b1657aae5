# The libraries that -e gpu and -e heap have a command load. They are part of scorch as bytes.
common_sources = files(
  '../runtime/cpython/lines.c',
  '../runtime/cpython/versions.c',
  'channel.c',
  'python.c',
  'stack_copy.c',
)
# The last two keep calls to the names that every C library has.
common_arguments = ['-fno-sanitize=all', '-fno-lto', '-fasynchronous-unwind-tables',
  '-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS']
# Otherwise, atomics on aarch64 call a function that musl may lack.
common_arguments += cc.get_supported_arguments('-mno-outline-atomics')
# Linked with no C library, each takes whichever the program has, however old. Its callbacks must
# outlive a loader that is unloaded.
link_library = cc.cmd_array() + ['-shared', '-nostdlib', '-s', '-Wl,-z,nodelete,--eh-frame-hdr',
  '-Wl,--whole-archive', '@INPUT0@', '-Wl,--no-whole-archive', '-lgcc', '-o', '@OUTPUT@']
embed_library = find_program('embed')

injected_sources = common_sources + files('launches.c')
injected_arguments = common_arguments
interfaces = []

if cc.has_header('CL/cl_layer.h', required: get_option('opencl'))
  injected_sources += files('opencl.c', 'opencl_queues.c')
  interfaces += 'OpenCL'
endif

toolkit = get_option('toolkit')
cuda_headers = ['-isystem', toolkit / 'include', '-isystem', toolkit / 'extras/CUPTI/include']
if cc.has_header_symbol('cupti.h', 'cuptiActivityRegisterTimestampCallback', args: cuda_headers,
    required: get_option('cuda')) and cc.has_type('CUpti_ActivityKernel9',
    prefix: '#include <cupti.h>', args: cuda_headers)
  injected_sources += files('cuda.c', 'cupti_library.c')
  injected_arguments += cuda_headers + '-DCUDA_TOOLKIT="@0@"'.format(toolkit)
  interfaces += 'CUDA'
endif

injected_objects = static_library('injected', injected_sources,
  c_args: injected_arguments,
  include_directories: includes,
  dependencies: hashing,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
injected_library = custom_target('libscorch-injected.so',
  input: injected_objects,
  output: 'libscorch-injected.so',
  command: link_library,
)
library_sources += custom_target('injected_library.c',
  input: injected_library,
  output: 'injected_library.c',
  command: [embed_library, '@INPUT@', 'injected', ' and '.join(interfaces)],
  capture: true,
)

heap_objects = static_library('heap',
  common_sources + files('heap/entries.c', 'heap/followed.c', 'heap/next.c', 'heap/pymalloc.c',
    'heap/sampler.c', 'heap/sandbox.c'),
  c_args: common_arguments + ['-O2', '-ftls-model=initial-exec', '-fno-builtin'],
  include_directories: includes,
  dependencies: hashing,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
# Before glibc 2.34, dlsym and mutexes are in libraries that not every program has. Empty stand-ins
# make ours ask for them. musl takes both names for its own.
stand_ins = []
foreach name : ['libdl.so.2', 'libpthread.so.0']
  stand_ins += custom_target(name + '.stand-in',
    output: name + '.stand-in',
    command: cc.cmd_array() + ['-shared', '-nostdlib', '-Wl,-soname,' + name, '-xc', '/dev/null',
      '-o', '@OUTPUT@'],
  )
endforeach
heap_library = custom_target('libscorch-heap.so',
  input: [heap_objects, stand_ins],
  output: 'libscorch-heap.so',
  command: link_library + ['-Wl,-z,now,-z,separate-code,--hash-style=both,--no-as-needed', '@INPUT1@',
    '@INPUT2@'],
)
library_sources += custom_target('heap_library.c',
  input: heap_library,
  output: 'heap_library.c',
  command: [embed_library, '@INPUT@', 'heap'],
  capture: true,
)
