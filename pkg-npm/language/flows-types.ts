// A flow as data.

export type FlowTool = 'claude-agent' | 'opencode'

export interface FlowDefinition {
  $schema?: string
  name: string
  description?: string
  version?: string | number
  defaultTool?: FlowTool
  defaultModel?: string
  variables?: Record<string, unknown>
  steps: FlowStep[]
}

export type FlowStep = SkillStep | ConditionalStep | WhileLoopStep | ForEachStep

interface Named {
  name: string
  description?: string
}

export interface SkillStep extends Named {
  type: 'skill'
  skill: string
  prompt: string
  tool?: FlowTool
  model?: string
  config?: Record<string, unknown>
}

export interface ConditionalStep extends Named {
  type: 'conditional'
  condition: string
  then: FlowStep[]
  else?: FlowStep[]
}

export interface WhileLoopStep extends Named {
  type: 'while-loop'
  condition: string
  maxIterations?: number
  steps: FlowStep[]
}

export interface ForEachStep extends Named {
  type: 'for-each'
  items: string
  as: string
  steps: FlowStep[]
}
