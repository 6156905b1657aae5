foreach source : run_command('find', '.', '-name', 'fuzz_*.c', check: true).stdout().split()
  executable(import('fs').stem(source), source,
    dependencies: core_dependency,
    link_args: '-fsanitize=fuzzer',
  )
endforeach
