// Defines a nightly loop on a running `loop-sdk serve`, and tries it once before the schedule takes over.

import { createClient } from 'loop-sdk/client'

const client = createClient({ baseUrl: 'http://127.0.0.1:4096', directory: process.cwd() })

const { data: loop, error } = await client.loop.upsert({
  name: 'nightly-qa',
  trigger: { kind: 'cron', expression: '0 3 * * *' },
  maxRuns: 7,
  worktree: { branch: 'chore/nightly-qa' },
  createPR: true,
  enabled: false,
  stages: [
    { name: 'test', agent: 'build', objective: 'Run the tests and report what fails. Edit nothing.' },
    { name: 'diagnose', agent: 'plan', objective: 'Find the cause of each failure.', tokenBudget: 50_000 },
    { name: 'fix', agent: 'build', objective: 'Fix the one cause that you are surest of.', tokenBudget: 100_000 },
  ],
})
if (error) throw new Error(error.data.message)

await client.loop.run({ id: loop.id })
console.log('It is running once. If you like the result, resume its schedule in the dashboard.')
