// `loop-sdk/temporal`: the same loops, on many machines.

export { connect, type TemporalClient, type TemporalRun } from '../temporal/client.js'
export type { ConnectOptions } from '../temporal/connection.js'
export type { StartOptions } from '../temporal/request.js'
export { type RunningWorker, startWorker, type WorkerOptions } from '../temporal/worker.js'
