// A project that has the AI SDK's packages, with each provider pointed at the scripted model.

import { mkdirSync, symlinkSync } from 'node:fs'
import { dirname } from 'node:path'
import { fileURLToPath } from 'node:url'
import { loopFile } from './loop-file.mjs'
import { project } from './project.mjs'

/** `AI_SDK=7` runs the same tests on AI SDK 7 and its providers, which need Node 22. */
export const AI_SDK = Number(process.env.AI_SDK ?? 6)

const MODULES = new URL(AI_SDK === 7 ? '../ai7/node_modules/' : '../node_modules/', import.meta.url)
const PEERS = ['ai', '@ai-sdk', 'ai-sdk-provider-claude-code', 'ai-sdk-provider-codex-cli']

/** Takes the options of `project`, and the `peers` to install. `p.step(fields, meta)` runs one agent step. */
export async function agentProject(t, { peers = PEERS, ...options } = {}) {
  const p = await project(t, options)
  for (const name of peers) {
    const link = p.path(`node_modules/${name}`)
    mkdirSync(dirname(link), { recursive: true })
    symlinkSync(fileURLToPath(new URL(name, MODULES)), link)
  }
  const url = `${p.env.ANTHROPIC_BASE_URL}/v1`
  Object.assign(p.env, {
    OPENAI_BASE_URL: url,
    OPENAI_API_KEY: 'dummy',
    OLLAMA_BASE_URL: url,
    OPENAI_COMPATIBLE_BASE_URL: url,
  })
  async function step(fields, meta) {
    p.write('test.loop', loopFile({ step: { action: 'agent', prompt: 'Go', ...fields } }, meta))
    const { code, json, stdout, stderr } = await p.cli('run', 'test.loop', '--json')
    return { code, json, stdout, stderr, output: json.outputs.step, error: json.steps[0].error }
  }
  return { ...p, step }
}
