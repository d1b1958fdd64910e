/** @param {number} n */
function section(n) {
  const earlier = n === 0 ? 'the repo' : `{{step-${n - 1}}}`
  return [
    `action: claudeCli\ntools: [Read, Grep]\nretries: 2\nprompt: |\n  Read ${earlier}.\n  List what is wrong, one a line.`,
    `action: verify\nassert: "${earlier} lists real faults"`,
    `action: each\nitems: "${earlier}"\nsteps:\n  - name: fix\n    action: claudeCli\n    prompt: Fix {{item}}`,
  ][n % 3]
}

/**
 * The text of a loop with no problems, in which each step reads the one before.
 * @param {number} count
 */
export function sampleLoop(count) {
  const steps = Array.from({ length: count }, (_, n) => `## step-${n}\n${section(n)}`)
  return `---\nname: sample\n---\n${steps.join('\n\n')}\n`
}

/**
 * A loop that is mostly prose, as hand-written ones are. Nothing was tuned on it.
 * @param {number} count
 */
export function proseLoop(count) {
  const paragraph =
    '  Read the module and its tests, and list what a new maintainer would get wrong. Quote file and line.\n'
  const step = (/** @type {number} */ n) =>
    `## part-${n}\n\naction: claudeCli\nprompt: |\n${paragraph.repeat(6)}${n > 0 ? `  Earlier: {{part-${n - 1}}}\n` : ''}`
  return `---\nname: prose\ntools: [Read, Grep]\n---\n\n${Array.from({ length: count }, (_, n) => step(n)).join('\n')}`
}
