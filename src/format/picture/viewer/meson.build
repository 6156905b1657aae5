embed = find_program('embed')
foreach name, inputs : {
  'svg_style': ['svg.css'],
  'svg_script': ['packed.js', 'text.js', 'svg.js'],
}
  library_sources += custom_target(name,
    input: inputs,
    output: name + '.c',
    command: [embed, name, '@INPUT@'],
    capture: true,
  )
endforeach
