export * from '../api/plugins.js'
