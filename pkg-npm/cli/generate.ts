import { writeFileSync } from 'node:fs'
import { checkNewFile } from '../../js-shims/fs/files.js'
import { draftFile } from '../generate/drafts.js'
import { dollars } from '../runtime/progress/format.js'
import { draftStages } from '../server/draft-stages.js'
import { type Command, command, EXIT } from './command.js'
import { stopOnSignals } from './signals.js'

export const generate: Command = command({
  summary: 'Have Claude draft a loop from a description. Nothing is run or scheduled',
  operands: 'DESCRIPTION...',
  options: {
    stages: { type: 'boolean', help: "Draft a stage list for the server's API, as JSON" },
    model: { type: 'string', value: 'MODEL', help: 'The model that drafts it' },
    out: { type: 'string', value: 'FILE', help: 'Write it to this new file instead of stdout' },
  },
  async run(words, { stages, model, out }): Promise<number> {
    if (out !== undefined) checkNewFile(out)
    const stop = stopOnSignals()
    const request = { description: words.join(' '), model, signal: stop.signal, directory: process.cwd() }
    const asJson = async (): ReturnType<typeof draftFile> => {
      const { costUsd, ...definition } = await draftStages(request)
      return { accepted: { text: `${JSON.stringify(definition, null, 2)}\n`, report: '' }, costUsd }
    }
    try {
      const { accepted, costUsd } = await (stages ? asJson() : draftFile(request))
      if (out === undefined) process.stdout.write(accepted.text)
      else writeFileSync(out, accepted.text, { flag: 'wx' })
      console.error(`${accepted.report}The draft cost ${dollars(costUsd)}. Read it before you run it.`)
      return EXIT.done
    } catch (error) {
      if (stop.exitCode) return stop.exitCode
      throw error
    }
  },
})
