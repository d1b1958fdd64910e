// `loop-sdk/browser`: all that needs no Node. A bundler for the web takes it for the root import too.

export { init, type WasmSource } from '../../js-shims/engine/engine.js'
export type { Budget, RunStatus, StepResult, StepStatus, Usage } from '../../js-shims/generated/engine.js'
export type { Answer, Call, Mocks } from '../../js-shims/mock/answers.js'
export * from '../api/validate-output.js'
export * from '../language/editor.js'
export * from '../language/files.js'
export { parseFlowContent } from '../language/flows-file.js'
export type { FlowDefinition } from '../language/flows-types.js'
export type * from '../runtime/events.js'
export type { RunLog } from '../runtime/run-log.js'
export * from '../testing/run-mock.js'
