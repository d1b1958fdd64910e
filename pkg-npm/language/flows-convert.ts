// A flow as the text of a `.loop` file.

import { SKILL_INSTRUCTION, STRICT_DEFAULT_TOOLS, WHILE_ROUNDS } from '../../js-shims/generated/constants.js'
import type { FlowDefinition, FlowStep, ForEachStep, SkillStep } from './flows-types.js'
import { yamlWriter } from './yaml.js'

export interface Converted {
  text: string
  /** Where the loop does not behave as the flow does. */
  notes: string[]
}

type Step = { name: string } & Record<string, unknown>

/** A string, an operator that compares for equality, a word or path, or any other sign. */
const TOKEN = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[=!]=|[\p{L}\p{N}_.-]+|\S/gu
const KEYWORDS = new Set(['true', 'false', 'null', 'not', 'and', 'or', 'contains', 'matches'])

/** Throws for a flow that no loop can stand for. */
export async function convertFlow(flow: FlowDefinition): Promise<Converted> {
  const yaml = await yamlWriter()
  const converter = new Converter(flow)
  const steps = converter.steps(flow.steps, [])
  if (steps.length === 0) throw new Error('the flow has no skill step, so there is nothing to convert')
  const { vars, notes } = converter
  const { name, description } = flow
  const meta = { name, description, workdir: '.', vars: vars.size > 0 ? vars : undefined }
  const sections = steps.map(({ name, ...fields }) => `## ${name}\n${yaml(fields)}`)
  return { text: [`---\n${yaml(meta)}---\n`, ...sections].join('\n'), notes: [...notes] }
}

class Converter {
  readonly vars: Map<string, unknown>
  readonly notes = new Set(['a run in which a skill failed exits 0, as those steps have "onError: skip"'])
  readonly #flow: FlowDefinition
  readonly #declared: Set<string>
  /** In a loop, a step's name is also a ref, so it must differ from every word that the flow reads. */
  readonly #taken: Set<string>
  readonly #counts = new Map<string, number>()

  constructor(flow: FlowDefinition) {
    this.#flow = flow
    this.vars = new Map(Object.entries(flow.variables ?? {}))
    this.#declared = new Set([...this.vars.keys(), 'lastResult'])
    this.#taken = new Set([...this.#declared, 'steps', '_index', '_total', ...wordsRead(flow.steps)])
  }

  /** `bound` holds the names that enclosing `for-each` steps give. A step with nothing in it is left out. */
  steps(steps: FlowStep[] | undefined, bound: string[]): Step[] {
    return (steps ?? []).flatMap((step) => {
      const name = this.#name(step.name)
      const fields = this.#fields(step, bound)
      return fields ? [{ name, ...fields }] : []
    })
  }

  #fields(step: FlowStep, bound: string[]): object | undefined {
    if (step.type === 'skill') return this.#skill(step)
    if (step.type === 'for-each') return this.#each(step, bound)
    const condition = this.#condition(step.condition, bound)
    if (step.type === 'while-loop') {
      const steps = this.steps(step.steps, bound)
      // Reaching the cap fails a loop's `while`, and a flow goes on.
      const maxIterations = step.maxIterations ?? WHILE_ROUNDS
      return steps.length > 0 ? { action: 'while', condition, maxIterations, onError: 'skip', steps } : undefined
    }
    const [yes, no] = [this.steps(step.then, bound), this.steps(step.else, bound)]
    if (yes.length + no.length === 0) return undefined
    const branches = yes.length > 0 ? [yes, no.length > 0 ? no : undefined] : [no]
    return {
      action: 'if',
      condition: yes.length > 0 ? condition : `not (${condition})`,
      ...Object.fromEntries(branches.map((steps, index) => [index === 0 ? 'then' : 'else', steps])),
    }
  }

  #skill({ name, skill, prompt, tool, model, config }: SkillStep): object {
    if ((tool ?? this.#flow.defaultTool) === 'opencode') {
      throw new Error(`step "${name}" runs on opencode, for which a .loop file has no action`)
    }
    if (config) this.notes.add(`the "config" of step "${name}" is left out, as only a skill executor reads it`)
    return {
      action: 'claudeCli',
      model: model ?? this.#flow.defaultModel ?? undefined,
      tools: [...STRICT_DEFAULT_TOOLS, `Skill(${skill})`].join(', '),
      onError: 'skip',
      prompt: SKILL_INSTRUCTION.replace('{}', () => skill) + prompt,
    }
  }

  #each({ name, items, as, steps: body }: ForEachStep, bound: string[]): object | undefined {
    const index = `${as}_index`
    let steps = this.steps(body, [...bound, as, index])
    if (steps.length === 0) return undefined
    if (wordsRead(body).includes(index)) {
      steps = [{ name: this.#name(`${name}-item`), action: 'subloop', vars: { [index]: '{{_index}}' }, steps }]
    }
    const given = this.vars.get(items)
    if (typeof given === 'string' && !bound.includes(items) && !/^\s*\[/.test(given)) {
      const list = given.split(',').map((item) => item.trim())
      this.vars.set(items, list.filter(Boolean))
      this.notes.add(`"${items}" is now a list, also where a prompt or a condition reads it`)
    }
    this.notes.add(`text in "${items}" is no longer split at commas: give a JSON array, or one item a line`)
    return { action: 'each', items: `{{${items}}}`, as, steps }
  }

  /** Spells out what a flow assumes of a word that names no variable. */
  #condition(condition: string, bound: string[]): string {
    let previous = ''
    return condition.replace(TOKEN, (token) => {
      const isCompared = previous === '==' || previous === '!='
      previous = token
      const [name = ''] = token.split('.')
      const isWord = /^[\p{L}\p{N}_]/u.test(token) && !KEYWORDS.has(token) && Number.isNaN(Number(token))
      if (!isWord || this.#declared.has(name) || bound.includes(name)) return token
      if (isCompared) return JSON.stringify(token)
      if (name !== token) {
        this.notes.add(`"${token}" is now false, as the flow declares no "${name}"`)
        return 'false'
      }
      this.vars.set(name, false)
      return token
    })
  }

  #name(written: string): string {
    const base = written.replace(/[^\w-]+/g, '-').replace(/^-+|-$/g, '') || 'step'
    let name = base
    while (this.#taken.has(name)) {
      const count = (this.#counts.get(base) ?? 1) + 1
      this.#counts.set(base, count)
      name = `${base}-${count}`
    }
    this.#taken.add(name)
    return name
  }
}

/** Every word that may name a variable. */
function wordsRead(steps: FlowStep[] | undefined): string[] {
  return (steps ?? []).flatMap((step) => {
    if (step.type === 'skill') return step.prompt.match(/(?<=\{\{)[\w-]+/g) ?? []
    const own = (step.type === 'for-each' ? `${step.items} ${step.as}` : step.condition).match(/[\w-]+/g) ?? []
    return [...own, ...wordsRead(step.type === 'conditional' ? [...step.then, ...(step.else ?? [])] : step.steps)]
  })
}
