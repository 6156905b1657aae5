executable('demo', 'demo.c', override_options: ['b_sanitize=none'])
executable('share', 'share.c', include_directories: public_includes, link_with: libscorch)
