export * from '../api/each.js'
