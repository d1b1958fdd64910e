// A real run as a test file.

import { writeFileSync } from 'node:fs'
import { dirname, relative, resolve } from 'node:path'
import { checkNewFile } from '../../js-shims/fs/files.js'
import type { LoopSource } from '../../js-shims/generated/engine.js'
import { Recorder } from '../../js-shims/mock/recorder.js'
import type { Vars } from '../../js-shims/run/scope.js'
import type { Secrets } from '../../js-shims/secrets/secrets.js'
import { toJson, toText } from '../../js-shims/util/values.js'
import { toYaml } from '../language/yaml.js'
import type { TestFile } from '../testing/test-file.js'
import type { RunLog } from './run.js'

export class Recording {
  readonly recorder = new Recorder()
  readonly #file: string
  readonly #source: LoopSource

  constructor(file: string, source: LoopSource) {
    checkNewFile(file)
    this.#file = resolve(file)
    this.#source = source
  }

  /** Each secret is masked alike in the vars, the answers and the expectations, so a replay agrees with itself. */
  save(vars: Vars, { status, outputs }: RunLog, secrets: Secrets): void {
    if (status !== 'completed' && status !== 'failed') throw new Error(`the run is ${status}`)
    const byPath = new Map<string, { answers: unknown[]; texts: string[] }>()
    for (const exchange of this.recorder.exchanges) {
      const [call, answer] = [secrets.maskFields(exchange.call), secrets.maskValue(exchange.answer)]
      const step = byPath.get(call.path) ?? { answers: [], texts: [] }
      byPath.set(call.path, step)
      step.answers.push(Object.keys(answer).length === 1 && typeof answer.output === 'string' ? answer.output : answer)
      step.texts.push(call.text)
    }
    const steps = [...byPath]
    const actions = this.#source.customActions.filter((name) => name !== 'approve')
    const test: TestFile = {
      loop: relative(dirname(this.#file), this.#source.path),
      ...(actions.length > 0 && { actions }),
      vars: secrets.maskValue(vars),
      mocks: Object.fromEntries(
        steps.map(([path, { answers }]) => [path, answers.length > 1 ? { sequence: answers } : answers[0]]),
      ),
      expect: {
        status,
        prompts: Object.fromEntries(steps.map(([path, { texts }]) => [path, texts])),
        outputs: Object.fromEntries(
          Object.entries(outputs).map(([name, output]) => [name, toText(secrets.maskValue(output))]),
        ),
      },
    }
    writeFileSync(this.#file, toYaml(JSON.parse(toJson(test))), { flag: 'wx' })
  }
}
