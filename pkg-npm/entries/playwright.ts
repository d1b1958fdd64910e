export * from '../api/playwright.js'
