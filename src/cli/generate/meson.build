cli_sources += files('completions.c', 'generate.c', 'man.c')
foreach part : ['opening', 'closing']
  cli_sources += custom_target('man_' + part,
    input: part + '.man',
    output: part + '.c',
    command: [embed, 'man_' + part, '@INPUT@'],
    capture: true,
  )
endforeach
