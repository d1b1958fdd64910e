import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

export const directory = mkdtempSync(join(tmpdir(), 'loop-bench-'))
process.on('exit', () => rmSync(directory, { recursive: true, force: true }))

/**
 * Writes a loop file, and gives its path.
 * @param {string} name
 * @param {string} steps
 */
export function loopFile(name, steps) {
  const path = join(directory, `${name}.loop`)
  writeFileSync(path, `---\nname: ${name}\n---\n${steps}\n`)
  return path
}

/** @param {number[]} numbers */
export function median(numbers) {
  return numbers.toSorted((a, b) => a - b)[numbers.length >> 1] ?? Number.NaN
}

/**
 * The median time of `work` in microseconds per unit, after as many rounds of warming up.
 * @param {number} units
 * @param {number} rounds
 * @param {() => unknown} work
 */
export async function microseconds(units, rounds, work) {
  const times = []
  for (let round = 0; round < rounds * 2; round++) {
    const start = performance.now()
    await work()
    times.push(((performance.now() - start) * 1000) / units)
  }
  return median(times.slice(rounds))
}

/**
 * As `microseconds` for each of `works`. They take turns, so that a busy spell of the machine slows them alike.
 * @param {number} units
 * @param {number} rounds
 * @param {(() => unknown)[]} works
 */
export function inTurns(units, rounds, works) {
  const times = Array.from({ length: rounds * 2 }, () =>
    works.map((work) => {
      const start = performance.now()
      work()
      return ((performance.now() - start) * 1000) / units
    }),
  )
  return works.map((_, index) => median(times.slice(rounds).map((round) => round[index] ?? 0)))
}

/** @param {{ status: string, steps: unknown[] }} log */
export function completed(log) {
  if (log.status !== 'completed') throw new Error(`the run is ${log.status}: ${JSON.stringify(log.steps.at(-1))}`)
}

/**
 * Prints a row. `most` is the highest ratio that meets the target.
 * @param {{ work: string, unit: string, ours: number, against: string, theirs: number, most?: number }} row
 */
export function report({ work, unit, ours, against, theirs, most }) {
  const round = (/** @type {number} */ number) => Number(number.toPrecision(3))
  const target = most === undefined ? ['', ''] : [`≤ ${round(most)} ×`, ours / theirs <= most ? 'met' : '**missed**']
  const cells = [work, `${round(ours)} ${unit}`, `${round(theirs)} ${unit}, ${against}`, `${round(ours / theirs)} ×`]
  console.log(`| ${[...cells, ...target].join(' | ')} |`)
}

/** @type {(() => unknown)[]} */
const cleanUps = []

/** Stands in for a test, for the test kit's projects. */
export const whileBenching = {
  after: (/** @type {() => unknown} */ cleanUp) => cleanUps.push(cleanUp),
  end: () => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())),
}
