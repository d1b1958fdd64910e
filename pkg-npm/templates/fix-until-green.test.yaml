# The tests fail once, Claude is shown why, and then they pass.
mocks:
  install: added 12 packages
  test:
    sequence:
      - { output: "not ok 1 - adds", exitCode: 1 }
      - "ok 1 - adds"
  fix: I corrected the sign in add().
expect:
  calls: { test: 2, fix: 1 }
  prompts:
    fix: { contains: "not ok 1 - adds" }
