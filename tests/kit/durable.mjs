// For tests that run a loop, stop it and resume it in their own process.

import { project } from './project.mjs'

/** A step function that throws the first `times` times. */
export function failing(times) {
  let left = times
  return () => {
    if (left-- > 0) throw new Error('not yet')
  }
}

/** `step(name, fn)` gives a step function that adds its name to `ran`. */
export async function durable(t) {
  const p = await project(t)
  const file = p.path('run.json')
  const options = { quiet: true, checkpointFile: file }
  const ran = []
  return {
    p,
    file,
    options,
    ran,
    step: (name, fn) => (ctx) => {
      ran.push(name)
      return fn?.(ctx)
    },
    run: (loop, more) => loop.run({ ...options, ...more }),
    resume: (loop, more) => loop.run({ ...options, resumeFrom: file, ...more }),
    document: () => JSON.parse(p.read(file)),
  }
}
