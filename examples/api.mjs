// A loop built in JS, with a retry, parallel work and a loop over items. Run it with `node examples/api.mjs`.

import { each, Loop } from 'loop-sdk'

let tries = 0

const loop = new Loop('word-count')
  .step(
    'fetch',
    (ctx) => {
      if (++tries < 2) throw new Error('the source is busy')
      ctx.set('lines', ['one fish', 'two fish', 'red fish blue fish'])
    },
    { retries: 2, retryDelay: 100 },
  )
  .parallel('measure', {
    words: (ctx) => each(ctx, ctx.get('lines'), ({ vars }) => vars.item.split(' ').length),
    longest: (ctx) => Math.max(...ctx.get('lines').map((line) => line.length)),
  })
  .step('report', (ctx) => ctx.log(`words per line: ${ctx.get('words')}; longest line: ${ctx.get('longest')}`))

const { status } = await loop.run()
process.exitCode = status === 'completed' ? 0 : 1
