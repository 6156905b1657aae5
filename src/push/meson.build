# libcurl is loaded on request, so only its header is needed here.
has_push = cc.has_header('curl/curl.h', required: get_option('push'))
library_dependencies += declare_dependency(compile_args: '-DSCORCH_PUSH=@0@'.format(has_push.to_int()))
if has_push
  library_dependencies += cc.find_library('dl', required: false)
endif
library_sources += files('credentials.c', 'http.c', 'pusher.c', 'pyroscope.c', 'spool.c')
library_sources += custom_target('push.pb-c',
  input: 'push.proto',
  output: ['push.pb-c.c', 'push.pb-c.h'],
  command: [
    find_program('protoc-c'),
    '--proto_path=' + meson.current_source_dir() / '..',
    '--c_out=' + meson.current_build_dir() / '..',
    meson.current_source_dir() / '..' / 'push' / 'push.proto',
  ],
)
