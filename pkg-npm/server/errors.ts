import type { ApiError } from '../client/types.js'

const NAMES = {
  400: 'ValidationError',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  413: 'ValidationError',
  429: 'Busy',
  500: 'ServerError',
} as const

/** Throw it to answer a request with an error status. */
export class HttpError extends Error {
  readonly status: keyof typeof NAMES

  constructor(status: keyof typeof NAMES, message: string) {
    super(message)
    this.status = status
  }

  get body(): ApiError {
    return { name: NAMES[this.status], data: { message: this.message } }
  }
}
