// Generated loops, against what the checker says of them. GENERATED_LOOPS sets how many.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { check, describeLoop, fix, rename, runMock } from '../../pkg-npm/dist/index.js'
import { seeded } from '../kit/random.mjs'

const LOOPS = Number(process.env.GENERATED_LOOPS ?? 150)

function random(seed) {
  const below = seeded(seed)
  return { below, pick: (list) => list[below(list.length)] }
}

/** Every step is named `s<n>x`, which no other word of the file is part of. */
function generate(seed) {
  const { below, pick } = random(seed)
  const [files, workers] = [{}, []]
  let count = 0
  const write = (name, list) =>
    `---\nname: ${name}\nworkdir: .\n---\n${list.map((step) => `\n## ${step.name}\n${fields(step)}`).join('')}`
  const fields = ({ name, ...rest }) =>
    Object.entries(rest)
      .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
      .join('')
  function step(depth, visible, earlier) {
    const name = `s${count++}x`
    const ref = visible.length > 0 ? pick([`{{${pick(visible)}}}`, `{{steps.${pick(visible)}.ok}}`]) : 'start'
    const text = `😀 ${ref}`
    const recovery = pick([{}, {}, { retries: 1 }, { retries: 2, onError: 'skip' }, { onError: 'skip' }])
    const guard = visible.length > 0 && below(6) === 0 ? { if: `steps.${pick(visible)}.ok` } : {}
    const common = { name, ...recovery, ...guard }
    const body = (...more) => steps(depth - 1, [...visible, ...more])
    const kind = below(depth > 0 ? 11 : 5)
    if (kind < 5) workers.push(name)
    if (kind < 2) return { ...common, action: 'claudeCli', prompt: text, ...pick([{}, { expect: { contains: 'ok' } }]) }
    if (kind < 4) {
      const reached = earlier.slice(earlier.findLastIndex((it) => it.steps || it.then || it.loop) + 1)
      const prompts = reached.filter((it) => it.action === 'claudeCli')
      return { ...common, action: 'verify', assert: text, ...(prompts.length && { target: pick(prompts).name }) }
    }
    if (kind === 4) return { ...common, action: 'shell', run: `echo ${text}` }
    if (kind === 5) return { ...common, action: 'parallel', steps: [0, 1].map(() => step(depth - 1, visible, [])) }
    if (kind === 6) return { ...common, action: 'subloop', steps: body() }
    // biome-ignore lint/suspicious/noThenProperty: it is the field's name in a loop
    if (kind === 7) return { ...common, action: 'if', condition: pick(['true', 'false']), then: body(), else: body() }
    if (kind === 8) return { ...common, action: 'while', until: '_index == 1', maxIterations: 3, steps: body() }
    if (kind === 9) {
      const lanes = { concurrency: 1 + below(2), continueOnError: below(2) === 0 }
      return { ...common, action: 'each', items: ['a', 'b', 'c'].slice(below(3)), ...lanes, steps: body() }
    }
    const loop = `${count}.loop`
    files[loop] = write('inner', steps(depth - 1, []))
    return { ...common, action: 'subloop', loop }
  }
  function steps(depth, outer) {
    const [visible, list] = [[...outer], []]
    for (let left = 1 + below(4); left > 0; left--) {
      list.push(step(depth, visible, list))
      if (list.at(-1).action !== 'parallel') visible.push(list.at(-1).name)
    }
    return list
  }
  const text = write('outer', steps(2, []))
  // A step that fails until its last try costs the most.
  const answer = () => ({ sequence: Array.from({ length: 40 }, () => pick(['ok', 'ok', 'bad', { error: 'no' }])) })
  return { text, files, mocks: Object.fromEntries(workers.map((name) => [name, answer()])), below, pick }
}

const seeds = Array.from({ length: LOOPS }, (_, seed) => seed + 1)
const applied = (text, edits) =>
  edits
    .toSorted((a, b) => b.range.start.offset - a.range.start.offset)
    .reduce((all, edit) => all.slice(0, edit.range.start.offset) + edit.text + all.slice(edit.range.end.offset), text)

test('no mock run makes more agent calls than describe allows, and some make just as many', async () => {
  let reached = 0
  for (const seed of seeds) {
    const { text, files, mocks } = generate(seed)
    const most = describeLoop(text, files).maxAgentCalls
    const rejecting = Object.fromEntries(Object.keys(mocks).map((name) => [name, { error: 'no' }]))
    for (const answers of [mocks, rejecting]) {
      const { calls } = await runMock(text, { files, mocks: answers })
      const made = calls.filter((call) => call.action !== 'shell').length
      assert.ok(most !== null && made <= most, `seed ${seed}: ${made} calls, of at most ${most}\n${text}`)
      if (made === most && most > 1) reached++
    }
  }
  assert.ok(reached > 0)
})

test('a renamed loop does what it did', async () => {
  for (const seed of seeds) {
    const { text, files, mocks, pick } = generate(seed)
    const { 0: name, index } = pick([...text.matchAll(/s\d+x/g)])
    const renamed = applied(text, rename(text, index + 1, 'other', { files }))
    assert.equal(renamed, text.replaceAll(name, 'other'), `seed ${seed}`)

    // Lanes may interleave in any order, so the calls are sorted, and a step's answer is its own.
    const trace = async (source, as) => {
      const answers = Object.keys(mocks).map((step) => [step === name ? as : step, `ok ${step.length}`])
      const { status, calls, outputs } = await runMock(source, { files, mocks: Object.fromEntries(answers) })
      const lines = [status, ...calls, ...Object.entries(outputs)].map((it) => JSON.stringify(it))
      return lines.map((line) => line.replaceAll(as, name)).sort()
    }
    assert.deepEqual(await trace(renamed, 'other'), await trace(text, name), `seed ${seed}`)
  }
})

const SLIPS = [
  [/"claudeCli"/g, '"claudecli"'],
  [/^action: "verify"/gm, 'action: verfy'],
  [/^retries:/gm, 'retires:'],
  [/^prompt: .*/gm, 'prompt: Fix issue #12 now'],
  [/^prompt: .*/gm, 'prompt: Do: this 😀'],
  [/^prompt: .*/gm, 'prompt: Do these\n  - one\n  - two'],
  [/^assert: "😀 (.*)"/gm, 'assert: $1 is right'],
  [/\{\{(s\d+x)\}\}/g, '{{ $1 }}'],
  [
    /$/,
    '\n## ask\naction: claudeCli\nprompt: p\n## nap\naction: wait\nms: 1\n## judge\naction: verify\nassert: "{{ask}}"\n',
  ],
  [/^workdir: \./gm, 'workdir: .\ntools: [Raed, Grep]'],
  [/^workdir: \./gm, 'workdir: .\nmode: stict'],
  [/\n/g, '\r\n'],
]

test('a fix removes its diagnostic, and fix() leaves none that has one', () => {
  const codes = new Set()
  for (const seed of seeds) {
    const { text: clean, files, below } = generate(seed)
    const text = SLIPS.reduce((text, [from, to]) => (below(3) === 0 ? text.replace(from, to) : text), clean)
    const found = check(text, { files }).filter((it) => it.file === '')
    const alike = (list, { code, message }) => list.filter((it) => it.code === code && it.message === message).length
    for (const problem of found.filter((it) => it.fix)) {
      codes.add(problem.code)
      const left = check(applied(text, [problem.fix]), { files }).filter((it) => it.file === '')
      const isSame = (it) => it.message === problem.message && it.range.start.line === problem.range.start.line
      assert.ok(alike(left, problem) < alike(found, problem) || !left.some(isSame), `seed ${seed}: ${problem.message}`)
    }
    const mended = fix(text, { files })
    const others = Object.fromEntries(mended.others.map((it) => [it.file, it.text]))
    const fixable = check(mended.text, { files: { ...files, ...others } }).filter((it) => it.fix)
    assert.deepEqual(fixable, [], `seed ${seed}`)
  }
  const wanted = ['changed-text', 'dropped-text', 'invalid-value', 'spaced-ref', 'syntax', 'unknown-action']
  assert.deepEqual([...codes].sort(), [...wanted, 'unknown-field', 'unknown-tool', 'unreachable-reflexion'])
})
