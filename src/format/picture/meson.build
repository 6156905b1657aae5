library_sources += files('html.c', 'svg.c')
