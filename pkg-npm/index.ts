export * from './files.js'
export * from './workers.js'
