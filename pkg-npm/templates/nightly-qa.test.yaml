# One broken page fails the run, and the others are still looked at.
mocks:
  look: It looks right.
  visit[1]/look: { error: the form is cut off }
  fail: { exitCode: 1 }
expect:
  status: failed
  calls: { open: 3, look: 3 }
  prompts:
    fail: { contains: "/login: the form is cut off" }
