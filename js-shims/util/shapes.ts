// Checking the fields of a small object that a person wrote. A misspelt one must not be passed over.

import { isMap } from './values.js'

export type Shape = [wanted: string, fits: (value: unknown) => boolean]

export const MAP: Shape = ['a map', isMap]

export function oneOf(...words: string[]): Shape {
  return [
    `${words.slice(0, -1).join(', ')}${words.length > 1 ? ' or ' : ''}${words.at(-1)}`,
    (value) => words.includes(value as string),
  ]
}

export function listOf(wanted: string): Shape {
  return [`a list of ${wanted}`, (value) => Array.isArray(value) && value.every((item) => typeof item === 'string')]
}

/** The first thing wrong with the fields, if anything is. One whose value is undefined need only be known. */
export function misfit(fields: object, shapes: Record<string, Shape>, prefix = ''): string | undefined {
  for (const [name, value] of Object.entries(fields)) {
    const shape = Object.hasOwn(shapes, name) ? shapes[name] : undefined
    if (!shape) return `unknown field "${prefix}${name}". The fields are ${Object.keys(shapes).join(', ')}`
    if (value !== undefined && !shape[1](value)) return `"${prefix}${name}" must be ${shape[0]}`
  }
  return undefined
}
