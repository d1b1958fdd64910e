export * from '../api/notify.js'
