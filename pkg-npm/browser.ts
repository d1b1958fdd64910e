// `loop-sdk/browser`: all that needs no Node. A bundler for the web takes it for the root import too.

export { init, type WasmSource } from '../js-shims/engine.js'
export type { Budget, RunStatus, StepResult, StepStatus, Usage } from '../js-shims/generated/engine.js'
export type { Answer, Call, Mocks } from '../js-shims/mock/answers.js'
export * from './editor.js'
export type * from './events.js'
export * from './files.js'
export { parseFlowContent } from './flows-file.js'
export type { FlowDefinition } from './flows-types.js'
export type { RunLog } from './run-log.js'
export * from './testing/run-mock.js'
export * from './validate-output.js'
