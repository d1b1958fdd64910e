// What `-p` adds to the real `claude` on a scripted model, and decoding a streamed file write.

import { ToolCalls } from '../../pkg-npm/dist/query.js'
import { project } from '../../tests/kit/index.mjs'
import { inTurns, median, report, whileBenching } from '../measure.mjs'

const p = await project(whileBenching, { replies: 'Hello' })
const commands = [() => p.exec('node', ['-e', '']), () => p.exec('claude', ['-p', 'Hi']), () => p.cli('-p', 'Hi')]
const times = commands.map(() => /** @type {number[]} */ ([]))
for (let round = 0; round < 31; round++) {
  for (const [index, command] of commands.entries()) {
    const start = performance.now()
    const { code, stderr } = await command()
    if (code !== 0) throw new Error(stderr)
    times[index]?.push(performance.now() - start)
  }
}
await whileBenching.end()
const [theirs = 0, bare = 0, whole = 0] = times.map(median)
const work = `What \`-p\` adds to the ${Math.round(bare)} ms of \`claude -p\``
report({ work, unit: 'ms', ours: whole - bare, against: 'an empty Node script', theirs, most: 1.5 })

/** Nanoseconds a byte, in pieces of 16 as a model sends them. */
function decoding(/** @type {number} */ bytes) {
  const content = 'if (a) {\n\tsay("é 😀")\n}\n'.repeat(bytes / 28)
  const json = JSON.stringify({ file_path: 'a.js', content })
  const [time = 0] = inTurns(bytes / 1000, 2, [
    () => {
      const tools = new ToolCalls()
      for (let at = 0; at < json.length; at += 16) {
        const event = { type: 'tool_input_delta', id: '1', tool: 'Write', partial_json: json.slice(at, at + 16) }
        tools.push({ type: 'event', event })
      }
      if (tools.get('1').input.contents !== content) throw new Error('the code differs')
    },
  ])
  return time
}
const small = { theirs: decoding(500_000), against: 'of 0.5 MB' }
report({ work: 'Decode a byte of a streamed 5 MB write', unit: 'ns', ours: decoding(5_000_000), ...small, most: 1.5 })
