import { randomUUID } from 'node:crypto'
import { fstatSync } from 'node:fs'
import { MAX_FILE_BYTES } from '../../js-shims/generated/constants.js'
import { errorMessage } from '../../js-shims/util/values.js'
import { Conversation } from '../query/conversation.js'
import { MaskedStream } from '../query/masked-stream.js'
import { isEvent, type LooperMessage, type ResultMessage } from '../query/messages.js'
import { oneLine, printable } from '../runtime/progress/format.js'
import { printError } from '../runtime/progress/print-line.js'
import { MAX_COST_OPTION, parseCost } from './attempt.js'
import { type Command, command, EXIT, UsageError, wholeNumber } from './command.js'
import { FORMAT_OPTION, formatOf } from './output-format.js'
import { stopOnSignals } from './signals.js'

/** A program that starts us with a socket for stdin may never write to it or close it. */
const SILENT_STDIN_MS = 3000

export const print: Command = command({
  summary: 'Run one prompt in this directory. What stdin holds goes after it',
  operands: '[PROMPT...]',
  options: {
    print: { type: 'boolean', short: 'p', help: 'Run one prompt' },
    'output-format': FORMAT_OPTION,
    resume: { type: 'string', short: 'r', value: 'SESSION', help: 'Go on with this session' },
    model: { type: 'string', value: 'MODEL', help: 'The model to use' },
    'max-turns': { type: 'string', value: 'N', help: 'The most turns that it may take' },
    'max-cost': { ...MAX_COST_OPTION, help: 'The most that it may spend' },
    yes: { type: 'boolean', short: 'y', help: 'Approve whatever no deny rule forbids' },
    'dangerously-skip-permissions': { type: 'boolean', help: 'Ask nothing. Deny rules still hold' },
  },
  async run(words, { resume, model, yes, 'max-turns': turns, ...flags }): Promise<number> {
    const [format, started, asked] = [formatOf(flags), Date.now(), words.join(' ')]
    if (resume?.trim() === '') throw new UsageError('--resume needs the id of a session')
    const options = {
      model,
      sessionId: resume,
      // Each draft would print all the code so far again.
      includePartialToolInput: true,
      maxTurns: turns === undefined ? undefined : wholeNumber('max-turns', turns, 1, 1_000_000),
      maxCost: parseCost(flags['max-cost']),
      permissionMode: flags['dangerously-skip-permissions'] ? 'bypass' : 'default',
    } as const
    const piped = await readStdin(asked !== '')
    const text = [asked, piped].filter((part) => part.trim()).join('\n\n')
    if (!text) throw new UsageError('-p needs a prompt, as an argument or on stdin')

    const stop = stopOnSignals()
    const conversation = new Conversation(options, { isHeadless: true, approver: yes ? 'yes' : 'nobody' })
    stop.signal.addEventListener('abort', () => void conversation.close())
    conversation.say({ id: randomUUID(), text, isAuthored: asked.trim() !== '' && !piped.includes('@') })
    let result: ResultMessage | undefined
    const failure = (subtype: ResultMessage['subtype'], why: string): ResultMessage => ({
      ...conversation.failure(subtype, why),
      duration_ms: Date.now() - started,
    })
    const stream = new MaskedStream(conversation.secrets)
    const show = (messages: LooperMessage[]): void => {
      for (const message of messages) {
        if (format === 'stream-json') console.log(JSON.stringify(message))
        else report(message)
      }
    }
    try {
      for (let next = await conversation.next(); !next.done; next = await conversation.next()) {
        if (next.value.type === 'result') result = next.value
        else show(stream.push(next.value))
      }
    } catch (error) {
      const isOverCost = (error as { limitReached?: boolean }).limitReached
      result = failure(isOverCost ? 'error_max_cost' : 'error_failed', errorMessage(error))
    }
    show(stream.flush())
    result = conversation.secrets.maskFields(result ?? failure('error_cancelled', 'the turn was cancelled'))

    if (format !== 'text') console.log(JSON.stringify(result, null, format === 'json' ? 2 : 0))
    else if (!result.is_error) console.log(process.stdout.isTTY ? printable(result.result) : result.result)
    for (const { tool_name, tool_input } of result.permission_denials)
      console.error(`denied: ${summary(tool_name, tool_input)}`)
    if (result.warning) printError(printable(`warning: ${result.warning}`))
    if (!result.is_error) return EXIT.done
    printError(printable(`error: ${result.result}`))
    return stop.exitCode ?? (result.subtype.startsWith('error_max_') ? EXIT.limit : EXIT.failed)
  },
})

function summary(
  tool: string,
  { command, file_path, pattern, url, query, description }: Record<string, unknown>,
): string {
  return oneLine(`${tool} ${command ?? file_path ?? pattern ?? url ?? query ?? description ?? ''}`, 200)
}

function report(message: LooperMessage): void {
  if (isEvent(message, 'tool_use')) printError(`▸ ${summary(message.event.tool, message.event.input)}`)
  if (isEvent(message, 'tool_result') && message.event.isError) printError(`  ✗ ${oneLine(message.event.content, 200)}`)
  if (message.type === 'system' && message.subtype === 'api_retry') {
    console.error(
      oneLine(`the API call failed (${message.error}); retry ${message.attempt} of ${message.max_retries}`, 200),
    )
  }
}

/** A shell's pipe is waited for however long it takes, as `npm test | loop-sdk -p …` may be silent for minutes. */
async function readStdin(hasPrompt: boolean): Promise<string> {
  const stats = fstatSync(0)
  if (stats.isCharacterDevice()) return ''
  const [{ stdin }, chunks] = [process, [] as Buffer[]]
  const giveUp = (): void => {
    console.error('warning: nothing came on stdin, so the prompt goes alone. Close stdin to skip this wait')
    stdin.push(null)
  }
  const timer = hasPrompt && stats.isSocket() ? setTimeout(giveUp, SILENT_STDIN_MS) : undefined
  let size = 0
  for await (const chunk of stdin) {
    clearTimeout(timer)
    size += chunk.length
    if (size > MAX_FILE_BYTES) throw new Error(`stdin is larger than the limit of ${MAX_FILE_BYTES >> 20} MiB`)
    chunks.push(chunk)
  }
  clearTimeout(timer)
  return new TextDecoder().decode(Buffer.concat(chunks))
}
