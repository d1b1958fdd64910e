// Stage lists to start from.

import type { LoopInput } from '../client/types.js'

function template(
  name: string,
  description: string,
  expression: string,
  stages: [string, string, string][],
): LoopInput {
  return {
    name,
    description,
    trigger: { kind: 'cron', expression },
    maxRuns: 4,
    worktree: { branch: `chore/${name}` },
    createPR: true,
    stages: stages.map(([name, agent, objective]) => ({ name, agent, objective, tokenBudget: 100_000 })),
  }
}

export const TEMPLATES: LoopInput[] = [
  template('nightly-qa', 'Runs the tests each night, and proposes one fix', '0 3 * * *', [
    [
      'test',
      'build',
      "Install the project's packages and run its tests. Report each failure and its output. Edit nothing.",
    ],
    [
      'diagnose',
      'plan',
      'Find the cause of each reported failure, and say which you are surest of. If none failed, say so.',
    ],
    ['fix', 'build', 'Fix that one cause, if there is one, and run its tests again. Never weaken or remove a test.'],
  ]),
  template('dependency-sweep', 'Upgrades one outdated package each week', '0 4 * * 1', [
    ['survey', 'build', 'List the outdated direct dependencies, with their current and latest versions. Upgrade none.'],
    [
      'choose',
      'plan',
      'Pick the one whose upgrade is least likely to break this code, and name the places that use it.',
    ],
    ['upgrade', 'build', 'Upgrade only that package and run the tests. If they fail, undo the upgrade and say why.'],
  ]),
  template('docs-audit', 'Corrects docs that no longer match the code, each week', '0 5 * * 1', [
    ['compare', 'plan', 'List statements in the docs that the code contradicts, each with the file and line of both.'],
    ['correct', 'build', 'Correct those statements in the docs. Leave the code and the rest of the wording alone.'],
  ]),
]
