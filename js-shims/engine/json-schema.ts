// JSON Schema, for `expect.schema`. Ajv is loaded only for a file that has one.

import type { Ajv, ValidateFunction } from 'ajv'
import { errorMessage } from '../util/values.js'

const KEPT_SCHEMAS = 100
const NO_EVAL = "expect.schema cannot be checked here, as the page's Content Security Policy lacks 'unsafe-eval'"
let warned = false
const compiled = new Map<string, ValidateFunction>()

function compile(text: string): ValidateFunction {
  const schema = JSON.parse(text)
  const isDraft7 = /draft-0[67]/.test(schema?.$schema ?? '')
  const Checker: typeof Ajv = isDraft7 ? require('ajv') : require('ajv/dist/2020')
  // An unknown keyword is an error, as a typo would otherwise check nothing.
  const ajv = new Checker({ allErrors: true, strict: false, strictSchema: true, logger: false, ownProperties: true })
  require('ajv-formats')(ajv)
  const validate = ajv.compile(schema)
  if ('$async' in validate) throw new Error('$async is not supported')
  if (compiled.size >= KEPT_SCHEMAS) compiled.clear()
  compiled.set(text, validate)
  return validate
}

/** What is wrong with a schema or, if given, with some JSON under it. It never throws. */
export function schemaProblem(schema: string, json: string | undefined): string | undefined {
  try {
    const validate = compiled.get(schema) ?? compile(schema)
    if (json === undefined || validate(JSON.parse(json))) return undefined
    const problems = validate.errors?.slice(0, 5).map(({ instancePath, message, params }) => {
      const which = params.additionalProperty ?? params.allowedValues
      return `${instancePath || 'it'} ${message}${which === undefined ? '' : ` (${JSON.stringify(which)})`}`
    })
    return problems?.join('; ') ?? 'it does not match'
  } catch (error) {
    if (!(error instanceof EvalError)) return errorMessage(error)
    // Ajv compiles schemas to functions. Without that no output can pass, but the schema itself is not at fault.
    if (json !== undefined) return NO_EVAL
    if (!warned) console.warn(`loop-sdk: ${NO_EVAL}`)
    warned = true
    return undefined
  }
}
