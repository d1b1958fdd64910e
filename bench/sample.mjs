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
