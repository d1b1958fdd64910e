vars: { base: develop }
mocks:
  diff: "+  return a - b"
  review: "add.js:2 subtracts."
expect:
  prompts:
    diff: { contains: develop }
    review: { contains: "return a - b" }
  outputs:
    review: "add.js:2 subtracts."
