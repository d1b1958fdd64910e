mocks:
  update: changed 4 packages
  test:
    sequence:
      - { output: "TypeError: parse is not a function", exitCode: 1 }
      - all passed
  adapt: I now import parse by name.
expect:
  calls: { update: 1, test: 2, adapt: 1 }
  prompts:
    adapt: { contains: parse is not a function }
