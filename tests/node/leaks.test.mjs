import assert from 'node:assert/strict'
import { test } from 'node:test'
import { project } from '../kit/index.mjs'

test("a timeout that never fires leaves nothing in the engine's memory", async (t) => {
  const p = await project(t, {
    files: {
      'a.loop': '---\nname: a\n---\n## act\naction: act\ntimeout: 10m',
      'a.mjs': `
        import { loadLoop } from 'loop-sdk'
        const loop = loadLoop('a.loop', { act: async () => 1 })
        async function heldAfter(runs) {
          for (let run = 0; run < runs; run++) await loop.run({ quiet: true })
          gc()
          await new Promise((resolve) => setTimeout(resolve))
          gc()
          return process.memoryUsage().external
        }
        const before = await heldAfter(100)
        console.log((await heldAfter(4000)) - before)`,
    },
  })
  const { json: grown } = await p.exec('node', ['--expose-gc', 'a.mjs'])
  assert.ok(grown <= 2 ** 17, `it grew by ${grown} bytes`)
})
